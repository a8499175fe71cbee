package evolve

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"
	_ "time/tzdata" // a file may name any zone, and a container may have none

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/hive"
)

const (
	gregorianStart = -141_427       // 1582-10-15, in days
	year1900       = -2_208_988_800 // in seconds
	// standardYear is where a zone's present standard offset is looked up.
	standardYear = 2037
)

// Proleptic turns a day of the hybrid calendar, which is Julian before 15 October 1582, into the
// proleptic Gregorian day with the same year, month and day. A 29 February that only the Julian
// calendar has becomes 1 March.
func Proleptic(days int32) int32 {
	if days >= gregorianStart {
		return days
	}
	const (
		julianMarch0 = -719_470 // 1 March of the Julian year 0
		cycleDays    = 4*365 + 1
	)
	cycles, day := (int(days)-julianMarch0)/cycleDays, (int(days)-julianMarch0)%cycleDays
	if day < 0 {
		cycles, day = cycles-1, day+cycleDays
	}
	year := min(day/365, 3)
	return int32(time.Date(4*cycles+year, time.March, 1+day-365*year, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay)
}

// Clock shows instants as a file's writer saw them. It is not safe for concurrent use.
type Clock struct {
	Zone *time.Location
	// OldJava follows java.util.TimeZone, which applies a zone's present standard offset to all
	// times before 1900.
	OldJava bool
	Hybrid  bool // the calendar; see Proleptic

	start, end, offset int64 // the period of the last instant
}

// Wall is what the clock shows at an instant. nanos is at least 0 and less than a second.
func (c *Clock) Wall(seconds, nanos int64) arrow.MonthDayNanoInterval {
	if seconds < c.start || seconds >= c.end {
		c.findPeriod(seconds)
	}
	wall := hive.Wall(seconds+c.offset, nanos)
	if c.Hybrid && wall.Days < gregorianStart {
		wall.Days = Proleptic(wall.Days)
	}
	return wall
}

func (c *Clock) findPeriod(seconds int64) {
	c.start, c.end = math.MinInt64, math.MaxInt64
	if c.OldJava && seconds < year1900 {
		_, january := time.Date(standardYear, time.January, 1, 0, 0, 0, 0, c.Zone).Zone()
		_, july := time.Date(standardYear, time.July, 1, 0, 0, 0, 0, c.Zone).Zone()
		c.end, c.offset = year1900, int64(min(january, july))
		return
	}
	t := time.Unix(seconds, 0).In(c.Zone)
	_, offset := t.Zone()
	c.offset = int64(offset)
	start, end := t.ZoneBounds()
	if !start.IsZero() {
		c.start = start.Unix()
	}
	if !end.IsZero() {
		c.end = end.Unix()
	}
	if c.OldJava {
		c.start = max(c.start, year1900)
	}
}

var offsetZone = regexp.MustCompile(`^(?:GMT|UTC|UT)?([+-])(\d\d?)(?::?(\d\d))?$`)

// javaZones are the names that only Java knows.
var javaZones = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires",
	"ART": "Africa/Cairo", "AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka",
	"CAT": "Africa/Harare", "CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai",
	"EAT": "Africa/Addis_Ababa", "ECT": "Europe/Paris", "IET": "America/Indiana/Indianapolis", //nolint:misspell // a zone's name
	"IST": "Asia/Kolkata", "JST": "Asia/Tokyo", "MIT": "Pacific/Apia", "NET": "Asia/Yerevan",
	"NST": "Pacific/Auckland", "PLT": "Asia/Karachi", "PNT": "America/Phoenix", "PRT": "America/Puerto_Rico",
	"PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal", "VST": "Asia/Ho_Chi_Minh", "UT": "UTC", "Z": "UTC",
}

// WriterZone finds the zone that a file names as its writer's, or returns fallback for no name.
func WriterZone(name string, fallback *time.Location) (*time.Location, error) {
	if name == "" {
		return fallback, nil
	}
	if parts := offsetZone.FindStringSubmatch(name); parts != nil {
		offset, err := time.ParseDuration(parts[1] + parts[2] + "h" + cmp.Or(parts[3], "0") + "m")
		return time.FixedZone(name, int(offset/time.Second)), err
	}
	zone, err := time.LoadLocation(cmp.Or(javaZones[name], name))
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("its writer's time zone %s is unknown", strconv.Quote(name))
	}
	return zone, nil
}

// Showable reports whether a Clock can show an instant: its day must fit 32 bits in any zone and
// calendar. That is five million years either way.
func Showable(seconds int64) bool {
	const limit = 2_000_000_000 * secondsPerDay
	return seconds > -limit && seconds < limit
}
