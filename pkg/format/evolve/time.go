package evolve

import (
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/hive"
)

const (
	secondsPerDay   = 86_400
	timestampLayout = "2006-01-02 15:04:05.999999999"
)

// clocks reads a type as times whose fields in UTC are the value's own.
func clocks(from hive.Type) source[time.Time] {
	switch from.Kind {
	case hive.Date:
		return then(stored[int32], func(days int32) (time.Time, bool) { return midnight(days), true })
	case hive.Timestamp, hive.TimestampLocalTZ:
		return then(stored[arrow.MonthDayNanoInterval], func(v arrow.MonthDayNanoInterval) (time.Time, bool) {
			return time.Unix(hive.SplitWall(v)).UTC(), true
		})
	}
	return then(texts(from), func(s string) (time.Time, bool) {
		layout := "2006-1-2"
		if s = strings.Replace(strings.TrimSpace(s), "T", " ", 1); strings.Contains(s, " ") {
			layout += " 15:4:5"
		}
		t, err := time.Parse(layout, s)
		return t, err == nil
	})
}

func midnight(days int32) time.Time { return time.Unix(int64(days)*secondsPerDay, 0).UTC() }

func toTime(from, to hive.Type, zone *time.Location) Func {
	walls := then(clocks(from), func(t time.Time) (arrow.MonthDayNanoInterval, bool) {
		seconds := t.Unix()
		if from.Kind == hive.TimestampLocalTZ {
			_, offset := t.In(zone).Zone()
			seconds += int64(offset)
		} else if to.Kind == hive.TimestampLocalTZ {
			seconds = time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone).Unix()
		}
		return hive.Wall(seconds, int64(t.Nanosecond())), true
	})
	if to.Kind == hive.Date {
		return collect(then(walls, func(v arrow.MonthDayNanoInterval) (int32, bool) { return v.Days, true }), to)
	}
	return collect(walls, to)
}
