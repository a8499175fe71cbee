package ddl_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
)

func drawType(t *rapid.T, depth int) hive.Type {
	last := hive.Union
	if depth == 0 {
		last = hive.TimestampLocalTZ
	}
	typ := hive.Type{Kind: hive.Kind(rapid.IntRange(int(hive.Boolean), int(last)).Draw(t, "kind"))}
	switch typ.Kind {
	case hive.Decimal:
		typ.Precision = rapid.IntRange(1, 38).Draw(t, "precision")
		typ.Scale = rapid.IntRange(0, typ.Precision).Draw(t, "scale")
	case hive.Char, hive.Varchar:
		typ.Length = rapid.IntRange(1, 255).Draw(t, "length")
	case hive.Array:
		typ.Elem = new(drawType(t, depth-1))
	case hive.Map:
		typ.Key, typ.Elem = new(drawType(t, 0)), new(drawType(t, depth-1))
	case hive.Struct:
		typ.Fields = drawColumns(t, "f", depth-1)
	case hive.Union:
		typ.Fields = []hive.Column{{Name: "field0", Type: drawType(t, depth-1)}, {Name: "field1", Type: drawType(t, 0)}}
	default:
	}
	return typ
}

func drawColumns(t *rapid.T, prefix string, depth int) []hive.Column {
	columns := make([]hive.Column, rapid.IntRange(1, 3).Draw(t, "columns"))
	for i := range columns {
		name := fmt.Sprint(prefix, i, rapid.StringMatching("[a-z_ `名,:<>'-]{0,4}").Draw(t, "name"))
		columns[i] = hive.Column{Name: name, Type: drawType(t, depth), Comment: rapid.String().Draw(t, "comment")}
	}
	return columns
}

func TestParseReadsBackWhatFormatPrints(t *testing.T) {
	tables := rapid.Custom(func(t *rapid.T) *hive.Table {
		table := &hive.Table{Database: "db", Name: "t", Columns: drawColumns(t, "c", 3), PartitionKeys: drawColumns(t, "k", 0)}
		table.Storage = hive.Storage{
			Location:    rapid.String().Draw(t, "location"),
			InputFormat: rapid.SampledFrom([]string{hive.TextInputFormat, hive.ORCInputFormat, "a.Format"}).Draw(t, "format"),
			SerDe:       rapid.SampledFrom([]string{hive.LazySimpleSerDe, hive.ORCSerDe, hive.OpenCSVSerDe}).Draw(t, "serde"),
			Properties:  rapid.MapOfN(rapid.String(), rapid.String(), 0, 3).Draw(t, "properties"),
		}
		delimiter := rapid.String().Draw(t, "delimiter")
		table.Storage.Properties["field.delim"], table.Storage.Properties["serialization.format"] = delimiter, delimiter
		return table
	})
	for seed := range 300 {
		want := tables.Example(seed)
		got, err := ddl.Parse([]byte(ddl.Format(want)))
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, want, got, "seed %d", seed)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(shown)
	f.Add(boxed(shown))
	f.Add("use d; create table ${x}.t (a struct<b:char(1)> default f(1), d date, primary key (a)) using orc partitioned by (d); alter table t add columns (c int)")
	f.Add(`create table t (a uniontype<int>) row format delimited fields terminated by '\u0001' escaped by '\\' clustered by (a) into 2 buckets`)
	f.Fuzz(func(t *testing.T, text string) {
		table, err := ddl.Parse([]byte(text))
		if err != nil {
			require.NotContains(t, err.Error(), "\n")
			return
		}
		require.NotEmpty(t, table.Columns)
		for _, c := range table.AllColumns() {
			require.NotNil(t, c.Type.Arrow())
		}
		// A name cannot escape a line end, and a variable leaves the table without one.
		if printed := ddl.Format(table); table.Name != "" && !strings.ContainsAny(table.FullName()+fmt.Sprint(table.AllColumns()), "\n") {
			again, err := ddl.Parse([]byte(printed))
			require.NoError(t, err, printed)
			require.Equal(t, table.AllColumns(), again.AllColumns(), printed)
		}
	})
}
