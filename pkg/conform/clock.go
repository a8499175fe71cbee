package conform

import (
	"math"
	"time"
)

const (
	secondsPerDay  = 86_400
	nanosPerSecond = 1_000_000_000
)

// clock converts between a zone's wall clock and instants, both in seconds since 1970.
type clock struct {
	zone *time.Location
	// Throughout the wall-clock day steadyDay, the zone's offset is steadyOffset.
	steadyDay, steadyOffset int64
}

func newClock(zone *time.Location) *clock { return &clock{zone: zone, steadyDay: math.MinInt64} }

func (c *clock) offsetAt(instant int64) int64 {
	_, offset := time.Unix(instant, 0).In(c.zone).Zone()
	return int64(offset)
}

func (c *clock) wall(instant int64) int64 { return instant + c.offsetAt(instant) }

// instant resolves a wall time as Java does, and Go does not promise to: one that a change of
// offset skips or repeats is read with the offset from before the change.
func (c *clock) instant(wall int64) int64 {
	day, _ := floorDivide(wall, secondsPerDay)
	if day == c.steadyDay || c.zone == time.UTC {
		return wall - c.steadyOffset
	}
	before, after := c.offsetAt((day-1)*secondsPerDay), c.offsetAt((day+2)*secondsPerDay)
	if before == after {
		c.steadyDay, c.steadyOffset = day, before
	} else if c.offsetAt(wall-before) != before && c.offsetAt(wall-after) == after {
		return wall - after
	}
	return wall - before
}

func floorDivide(n, by int64) (quotient, rest int64) {
	if quotient, rest = n/by, n%by; rest < 0 {
		return quotient - 1, rest + by
	}
	return quotient, rest
}
