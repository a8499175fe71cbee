// Package columntest makes Arrow columns for tests.
package columntest

import (
	"encoding/json"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/column"
)

// FromJSON makes a column from a JSON array.
func FromJSON(t require.TestingT, of arrow.DataType, values string) arrow.Array {
	a, _, err := array.FromJSON(memory.DefaultAllocator, of, strings.NewReader(values))
	require.NoError(t, err)
	return a
}

// Spell gives each value as JSON.
func Spell(a arrow.Array) []string {
	values := make([]string, a.Len())
	for i := range values {
		value, err := json.Marshal(a.GetOneForMarshal(i))
		if err != nil {
			value = []byte(a.ValueStr(i))
		}
		values[i] = string(value)
	}
	return values
}

type kind struct {
	of     arrow.DataType
	values []string // all different; the first is not NULL
}

func kinds() []kind {
	text, integer := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int32
	texts := []string{`"a"`, `null`, `""`, `"北京"`, `"a long value that is worth compressing, compressing, compressing"`}
	return []kind{
		{text, texts},
		{column.DictionaryType, texts},
		{arrow.FixedWidthTypes.Boolean, []string{`true`, `false`, `null`}},
		{arrow.PrimitiveTypes.Int8, []string{`0`, `-1`, `null`}},
		{arrow.PrimitiveTypes.Int16, []string{`0`, `300`, `null`}},
		{integer, []string{`0`, `70000`, `null`}},
		{arrow.PrimitiveTypes.Float64, []string{`0`, `1.5`, `null`}},
		{&arrow.Decimal128Type{Precision: 20, Scale: 2}, []string{`"0"`, `"-1.25"`, `null`}},
		{&arrow.FixedSizeBinaryType{ByteWidth: 3}, []string{`"YWJj"`, `"eHl6"`, `null`}},
		{arrow.ListOf(arrow.ListOf(text)), []string{`[]`, `[[]]`, `[null]`, `[[null]]`, `[["a","b"]]`, `[["b","a"]]`, `[["a"],["b"]]`, `null`}},
		{arrow.MapOf(text, integer), []string{`[]`, `[{"key":"a","value":null}]`, `[{"key":"a","value":1},{"key":"b","value":2}]`, `[{"key":"a","value":2},{"key":"b","value":1}]`, `null`}},
		{
			arrow.StructOf(arrow.Field{Name: "x", Type: text, Nullable: true}, arrow.Field{Name: "y", Type: text, Nullable: true}),
			[]string{`{"x":null,"y":null}`, `{"x":"a","y":null}`, `{"x":null,"y":"a"}`, `{"x":"a","y":"b"}`, `{"x":"ab","y":""}`, `null`},
		},
	}
}

// Draw makes a column of some type with few distinct values, often as a slice of a longer one.
func Draw(t *rapid.T, rows int) arrow.Array {
	all := kinds()
	k := all[rapid.IntRange(0, len(all)-1).Draw(t, "type")]
	skipped := rapid.IntRange(0, 2).Draw(t, "skipped")
	values := rapid.SliceOfN(rapid.SampledFrom(k.values), skipped+rows, skipped+rows).Draw(t, "values")
	if k.of == column.DictionaryType {
		values[0] = k.values[0] // a dictionary is never empty
	}
	whole := FromJSON(t, k.of, "["+strings.Join(values, ",")+"]")
	if skipped == 0 {
		return whole
	}
	return array.NewSlice(whole, int64(skipped), int64(whole.Len()))
}
