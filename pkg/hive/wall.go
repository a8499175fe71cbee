package hive

import "github.com/apache/arrow-go/v18/arrow"

const (
	secondsPerDay  = 86_400
	nanosPerSecond = 1_000_000_000
)

// Wall is the value of a timestamp that a clock shows seconds and nanos after 1970-01-01 00:00:00,
// in the proleptic Gregorian calendar. nanos is at least 0 and less than a second. For a
// TimestampLocalTZ, the clock is in UTC.
func Wall(seconds, nanos int64) arrow.MonthDayNanoInterval {
	days, rest := seconds/secondsPerDay, seconds%secondsPerDay
	if rest < 0 {
		days, rest = days-1, rest+secondsPerDay
	}
	return arrow.MonthDayNanoInterval{Days: int32(days), Nanoseconds: rest*nanosPerSecond + nanos}
}

// SplitWall is the inverse of Wall.
func SplitWall(v arrow.MonthDayNanoInterval) (seconds, nanos int64) {
	return int64(v.Days)*secondsPerDay + v.Nanoseconds/nanosPerSecond, v.Nanoseconds % nanosPerSecond
}
