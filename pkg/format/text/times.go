package text

import (
	"bytes"
	"encoding/binary"
	"sync"
	"time"

	"github.com/hivetail/hivetail/pkg/hive"
)

const secondsPerDay = 86_400

// cursor reads a text from left to right. After a mismatch, failed stays set.
type cursor struct {
	rest   []byte
	failed bool
}

// number reads from least to most digits.
func (c *cursor) number(least, most int) (value int) {
	i := 0
	for ; i < most && i < len(c.rest) && isDigit(c.rest[i]); i++ {
		value = 10*value + int(c.rest[i]-'0')
	}
	c.rest, c.failed = c.rest[i:], c.failed || i < least
	return value
}

// nanos reads from least to most digits after a decimal point.
func (c *cursor) nanos(least, most int) int {
	before := len(c.rest)
	value := c.number(least, most)
	for range 9 - (before - len(c.rest)) {
		value *= 10
	}
	return value
}

func (c *cursor) accept(char byte) bool {
	if len(c.rest) == 0 || c.rest[0] != char {
		return false
	}
	c.rest = c.rest[1:]
	return true
}

func (c *cursor) expect(char byte) { c.failed = !c.accept(char) || c.failed }

func (c *cursor) done() bool { return !c.failed && len(c.rest) == 0 }

// date reads year-month-day as days since 1970.
func (c *cursor) date(yearDigits int) int64 {
	sign := 1 - 2*one(c.accept('-'))
	year := sign * c.number(1, yearDigits)
	c.expect('-')
	month := c.number(1, 2)
	c.expect('-')
	days, ok := epochDays(year, month, c.number(1, 2))
	c.failed = c.failed || !ok
	return days
}

// offset reads Z, or a sign and hours, perhaps with minutes, as seconds east of UTC.
func (c *cursor) offset() int64 {
	if c.accept('Z') {
		return 0
	}
	sign := -1
	if !c.accept('-') {
		sign = 1
		c.expect('+')
	}
	hours := c.number(1, 2)
	minutes := c.number(2*one(c.accept(':')), 2)
	c.failed = c.failed || hours > 18 || minutes > 59
	return int64(sign * (hours*3600 + minutes*60))
}

// wallClock reads a date and perhaps a time, as Hive's Timestamp.valueOf does.
func (c *cursor) wallClock() (seconds, nanos int64) {
	before := len(c.rest)
	seconds = c.date(6) * secondsPerDay
	if len(c.rest) < 2 || !isDigit(c.rest[1]) {
		return seconds, 0
	}
	// After a T every field has its full width, but the seconds may be left out.
	iso := before-len(c.rest) == len("2006-01-02") && (c.accept('T') || c.accept('t'))
	if !iso && !c.accept(' ') {
		return seconds, 0
	}
	least := 1 + one(iso)
	hour := c.number(least, 2)
	c.expect(':')
	minute, second := c.number(least, 2), 0
	if c.accept(':') {
		if second = c.number(least, 2); c.accept('.') {
			nanos = int64(c.nanos(one(!iso), 9))
		}
	} else if !iso {
		c.failed = true
	}
	c.failed = c.failed || hour > 23 || minute > 59 || second > 59
	return seconds + int64(hour*3600+minute*60+second), nanos
}

func daysInMonth(year, month int) int {
	if month == 2 {
		return 28 + one(year%4 == 0 && (year%100 != 0 || year%400 == 0))
	}
	return 30 + (month+month/8)&1
}

// epochDays counts in the proleptic Gregorian calendar, for years of up to six digits.
func epochDays(year, month, day int) (int64, bool) {
	if month < 1 || month > 12 || day < 1 || day > 28 && day > daysInMonth(year, month) {
		return 0, false
	}
	// Years start in March here, so that the leap day comes last, and are shifted to be positive.
	const eras, daysPerEra, daysTo1970 = 2501, 146_097, 719_468
	early := one(month <= 2)
	y, m := uint32(year+400*eras-early), uint32(month-3+12*early)
	return int64(365*y+y/4-y/100+y/400+(153*m+2)/5) + int64(day-1) - eras*daysPerEra - daysTo1970, true
}

