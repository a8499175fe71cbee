package parquet

import (
	"testing"

	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/format/columnar/columnartest"
)

func TestEmptyRowGroupsArePassedOver(t *testing.T) {
	none, some := []chunk{{values: []int32{}}}, []chunk{{values: []int32{1, 2}}}
	f := sampleFile{fields: []schema.Node{integer("ID", required)}, groups: [][]chunk{none, some, none, none, some, none}}
	require.Equal(t, []string{"[1]", "[2]", "[1]", "[2]"}, f.rows(t, "id:int"))
	o := columnartest.Table(t, "id:int")
	o.From.Row = 2
	require.Equal(t, []string{"[1]", "[2]"}, columnartest.Rows(t, Open, f.bytes(t), o))
	for _, f.groups = range [][][]chunk{{none}, nil} {
		require.Empty(t, f.rows(t, "id:int"))
	}
}

func TestEveryLayoutOfAList(t *testing.T) {
	list, plain := schema.ConvertedTypes.List, schema.ConvertedTypes.None
	around := func(inner schema.Node) schema.Node { return group("a", required, list, inner) }
	numbers, structs := []string{"[[1,2]]", "[[]]"}, []string{`[[{"x":1},{"x":2}]]`, "[[]]"}
	for name, c := range map[string]struct {
		field schema.Node
		table string
		want  []string
	}{
		"standard":         {around(group("list", repeated, plain, integer("element", required))), "a:array<int>", numbers},
		"hive":             {around(group("bag", repeated, plain, integer("array_element", required))), "a:array<int>", numbers},
		"two levels":       {around(integer("array", repeated)), "a:array<int>", numbers},
		"bare":             {integer("a", repeated), "a:array<int>", numbers},
		"bare structs":     {group("a", repeated, plain, integer("X", required)), "a:array<struct<x:int>>", structs},
		"avro structs":     {around(group("array", repeated, plain, integer("x", required))), "a:array<struct<x:int>>", structs},
		"thrift structs":   {around(group("a_tuple", repeated, plain, integer("x", required))), "a:array<struct<x:int>>", structs},
		"standard structs": {around(group("list", repeated, plain, group("e", required, plain, integer("x", required)))), "a:array<struct<x:int>>", structs},
		"map of only keys": {group("a", required, schema.ConvertedTypes.Map, group("key_value", repeated, plain, integer("key", required))), "a:map<int,int>", []string{`[{"1":null,"2":null}]`, "[{}]"}},
	} {
		f := oneColumn(c.field, chunk{values: []int32{1, 2}, defs: []int16{1, 1, 0}, reps: []int16{0, 1, 0}})
		require.Equal(t, c.want, f.rows(t, c.table), name)
	}
	lists := oneColumn(around(group("array", repeated, list, integer("array", repeated))),
		chunk{values: []int32{1, 2, 3}, defs: []int16{2, 2, 1, 2}, reps: []int16{0, 2, 1, 1}})
	require.Equal(t, []string{"[[[1,2],[],[3]]]"}, lists.rows(t, "a:array<array<int>>"))
}

func TestLegacyMapKeepsTheLastOfEqualKeys(t *testing.T) {
	entries := group("map", repeated, schema.ConvertedTypes.None, integer("k", optional), integer("v", required))
	for _, size := range []int32{4, 40} {
		keys, values := chunk{defs: []int16{1}, reps: []int16{0}}, chunk{defs: []int16{1}, reps: []int16{0}} // a NULL key
		keyList, valueList := []int32{}, []int32{-1}
		for i := range size {
			keyList, valueList = append(keyList, i%2), append(valueList, size-i)
			keys.defs, values.defs = append(keys.defs, 2), append(values.defs, 1)
			keys.reps, values.reps = append(keys.reps, 1), append(values.reps, 1)
		}
		keys.values, values.values = keyList, valueList
		f := sampleFile{fields: []schema.Node{group("m", required, schema.ConvertedTypes.MapKeyValue, entries)}, groups: [][]chunk{{keys, values}}}
		require.Equal(t, []string{`[{"0":2,"1":1}]`}, f.rows(t, "m:map<int,int>"))
	}
}

func TestDeepSchemaIsRefused(t *testing.T) {
	field := integer("a", required)
	for range maxSchemaDepth + 1 {
		field = group("a", required, schema.ConvertedTypes.None, field)
	}
	_, err := Open(columnartest.Input(sampleFile{fields: []schema.Node{field}}.bytes(t)), columnartest.Table(t, "b:int"))
	require.ErrorContains(t, err, "nested deeper than the limit")
}

func TestDeclaredChildrenAreNotAllocated(t *testing.T) {
	footer := "\x29\x1c\x55\xfe\xff\xff\xff\x0f\x00\x00" // a schema whose root has 2^31-1 children
	_, err := columnartest.Survive(t, Open, []byte("PAR1"+footer+"\x0a\x00\x00\x00PAR1"), columnartest.Table(t, "a:int"))
	require.ErrorContains(t, err, "its schema is not a tree")
}
