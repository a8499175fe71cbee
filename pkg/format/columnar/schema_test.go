package columnar_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	ct "github.com/hivetail/hivetail/pkg/format/columnar/columnartest"
)

func TestORCColumnsMatchByPositionOrNamePerFile(t *testing.T) {
	o := ct.Table(t, "id:bigint,name:string,added:array<date>")
	require.Equal(t, []string{`[1,"one",null]`}, fixtureRows(t, "unnamed.orc", o))
	require.Equal(t, []string{`[2,"two",null]`}, fixtureRows(t, "named.orc", o))
}

func TestTablePropertiesAskForPositions(t *testing.T) {
	o := ct.Table(t, "renamed:string")
	o.Properties = map[string]string{"orc.force.positional.evolution": "true", "parquet.column.index.access": "TRUE"}
	require.Equal(t, `["two"]`, fixtureRows(t, "named.orc", o)[0])
	require.Equal(t, `["0"]`, fixtureRows(t, "types.gzip.parquet", o)[0])
}

func TestColumnsAndFieldsAddedOrWidenedSinceTheFile(t *testing.T) {
	const id, point = 0, 19
	_, rows := typesTable(t)
	var want []string
	for _, row := range rows {
		var cells []json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(row), &cells))
		changed := `{"y":null}`
		if string(cells[point]) == "null" {
			changed = "null"
		}
		want = append(want, fmt.Sprintf(`[%s,null,"%s.00",null]`, changed, cells[id]))
	}
	o := ct.Table(t, "point:struct<y:int>,added:map<string,struct<a:int>>,id:decimal(9,2),u:uniontype<int,string>")
	for _, name := range []string{"types.zlib.orc", "types.gzip.parquet"} {
		requireRows(t, want, fixtureRows(t, name, o))
	}
}

func TestWhatCannotBeReadIsRefusedByName(t *testing.T) {
	for _, c := range []struct{ file, as, table, want string }{
		{"acid.orc", "orc", "id:int", "transactional (ACID)"},
		{"encrypted.orc", "orc", "id:int,secret:int", `column "secret": it is encrypted`},
		{"types.zlib.orc", "orc", "grid:array<int>", `column "grid": the file holds array, which cannot be read as int`},
		{"types.zlib.orc", "orc", "day:int", "the file holds date, which cannot be read as int"},
		{"types.zlib.orc", "parquet", "id:int", "not a Parquet file"},
		{"types.gzip.parquet", "orc", "id:int", "not an ORC file"},
		{"types.gzip.parquet", "parquet", "id:array<int>", "the file holds int, which cannot be read as array<int>"},
		{"types.gzip.parquet", "parquet", "point:int", "the file holds a struct"},
		{"types.gzip.parquet", "parquet", "grid:struct<a:int>", "the file holds an array or a map"},
	} {
		_, err := ct.Read(t, opener(c.as), ct.Input(ct.Fixture(t, c.file)), ct.Table(t, c.table))
		require.ErrorContains(t, err, ct.Path)
		require.ErrorContains(t, err, c.want)
	}
	require.Equal(t, []string{"[0]"}, fixtureRows(t, "encrypted.orc", ct.Table(t, "id:int")))
}
