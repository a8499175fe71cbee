package conform

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/hive"
)

// The bounds of ClickHouse's calendars, counted from 1970.
const (
	firstDate32Day  = -25_567         // 1900-01-01
	lastDate32Day   = 120_529         // 2299-12-31
	firstWallSecond = -62_167_219_200 // 0000-01-01 00:00:00
	lastWallSecond  = 253_402_300_799 // 9999-12-31 23:59:59
)

// setTime fills a Date, Date32, DateTime or DateTime64.
func (f *filler) setTime() {
	toDate := f.to.Kind == chtype.Date || f.to.Kind == chtype.Date32
	switch f.from.Kind {
	case hive.Date, hive.Timestamp, hive.TimestampLocalTZ, hive.String, hive.Varchar, hive.Char:
	case hive.Int, hive.BigInt:
		// 20230607 can only be a date, but nothing tells whether a time counts seconds or millis.
		if !toDate {
			return
		}
	default:
		return
	}
	f.keeper = f.timeKeeper
	if toDate {
		f.setDate()
	} else {
		f.setDateTime()
	}
}

func (f *filler) setDate() {
	f.out = arrow.FixedWidthTypes.Date32
	first, last := int64(firstDate32Day), int64(lastDate32Day)
	if f.to.Kind == chtype.Date {
		first, last = 0, math.MaxUint16
	}
	f.open = func(in arrow.ArrayData) cell {
		value, c := moments(f.from, in), newClock(f.zone)
		return func(row int, slot []byte) verdict {
			m, v := value(row)
			if m.instant {
				m.seconds = c.wall(m.seconds)
			}
			day, rest := floorDivide(m.seconds, secondsPerDay)
			return max(v, putWithin(slot, day, first, last), exactIf(rest == 0 && m.nanos == 0))
		}
	}
}

func (f *filler) setDateTime() {
	t := ticksOf(f.to, newClock(f.zone))
	f.out = &arrow.TimestampType{Unit: t.unit, TimeZone: "UTC"}
	f.open = func(in arrow.ArrayData) cell {
		value, c := moments(f.from, in), newClock(f.zone)
		return func(row int, slot []byte) verdict {
			m, v := value(row)
			if !m.instant {
				m.seconds = c.instant(m.seconds)
			}
			count, exact := t.count(m)
			putInteger(slot, count)
			return max(v, exactIf(exact))
		}
	}
}

// ticks counts instants in the Arrow unit that is just fine enough for a column.
type ticks struct {
	unit         arrow.TimeUnit
	perSecond    int64
	nanosPerTick int64
	nanosPerStep int64 // the finest difference that the column holds
	first, last  int64 // the seconds that the column holds in full
}

func ticksOf(to chtype.Type, c *clock) ticks {
	t := ticks{unit: arrow.TimeUnit((to.Scale + 2) / 3), nanosPerStep: int64(math.Pow10(9 - to.Scale))}
	t.nanosPerTick = int64(t.unit.Multiplier())
	t.perSecond = nanosPerSecond / t.nanosPerTick
	switch {
	case to.Kind == chtype.DateTime:
		t.first, t.last = 0, math.MaxUint32
	case t.unit == arrow.Nanosecond:
		t.first, t.last = math.MinInt64/nanosPerSecond, math.MaxInt64/nanosPerSecond-1
	default:
		t.first, t.last = c.instant(firstWallSecond), c.instant(lastWallSecond)
	}
	return t
}

// count gives the latest value of the column that is not after the instant, or else its first.
func (t *ticks) count(m moment) (count int64, exact bool) {
	nearest := m
	if m.seconds < t.first {
		nearest.seconds, nearest.nanos = t.first, 0
	} else if m.seconds > t.last {
		nearest.seconds, nearest.nanos = t.last, nanosPerSecond-1
	}
	count = nearest.seconds * t.perSecond
	if nearest.nanos != 0 {
		nearest.nanos -= nearest.nanos % t.nanosPerStep
		count += nearest.nanos / t.nanosPerTick
	}
	return count, nearest == m
}

// timeKeeper names the plainest type that holds a row's time.
func (f *filler) timeKeeper(in arrow.ArrayData, row int) chtype.Type {
	m, v := moments(f.from, in)(row)
	c := newClock(f.zone)
	if !m.instant {
		m.seconds = c.instant(m.seconds)
	}
	scales := []int{6, 9}
	switch {
	case v != fits || isInteger(f.from):
		scales = nil
	case f.from.Kind == hive.Date:
		scales = []int{0}
	}
	for _, scale := range scales {
		keeper := chtype.Type{Kind: chtype.DateTime64, Scale: scale, Zone: f.zone.String()}
		t := ticksOf(keeper, c)
		if _, exact := t.count(m); exact {
			return keeper
		}
	}
	return chtype.Type{Kind: chtype.String}
}
