package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/format/columnar/columnartest"
)

func TestEveryEncodingGivesWhatWasWritten(t *testing.T) {
	e := parquet.Encodings
	rapid.Check(t, func(t *rapid.T) {
		seeds := rapid.SliceOfN(rapid.Int64(), 1, 60).Draw(t, "seeds")
		seeds = slices.Repeat(seeds, rapid.IntRange(1, 6).Draw(t, "repeats"))
		var defs []int16
		var want []string
		var flags []bool
		var ints []int32
		var longs []int64
		var texts []parquet.ByteArray
		var fixed []parquet.FixedLenByteArray
		for _, v := range seeds {
			if v%5 == 4 {
				defs, want = append(defs, 0), append(want, "[null,null,null,null,null]")
				continue
			}
			text, code := strings.Repeat("ab", int(uint64(v)%30)), fmt.Sprintf("%03x", uint8(v))
			flags, ints, longs = append(flags, v > 0), append(ints, int32(v)), append(longs, v)
			texts, fixed = append(texts, []byte(text)), append(fixed, []byte(code))
			defs, want = append(defs, 1), append(want, fmt.Sprintf("[%t,%d,%d,%q,%q]", v > 0, int32(v), v, text, code))
		}
		encode := func(name string, choices ...parquet.Encoding) parquet.WriterProperty {
			return parquet.WithEncodingFor(name, rapid.SampledFrom(append(choices, e.Plain)).Draw(t, name))
		}
		f := sampleFile{
			fields: []schema.Node{
				schema.NewBooleanNode("b", optional, -1), integer("i", optional), schema.NewInt64Node("l", optional, -1),
				schema.NewByteArrayNode("s", optional, -1), schema.NewFixedLenByteArrayNode("f", optional, 3, -1),
			},
			groups: [][]chunk{{{flags, defs, nil}, {ints, defs, nil}, {longs, defs, nil}, {texts, defs, nil}, {fixed, defs, nil}}},
			properties: []parquet.WriterProperty{
				encode("b", e.RLE), encode("i", e.DeltaBinaryPacked, e.ByteStreamSplit), encode("l", e.DeltaBinaryPacked, e.ByteStreamSplit),
				encode("s", e.DeltaByteArray, e.DeltaLengthByteArray), encode("f", e.ByteStreamSplit),
				parquet.WithDictionaryDefault(rapid.Bool().Draw(t, "dictionary")), parquet.WithDictionaryPageSizeLimit(200),
				parquet.WithDataPageVersion(rapid.SampledFrom([]parquet.DataPageVersion{parquet.DataPageV1, parquet.DataPageV2}).Draw(t, "version")),
				parquet.WithDataPageSize(rapid.Int64Range(50, 3000).Draw(t, "page")), parquet.WithBatchSize(16),
				parquet.WithCompression(compress.Codecs.Snappy),
			},
		}
		o := columnartest.Table(t, "b:boolean,i:int,l:bigint,s:string,f:string")
		chunkBytes := rapid.IntRange(1, 5000).Draw(t, "chunk")
		o.ChunkBytes = func() int { return chunkBytes }
		require.Equal(t, want, columnartest.Rows(t, Open, f.bytes(t), o))
	})
}

func TestFirstFormOfLevels(t *testing.T) {
	p := dataPage{left: 8, values: []byte{0b00000101, 0b00111001, 0b01110111}, defs: runs[byte]{width: 3}}
	require.NoError(t, p.cutLevels(&p.defs, parquet.Encodings.BitPacked))
	levels := make([]byte, 8)
	require.NoError(t, p.defs.read(levels))
	require.Equal(t, []byte{0, 1, 2, 3, 4, 5, 6, 7}, levels)
}

func TestEveryLayoutOfADecimal(t *testing.T) {
	types, long := parquet.Types, strings.Repeat("\xff", 18)
	for physical, values := range map[parquet.Type]any{
		types.Int32:             []int32{-1255, 0, 99999},
		types.Int64:             []int64{-1255, 0, 99999},
		types.FixedLenByteArray: []parquet.FixedLenByteArray{[]byte("\xff\xfb\x19"), {0, 0, 0}, {0x01, 0x86, 0x9f}},
		types.ByteArray:         []parquet.ByteArray{[]byte(long + "\xfb\x19"), {0}, {0x01, 0x86, 0x9f}},
	} {
		f := oneColumn(primitive("d", required, physical, schema.NewDecimalLogicalType(5, 3), 3), chunk{values: values})
		require.Equal(t, []string{`["-1.255"]`, `["0.000"]`, `["99.999"]`}, f.rows(t, "d:decimal(5,3)"))
		require.Equal(t, []string{`["-1.26"]`, `["0.00"]`, `[null]`}, f.rows(t, "d:decimal(4,2)"))
		require.Equal(t, []string{`["-1.25500"]`, `["0.00000"]`, `["99.99900"]`}, f.rows(t, "d:decimal(38,5)"))
	}
}

