package column_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/column/columntest"
)

func TestTakeAndPlainKeepValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := columntest.Draw(t, rapid.IntRange(1, 40).Draw(t, "length"))
		values := columntest.Spell(a)
		rows := rapid.SliceOf(rapid.Int32Range(0, int32(a.Len()-1))).Draw(t, "rows")
		want := make([]string, len(rows))
		for i, row := range rows {
			want[i] = values[row]
		}
		taken := column.Take(a, rows)
		require.Equal(t, want, columntest.Spell(taken))
		taken.Release()
		require.Equal(t, values, columntest.Spell(column.Plain(a)))
	})
}

func TestDistinctRepeatsNoEntry(t *testing.T) {
	plain := columntest.FromJSON(t, arrow.BinaryTypes.String, `["x","a",null,"","a","b"]`)
	indexes := columntest.FromJSON(t, arrow.PrimitiveTypes.Int32, `[0,null,1,2,2]`)
	repeating := array.NewDictionaryArray(column.DictionaryType, indexes, columntest.FromJSON(t, arrow.BinaryTypes.String, `["a","b","a"]`))
	for a, entries := range map[arrow.Array][]string{
		array.NewSlice(plain, 1, 6): {`"a"`, `""`, `"b"`},
		repeating:                   {`"a"`, `"b"`},
	} {
		distinct := column.Distinct(a)
		require.Equal(t, columntest.Spell(a), columntest.Spell(distinct))
		require.Equal(t, entries, columntest.Spell(distinct.(*array.Dictionary).Dictionary()))
		require.Same(t, distinct, column.Distinct(distinct))
	}
}
