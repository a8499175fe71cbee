package conform_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/conform"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const null = `\N`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// mapping is one column v, from a Hive type to a ClickHouse type.
type mapping struct {
	from, to string
	zone     string
	sink     config.Sink
}

var lenient = config.Sink{Nulls: config.NullsDefault, OutOfRange: config.OutOfRangeClamp}

func (m mapping) plan() (*conform.Plan, error) {
	table := &hive.Table{Columns: []hive.Column{{Name: "v", Type: must(ddl.ParseType(m.from))}}}
	return conform.NewPlan(table, []chtype.Column{{Name: "v", Type: m.to}}, &config.Pipeline{Sink: m.sink}, must(time.LoadLocation(m.zone)))
}

func (m mapping) apply(t testing.TB, values arrow.Array) *conform.Result {
	plan, err := m.plan()
	require.NoError(t, err)
	result, err := plan.Apply([]arrow.Array{values})
	require.NoError(t, err)
	require.Equal(t, values.Len(), result.Columns[0].Len())
	if result.Columns[0].DataType().ID() != arrow.DICTIONARY {
		require.True(t, arrow.TypeEqual(plan.Fields[0].Type, result.Columns[0].DataType()))
	}
	return result
}

// load sends values through the mapping into ClickHouse, and gives an expression of v for each
// row, or "rejected".
func (m mapping) load(t *testing.T, db *testenv.Database, values arrow.Array, expression string) ([]string, *conform.Result) {
	result := m.apply(t, values)
	rejected := rejectedRows(result)
	var kept []int32
	for row := range values.Len() {
		if !rejected[row] {
			kept = append(kept, int32(row))
		}
	}
	read := roundTrip(t, db, []string{m.to}, []arrow.Array{column.Take(result.Columns[0], kept)}, []string{expression})[0]
	rows := make([]string, values.Len())
	for row := range rows {
		if rows[row] = "rejected"; !rejected[row] {
			rows[row], read = read[0], read[1:]
		}
	}
	return rows, result
}

func rejectedRows(result *conform.Result) map[int]bool {
	rejected := map[int]bool{}
	for _, r := range result.Rejects {
		rejected[r.Row] = true
	}
	return rejected
}

// roundTrip inserts columns as the sink does, and reads back an expression of v for each.
func roundTrip(t *testing.T, db *testenv.Database, types []string, columns []arrow.Array, expressions []string) [][]string {
	var block bytes.Buffer
	native := clickhouse.NewNative(&block)
	native.Begin(len(columns), columns[0].Len())
	var structure, selected []string
	for i, a := range columns {
		name := fmt.Sprint("c", i)
		packed := record.Pack(name, a)
		native.Column(name, must(chtype.Parse(types[i])), must(packed.Unpack()), column.Range(0, a.Len()))
		structure = append(structure, name+" "+types[i])
		selected = append(selected, "toString("+strings.ReplaceAll(expressions[i], "$", name)+")")
	}
	require.NoError(t, native.End())
	client := must(clickhouse.Open(config.ClickHouse{URL: db.URL()}))
	defer func() { require.NoError(t, client.Close()) }()
	table, definition := db.Name+".t", strings.Join(structure, ", ")
	settings := clickhouse.Settings{"allow_suspicious_low_cardinality_types": 1}
	require.NoError(t, client.Exec(t.Context(), "CREATE OR REPLACE TABLE "+table+" ("+definition+") ENGINE = Memory", settings))
	insert := "INSERT INTO " + table + " SELECT * FROM input(" + clickhouse.String(definition) + ") FORMAT Native"
	require.NoError(t, client.Insert(t.Context(), insert, &block, settings))

	var read [][]*string
	require.NoError(t, json.Unmarshal([]byte(db.Query(t, "SELECT "+strings.Join(selected, ", ")+" FROM t FORMAT JSONCompactColumns")), &read))
	texts := make([][]string, len(columns))
	for i, values := range read {
		require.Len(t, values, columns[i].Len())
		for _, v := range values {
			if v == nil {
				v = new(null)
			}
			texts[i] = append(texts[i], *v)
		}
	}
	return texts
}

const wallLayout = "2006-01-02 15:04:05.999999999"

// build makes a column of a flat Hive type from each value's text.
func build(hiveType string, values ...string) arrow.Array {
	t := must(ddl.ParseType(hiveType))
	builder := array.NewBuilder(memory.DefaultAllocator, t.Arrow())
	for _, v := range values {
		if v == null {
			builder.AppendNull()
			continue
		}
		switch b := builder.(type) {
		case *array.BinaryBuilder:
			b.AppendString(v)
		case *array.Decimal128Builder:
			b.Append(decimal128.FromBigInt(scaled(rat(v), t.Scale).Num()))
		case *array.MonthDayNanoIntervalBuilder:
			wall := must(time.Parse(wallLayout, v))
			b.Append(hive.Wall(wall.Unix(), int64(wall.Nanosecond())))
		default:
			must(0, b.AppendValueFromString(v))
		}
	}
	return builder.NewArray()
}

// dictionary makes text whose NULLs point at an entry that no number or time could take.
func dictionary(values ...string) arrow.Array {
	indexes := array.NewInt32Builder(memory.DefaultAllocator)
	entries := slices.Compact(slices.Sorted(slices.Values(values)))
	for _, v := range values {
		indexes.AppendValues([]int32{int32(slices.Index(entries, v))}, []bool{v != null})
	}
	if i := slices.Index(entries, null); i >= 0 {
		entries[i] = "unused"
	}
	return array.NewDictionaryArray(column.DictionaryType, indexes.NewArray(), build("string", entries...))
}