func TestUnsignedNumbersNeverWrap(t *testing.T) {
	f := oneColumn(primitive("u", required, parquet.Types.Int32, schema.NewIntLogicalType(32, false), 0), chunk{values: []int32{7, -1}})
	require.Equal(t, []string{"[7]", "[4294967295]"}, f.rows(t, "u:bigint"))
	require.Equal(t, []string{"[7]", "[null]"}, f.rows(t, "u:int"))
	f = oneColumn(primitive("u", required, parquet.Types.Int64, schema.NewIntLogicalType(64, false), 0), chunk{values: []int64{math.MaxInt64, -1}})
	require.Equal(t, []string{"[9223372036854775807]", "[null]"}, f.rows(t, "u:bigint"))
	require.Equal(t, `["18446744073709551615"]`, f.rows(t, "u:decimal(20,0)")[1])
}

func TestColumnThatIsAlwaysNull(t *testing.T) {
	f := oneColumn(primitive("n", optional, parquet.Types.Int32, schema.NullLogicalType{}, 0), chunk{values: []int32{}, defs: []int16{0}})
	require.Equal(t, []string{"[null]"}, f.rows(t, "n:array<date>"))
}

func TestZoneOfATimestamp(t *testing.T) {
	instant := time.Unix(1741541400, 1).UTC()
	var stored parquet.Int96
	binary.LittleEndian.PutUint64(stored[:], uint64(instant.Sub(instant.Truncate(24*time.Hour))))
	binary.LittleEndian.PutUint32(stored[8:], uint32(instant.Unix()/86400+2440588))
	int96 := func(writer, zone string) sampleFile {
		f := oneColumn(schema.NewInt96Node("at", required, -1), chunk{values: []parquet.Int96{stored}}, parquet.WithCreatedBy(writer))
		if zone != "" {
			f.notes = map[string]string{"writer.time.zone": zone}
		}
		return f
	}
	int64s := func(adjusted bool, unit schema.TimeUnitType, value int64) sampleFile {
		return oneColumn(primitive("at", required, parquet.Types.Int64, schema.NewTimestampLogicalType(adjusted, unit), 0), chunk{values: []int64{value}})
	}
	const java = "parquet-mr version 1.13.1"
	o := columnartest.Table(t, "at:timestamp")
	o.Zone = columnartest.Zone(t, "Asia/Shanghai")
	for want, f := range map[string]sampleFile{
		"2025-03-10 01:30:00.000000001": int96(java, ""),
		"2025-03-09 13:30:00.000000001": int96(java, "America/New_York"),
		"2025-03-09 23:00:00.000000001": int96(java, "GMT+05:30"),
		"2025-03-09 17:30:00.000000001": int96("impala version 3.4.0", ""),
		"1969-12-31 23:59:59.999":       int64s(false, schema.TimeUnitMillis, -1),
		"1970-01-01 07:59:59.999999":    int64s(true, schema.TimeUnitMicros, -1),
		"1970-01-01 00:00:00.000000001": int64s(false, schema.TimeUnitNanos, 1),
	} {
		require.Equal(t, []string{`["` + want + `"]`}, columnartest.Rows(t, Open, f.bytes(t), o))
	}
	_, err := Open(columnartest.Input(int96(java, "Mars/Olympus").bytes(t)), o)
	require.ErrorContains(t, err, `time zone "Mars/Olympus" is unknown`)
}

func TestCalendarOfADate(t *testing.T) {
	f := oneColumn(primitive("d", required, parquet.Types.Int32, schema.DateLogicalType{}, 0), chunk{values: []int32{-719162}})
	require.Equal(t, []string{`["0001-01-01"]`}, f.rows(t, "d:date"))
	f.properties = append(f.properties, parquet.WithCreatedBy("parquet-mr version 1.8.1"))
	require.Equal(t, []string{`["0001-01-03"]`}, f.rows(t, "d:date"))
	f.notes = map[string]string{"writer.date.proleptic": "true"}
	require.Equal(t, []string{`["0001-01-01"]`}, f.rows(t, "d:date"))
}
