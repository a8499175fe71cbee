package conform

import (
	"bytes"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/hive"
)

// moment is a time counted from 1970, on Hive's wall clock unless it is an instant.
type moment struct {
	seconds, nanos int64
	instant        bool
}

// moments reads dates, timestamps, or the text or digits that spell one.
func moments(t hive.Type, in arrow.ArrayData) func(row int) (moment, verdict) {
	switch t.Kind {
	case hive.Date:
		days := column.Values[int32](in)
		return func(row int) (moment, verdict) { return moment{seconds: int64(days[row]) * secondsPerDay}, fits }
	case hive.Timestamp, hive.TimestampLocalTZ:
		values, instant := column.Values[arrow.MonthDayNanoInterval](in), t.Kind == hive.TimestampLocalTZ
		return func(row int) (moment, verdict) {
			seconds, nanos := hive.SplitWall(values[row])
			return moment{seconds, nanos, instant}, fits
		}
	default:
		spell := speller(t, in)
		return func(row int) (moment, verdict) { return parseMoment(trim(spell(row))) }
	}
}

// parseMoment reads 20230607, 2023-06-07 or 2023/06/07, then perhaps a time, then perhaps an offset.
func parseMoment(text []byte) (moment, verdict) {
	if isBlank(text) {
		return moment{}, blank
	}
	s := timeText{rest: text}
	var m moment
	m.seconds = s.date()
	exact := true
	if s.accept(" ") || s.accept("T") {
		m.seconds += s.field(1, 2, 23) * 3600
		s.expect(":")
		m.seconds += s.field(1, 2, 59) * 60
		if s.accept(":") {
			m.seconds += s.field(1, 2, 59)
			if s.accept(".") {
				m.nanos, exact = s.fraction()
			}
		}
		if m.instant = len(s.rest) > 0; m.instant {
			m.seconds -= s.offset()
		}
	}
	if s.failed || len(s.rest) > 0 {
		return moment{}, invalid
	}
	return m, exactIf(exact)
}

// timeText is what is left to read of a time.
type timeText struct {
	rest   []byte
	failed bool
}

func (s *timeText) accept(mark string) (found bool) {
	s.rest, found = bytes.CutPrefix(s.rest, []byte(mark))
	return found
}

func (s *timeText) expect(mark string) { s.failed = !s.accept(mark) || s.failed }

func (s *timeText) field(fewestDigits, mostDigits int, highest int64) int64 {
	digits, _ := cutDigits(s.rest[:min(mostDigits, len(s.rest))])
	s.rest = s.rest[len(digits):]
	var n int64
	for _, d := range digits {
		n = n*10 + int64(d-'0')
	}
	s.failed = s.failed || len(digits) < fewestDigits || n > highest
	return n
}

func (s *timeText) date() (seconds int64) {
	year := s.field(4, 4, 9999)
	separator, fewestDigits := "", 2
	if s.accept("-") {
		separator, fewestDigits = "-", 1
	} else if s.accept("/") {
		separator, fewestDigits = "/", 1
	}
	month := time.Month(s.field(fewestDigits, 2, 12))
	s.expect(separator)
	date := time.Date(int(year), month, int(s.field(fewestDigits, 2, 31)), 0, 0, 0, 0, time.UTC)
	s.failed = s.failed || date.Month() != month
	return date.Unix()
}

func (s *timeText) fraction() (nanos int64, exact bool) {
	before := len(s.rest)
	nanos = s.field(1, 9, nanosPerSecond)
	for range 9 - (before - len(s.rest)) {
		nanos *= 10
	}
	var finer []byte
	finer, s.rest = cutDigits(s.rest)
	return nanos, len(bytes.TrimLeft(finer, "0")) == 0
}

func (s *timeText) offset() (seconds int64) {
	s.accept(" ")
	if s.accept("Z") || s.accept("UTC") {
		return 0
	}
	sign := int64(-1)
	if !s.accept("-") {
		s.expect("+")
		sign = 1
	}
	seconds = s.field(2, 2, 18) * 3600
	if s.accept(":") || len(s.rest) > 0 {
		seconds += s.field(2, 2, 59) * 60
	}
	return sign * seconds
}
