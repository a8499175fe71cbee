package conform_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/conform"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
)

const orders = "CREATE TABLE orders (area int, note string) PARTITIONED BY (dt string, hr int)"

// target reads columns written as "name type [kind]; ...".
func target(columns string) []chtype.Column {
	var list []chtype.Column
	for definition := range strings.SplitSeq(columns, ";") {
		words := append(strings.Fields(definition), "")
		list = append(list, chtype.Column{Name: words[0], Type: words[1], DefaultKind: words[2]})
	}
	return list
}

func skipping(names ...string) config.Pipeline {
	return config.Pipeline{Sink: config.Sink{SkipColumns: names}}
}

func TestColumnsMatchByName(t *testing.T) {
	for _, c := range []struct {
		name, target string
		pipeline     config.Pipeline
		sources      []int
		fields       string
	}{
		{"in any case and order", "DT Date; Note String; AREA Int32", config.Pipeline{}, []int{0, 1, 2}, "AREA Note DT"},
		{"the same case first", "AREA Int8; area Int32; note String", config.Pipeline{}, []int{0, 1}, "area note"},
		{"other columns are left alone", "area Int32 DEFAULT; note String EPHEMERAL; extra JSON; dt Date MATERIALIZED; hr Int8", config.Pipeline{}, []int{0, 1, 3}, "area note hr"},
		{"skipped even if present", "area Int32; note String; dt String", skipping("NOTE", "dt"), []int{0}, "area"},
		{"a skipped column frees its name", "area UInt64; note String", config.Pipeline{ID: &config.ID{Column: "area"}, Sink: skipping("area").Sink}, []int{1}, "note"},
	} {
		plan, err := conform.NewPlan(must(ddl.Parse([]byte(orders))), target(c.target), &c.pipeline, time.UTC)
		require.NoError(t, err, c.name)
		require.Equal(t, c.sources, plan.Sources, c.name)
		for i, name := range strings.Fields(c.fields) {
			require.Equal(t, name, plan.Fields[i].Name, c.name)
			require.Equal(t, name, plan.Targets[i].Name, c.name)
		}
	}
}

func TestAMappingThatCannotWorkIsRefused(t *testing.T) {
	for _, c := range []struct {
		target   string
		pipeline config.Pipeline
		message  string
	}{
		{"area Int32", config.Pipeline{}, `db.t has no column for "note"; add to the table, set sink.add_columns: true, or leave out with sink.skip_columns`},
		{"area Int32; note String ALIAS", config.Pipeline{}, `"note" of db.t is ALIAS`},
		{"Area Int32; AREA Int32; note String", config.Pipeline{}, `matches both "Area" and "AREA"`},
		{"area DateTime; note String", config.Pipeline{}, `column "area" of db.t: int does not go into DateTime; make it Nullable(Int32)`},
		{"area Int32; note Array(String)", config.Pipeline{}, "string does not go into Array(String)"},
		{"area Int32; note JSON", config.Pipeline{}, "cannot fill a column of type JSON"},
		{"area Int32; note String", config.Pipeline{ID: &config.ID{Column: "Area"}}, `id.column "Area" is also a column of the Hive table`},
		{"area Int32", skipping("notes"), `use one of "area", "note", "dt", "hr"`},
		{"area Int32", skipping("area", "note"), "no column is left"},
	} {
		c.pipeline.Sink.Table = "db.t"
		_, err := conform.NewPlan(must(ddl.Parse([]byte(orders))), target(c.target), &c.pipeline, time.UTC)
		require.ErrorContains(t, err, c.message)
		require.True(t, fault.IsUsage(err))
	}
	for to, message := range map[string]string{
		"Tuple(a Int8)": "has 2 fields", "Tuple(a Int8, c Int8)": `the element "c"`, "Tuple(a Int8, A Int8)": `the element "A"`, "String": "does not go into",
	} {
		_, err := mapping{from: "struct<a:int,b:int>", to: to}.plan()
		require.ErrorContains(t, err, message)
	}
}

func TestMissingListsColumnsToAdd(t *testing.T) {
	table, has := must(ddl.Parse([]byte(orders))), target("AREA Int32")
	p := &config.Pipeline{Sink: config.Sink{Types: map[string]string{"note": "lowcardinality(string)"}}}
	missing := must(conform.Missing(table, has, p))
	require.Equal(t, target("note LowCardinality(String)"), missing)
	require.Equal(t, []int{0, 1}, must(conform.NewPlan(table, append(has, missing...), p, time.UTC)).Sources)
	require.Empty(t, must(conform.Missing(table, has, new(skipping("note")))))
}

func TestApplyRefusesOtherArraysAndTakesEmptyOnes(t *testing.T) {
	plan := must(mapping{from: "int", to: "Int8"}.plan())
	_, err := plan.Apply([]arrow.Array{build("bigint", "1")})
	require.ErrorContains(t, err, `column "v" arrived as 1 values of int64`)
	for from, to := range map[string]string{"int": "String", "string": "Date", "boolean": "Float32", "map<int,struct<a:array<string>>>": "Map(Int8, Tuple(Array(UUID)))"} {
		require.Empty(t, mapping{from: from, to: to, sink: lenient}.apply(t, fromJSON(t, from, "[]")).Rejects)
	}
}

func TestOnePlanServesManyGoroutines(t *testing.T) {
	plan := must(mapping{from: "string", to: "Decimal(9, 2)"}.plan())
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			want := fmt.Sprint(i, ".25")
			converted := must(plan.Apply(repeated("string", want, 1000))).Columns[0]
			assert.True(t, array.Equal(repeated("decimal(9,2)", want, 1000)[0], converted))
		})
	}
	group.Wait()
}
