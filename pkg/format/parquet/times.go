package parquet

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/hivetail/hivetail/pkg/format/columnar"
	"github.com/hivetail/hivetail/pkg/format/evolve"
)

// What Hive and Spark note in a footer about their calendars and zones.
const (
	hiveZone         = "writer.time.zone"
	hiveProleptic    = "writer.date.proleptic"
	hiveOldZoneRules = "writer.zone.conversion.legacy"
	sparkVersion     = "org.apache.spark.version"
	sparkHybrid      = "org.apache.spark.legacyDateTime"
	sparkHybridInt96 = "org.apache.spark.legacyINT96"
)

const (
	int96Bytes    = 12
	julianDay1970 = 2_440_588
	secondsPerDay = 86_400
	second        = int64(time.Second)
)

func (t *table) note(key string) (value string, ok bool) {
	for _, pair := range t.meta.GetKeyValueMetadata() {
		if pair.GetKey() == key {
			return pair.GetValue(), true
		}
	}
	return "", false
}

// byJava reports whether the writer is the library of Hive and Spark.
func (t *table) byJava() bool { return strings.HasPrefix(t.meta.GetCreatedBy(), "parquet-mr") }

// sparkCalendar tells the calendar of a file by Spark, which changed it in a given release unless
// the file has the given note.
func (t *table) sparkCalendar(release, hybridNote string) (hybrid, bySpark bool) {
	version, bySpark := t.note(sparkVersion)
	_, noted := t.note(hybridNote)
	return bySpark && (noted || version < release), bySpark
}

func (t *table) hybridDates() bool {
	if proleptic, ok := t.note(hiveProleptic); ok {
		return !strings.EqualFold(proleptic, "true")
	}
	hybrid, bySpark := t.sparkCalendar("3.0", sparkHybrid)
	return hybrid || !bySpark && t.byJava()
}

// int96Clock follows Hive: Java writers store an instant, to be seen in the zone that the file names
// or else in Hive's own. Other writers, such as Impala, store the wall clock.
func (t *table) int96Clock() (evolve.Clock, error) {
	if !t.byJava() {
		return evolve.Clock{Zone: time.UTC}, nil
	}
	name, named := t.note(hiveZone)
	zone, err := evolve.WriterZone(name, t.zone)
	clock := evolve.Clock{Zone: zone, Hybrid: true, OldJava: !named}
	if old, ok := t.note(hiveOldZoneRules); ok {
		clock.OldJava = strings.EqualFold(old, "true")
	}
	if hybrid, bySpark := t.sparkCalendar("3.1", sparkHybridInt96); bySpark {
		clock.Hybrid, clock.OldJava = hybrid, hybrid
	}
	return clock, err
}

// newTimestamps builds wall clocks or, for a column with a time zone, instants.
func (t *table) newTimestamps(stored *schema.PrimitiveNode, instants bool) (builder, error) {
	if stored.PhysicalType() == parquet.Types.Int96 {
		clock, err := t.int96Clock()
		if instants {
			clock.Zone = time.UTC
		}
		return timestamps(&clock, int96Bytes, func(b []byte) (seconds, nanos int64) {
			day, nanos := int64(int32(binary.LittleEndian.Uint32(b[8:]))), int64(binary.LittleEndian.Uint64(b))
			return (day-julianDay1970)*secondsPerDay + nanos/second, nanos % second
		}), err
	}
	logical := stored.LogicalType().(schema.TimestampLogicalType)
	hybrid, _ := t.sparkCalendar("3.0", sparkHybrid)
	clock := evolve.Clock{Zone: time.UTC, Hybrid: hybrid, OldJava: hybrid}
	if logical.IsAdjustedToUTC() && !instants {
		clock.Zone = t.zone
	}
	unit := int64(time.Nanosecond)
	switch logical.TimeUnit() {
	case schema.TimeUnitMillis:
		unit = int64(time.Millisecond)
	case schema.TimeUnitMicros:
		unit = int64(time.Microsecond)
	}
	perSecond := second / unit
	return timestamps(&clock, 8, func(b []byte) (seconds, nanos int64) {
		v := int64(binary.LittleEndian.Uint64(b))
		return v / perSecond, v % perSecond * unit
	}), nil
}

// timestamps builds with split, whose nanos may be negative.
func timestamps(clock *evolve.Clock, width int, split func([]byte) (seconds, nanos int64)) builder {
	return func(dense []byte, m columnar.Mask) (arrow.Array, error) {
		out := columnar.NewValues[arrow.MonthDayNanoInterval](m.Len)
		for i := range m.Valid {
			seconds, nanos := split(dense[i*width:])
			if nanos < 0 {
				seconds, nanos = seconds-1, nanos+second
			}
			if !evolve.Showable(seconds) {
				return nil, columnar.Damagedf("a timestamp is out of range")
			}
			out.Slots[i] = clock.Wall(seconds, nanos)
		}
		return out.Dense(arrow.FixedWidthTypes.MonthDayNanoInterval, m), nil
	}
}