// shortestTime is the length below which Hive does not try to read a date or timestamp.
const shortestTime = 8

// convertDate ignores whatever follows the day, unless it is a digit.
func convertDate(dst, text []byte) ([]byte, bool) {
	c := cursor{rest: trimJava(text)}
	days := c.date(4)
	ok := !c.failed && len(text) >= shortestTime && (len(c.rest) == 0 || !isDigit(c.rest[0]))
	return binary.LittleEndian.AppendUint32(dst, uint32(days)), ok
}

func appendWall(dst []byte, seconds, nanos int64) []byte {
	wall := hive.Wall(seconds, nanos)
	dst = binary.LittleEndian.AppendUint64(dst, uint64(uint32(wall.Days))<<32)
	return binary.LittleEndian.AppendUint64(dst, uint64(wall.Nanoseconds))
}

func (s scalars) parseTimestamp(text []byte) (seconds, nanos int64, ok bool) {
	for _, f := range s.formats {
		if millis, ok := f(text); ok {
			t := time.UnixMilli(millis)
			return t.Unix(), int64(t.Nanosecond()), true
		}
	}
	c := cursor{rest: trimJava(text)}
	seconds, nanos = c.wallClock()
	return seconds, nanos, c.done()
}

func (s scalars) convertTimestamp(dst, text []byte) ([]byte, bool) {
	seconds, nanos, ok := s.parseTimestamp(text)
	return appendWall(dst, seconds, nanos), ok && len(text) >= shortestTime
}

// convertInstant reads a wall clock and then an offset or a zone's name. With neither, the clock
// is in the table's zone.
func (s scalars) convertInstant(dst, text []byte) ([]byte, bool) {
	c := cursor{rest: trimJava(text)}
	seconds, nanos := c.wallClock()
	c.accept(' ')
	for _, prefix := range []string{"GMT", "UTC"} {
		if rest, ok := bytes.CutPrefix(c.rest, []byte(prefix)); ok && len(rest) > 0 {
			c.rest = rest
		}
	}
	switch {
	case c.failed:
	case len(c.rest) == 0:
		seconds = instantIn(s.zone, seconds)
	case c.rest[0] == '+' || c.rest[0] == '-' || string(c.rest) == "Z":
		seconds -= c.offset()
	default:
		if zone := s.zones.named(c.rest); zone != nil {
			seconds, c.rest = instantIn(zone, seconds), nil
		}
	}
	return appendWall(dst, seconds, nanos), c.done()
}

// instantIn resolves a wall clock as Java does: in a gap or an overlap, by the earlier offset.
func instantIn(zone *time.Location, wall int64) int64 {
	offsetAt := func(seconds int64) int64 {
		_, offset := time.Unix(seconds, 0).In(zone).Zone()
		return int64(offset)
	}
	before, after := offsetAt(wall-secondsPerDay), offsetAt(wall+secondsPerDay)
	if offsetAt(wall-before) != before && offsetAt(wall-after) == after {
		return wall - after
	}
	return wall - before
}

// zoneCache spares a file's rows from each loading their zone.
type zoneCache struct {
	mu    sync.Mutex
	zones map[string]*time.Location
}

// named returns nil for an unknown name.
func (c *zoneCache) named(name []byte) *time.Location {
	const maxNames, maxLength = 4096, 64
	if len(name) > maxLength || string(name) == "Local" {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	zone, ok := c.zones[string(name)]
	if !ok {
		if c.zones == nil || len(c.zones) == maxNames {
			c.zones = map[string]*time.Location{}
		}
		zone, _ = time.LoadLocation(string(name))
		c.zones[string(name)] = zone
	}
	return zone
}
