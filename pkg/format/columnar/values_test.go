package columnar_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/format"
	ct "github.com/hivetail/hivetail/pkg/format/columnar/columnartest"
	"github.com/hivetail/hivetail/pkg/format/orc"
	"github.com/hivetail/hivetail/pkg/format/parquet"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func opener(name string) ct.Opener {
	if strings.HasSuffix(strings.ToLower(name), "orc") {
		return orc.Open
	}
	return parquet.Open
}

func fixtureRows(t require.TestingT, name string, o format.Options) []string {
	return ct.Rows(t, opener(name), ct.Fixture(t, name), o)
}

// typesFiles hold the same rows, written by Spark in Asia/Shanghai.
func typesFiles(t *testing.T) []string {
	return append(ct.Fixtures(t, "types.*.orc"), ct.Fixtures(t, "types.*.parquet")...)
}

func typesTable(t *testing.T) (o format.Options, rows []string) {
	o = ct.Table(t, ct.TypesTable)
	o.Zone = ct.Zone(t, "Asia/Shanghai")
	r, err := gzip.NewReader(bytes.NewReader(ct.Fixture(t, "types.jsonl.gz")))
	require.NoError(t, err)
	text, err := io.ReadAll(r)
	require.NoError(t, err)
	return o, strings.Split(strings.TrimSpace(string(text)), "\n")
}

func requireRows(t require.TestingT, want, got []string) {
	require.Len(t, got, len(want))
	for i := range want {
		if want[i] != got[i] {
			require.Equal(t, want[i], got[i], "row %d", i)
		}
	}
}

func TestEveryTypeInEveryCodec(t *testing.T) {
	o, want := typesTable(t)
	for _, name := range typesFiles(t) {
		t.Run(name, func(t *testing.T) { requireRows(t, want, fixtureRows(t, name, o)) })
	}
}

func TestAnyColumnsInAnyChunksFromAnyRow(t *testing.T) {
	table, rows := typesTable(t)
	names := typesFiles(t)
	cells := make([][]json.RawMessage, len(rows))
	for i, row := range rows {
		require.NoError(t, json.Unmarshal([]byte(row), &cells[i]))
	}
	rapid.Check(t, func(t *rapid.T) {
		o := table
		o.Select = rapid.SliceOfN(rapid.SampledFrom(table.Select), 0, 6).Draw(t, "select")
		o.From.Row = rapid.Int64Range(0, int64(len(rows))).Draw(t, "from")
		o.ChunkBytes = func() int { return 1 << rapid.IntRange(0, 16).Draw(t, "chunk") }
		var want []string
		for _, row := range cells[o.From.Row:] {
			var selected []string
			for _, i := range o.Select {
				selected = append(selected, string(row[i]))
			}
			want = append(want, "["+strings.Join(selected, ",")+"]")
		}
		requireRows(t, want, fixtureRows(t, rapid.SampledFrom(names).Draw(t, "file"), o))
	})
}

func TestSmallDictionaryIsPassedOn(t *testing.T) {
	for _, name := range []string{"types.zlib.orc", "types.snappy.parquet"} {
		o := ct.Table(t, "color:varchar(3),name:string")
		require.NoError(t, ct.Scan(t, opener(name), ct.Input(ct.Fixture(t, name)), o, func(batch *format.Batch) bool {
			require.Equal(t, arrow.DICTIONARY, batch.Columns[0].DataType().ID())
			require.Equal(t, arrow.STRING, batch.Columns[1].DataType().ID())
			return true
		}))
	}
}

func TestWallClocksSurviveZonesAndCalendars(t *testing.T) {
	var want []string
	for _, at := range []string{
		"2025-03-10 01:30:00", "0001-01-01 00:00:00", "1000-03-01 12:00:00", "1582-10-04 23:59:59.5", "1582-10-15 00:00:00",
		"1899-06-01 00:00:00", "1900-06-01 00:00:00", "1988-07-01 12:00:00", "9999-12-31 23:59:59.999999",
	} {
		want = append(want, `["`+at[:10]+`","`+at+`"]`)
	}
	o := ct.Table(t, ct.ClocksTable)
	require.Equal(t, want, fixtureRows(t, "clocks.orc", o), "ORC names its writer's zone")
	require.Equal(t, `["2025-03-10","2025-03-09 17:30:00"]`, fixtureRows(t, "clocks.legacy.int96.parquet", o)[0])
	o.Zone = ct.Zone(t, "Asia/Shanghai")
	for _, name := range ct.Fixtures(t, "clocks.*") {
		require.Equal(t, want, fixtureRows(t, name, o), name)
	}
	instants := ct.Table(t, "at:timestamp with local time zone")
	instants.Zone = o.Zone
	for _, name := range ct.Fixtures(t, "clocks.*") {
		require.Equal(t, `["2025-03-09 17:30:00"]`, fixtureRows(t, name, instants)[0], name) // 1741541400
	}
}

func TestUnionsInstantsCharsAndRepeatedKeys(t *testing.T) {
	o := ct.Table(t, ct.RareTable)
	o.Zone = ct.Zone(t, "America/New_York")
	require.Equal(t, []string{
		`[{"tag":0,"value":42},"2025-03-09 17:30:00","0001-01-01","北   ",{"0":1,"1":2}]`,
		`[{"tag":1,"value":"text"},"2025-03-09 17:30:00.000000001","0001-01-02","北京  ",{}]`,
		`[null,"2025-03-09 17:30:00.000000002","0001-01-03","北京a ",{}]`,
		`[{"tag":0,"value":null},"2025-03-09 17:30:00.000000003","0001-01-04","北京ab",{}]`,
	}, fixtureRows(t, "rare.orc", o))
}

func TestDictionaryOfOnlyNulls(t *testing.T) {
	rows := fixtureRows(t, "nulls.orc", ct.Table(t, "s:string"))
	require.Equal(t, strings.Repeat("[null]", 5000), strings.Join(rows, ""))
}

func TestFileOfNoBytesHasNoRows(t *testing.T) {
	for _, name := range []string{"orc", "parquet"} {
		require.Empty(t, ct.Rows(t, opener(name), nil, ct.Table(t, ct.TypesTable)))
	}
}
