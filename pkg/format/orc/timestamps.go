package orc

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/format/columnar"
	"github.com/hivetail/hivetail/pkg/format/evolve"
)

// timestamps reads seconds since 2015 began in the writer's zone, and nanoseconds.
type timestamps struct {
	smallValues
	instants bool // the zone is UTC, whatever the writer's
	hybrid   bool
	clock    evolve.Clock
	epoch    int64
	seconds  integerRuns
	nanos    integerRuns
}

func (v *timestamps) start(c *stripeColumn) (err error) {
	zone := time.UTC
	if !v.instants {
		if zone, err = c.zone(); err != nil {
			return err
		}
	}
	v.clock = evolve.Clock{Zone: zone, OldJava: true, Hybrid: v.hybrid}
	v.epoch = time.Date(2015, time.January, 1, 0, 0, 0, 0, zone).Unix()
	c.openIntegers(&v.seconds, dataStream, true)
	c.openIntegers(&v.nanos, secondaryStream, false)
	return nil
}

// nanoFactors restores the trailing zeros that the low three bits of a stored value count.
var nanoFactors = [8]int64{1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

func (v *timestamps) read(m columnar.Mask) (arrow.Array, error) {
	const second, millisecond = int64(time.Second), int64(time.Millisecond)
	allSeconds, err := v.seconds.next(m.Valid)
	if err != nil {
		return nil, err
	}
	allNanos, err := v.nanos.next(m.Valid)
	if err != nil {
		return nil, err
	}
	out := columnar.NewValues[arrow.MonthDayNanoInterval](m.Len)
	for i, stored := range allNanos {
		seconds, nanos := allSeconds[i]+v.epoch, stored>>3*nanoFactors[stored&7]
		switch {
		case nanos >= second || nanos <= -second || !evolve.Showable(seconds):
			return nil, columnar.Damagedf("a timestamp is out of range")
		case nanos < 0: // Arrow's writer counts back from the next second
			seconds, nanos = seconds-1, nanos+second
		case seconds < 0 && nanos >= millisecond: // Java's rounds its milliseconds toward 1970
			seconds--
		}
		out.Slots[i] = v.clock.Wall(seconds, nanos)
	}
	return out.Dense(arrow.FixedWidthTypes.MonthDayNanoInterval, m), nil
}
