package column_test

import (
	"cmp"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/column/columntest"
)

// key is a column, and the plain way to compare two of its rows.
type key struct {
	arrow.Array
	compare func(a, b int32) int
}

// drawValues picks rows from a few values, so that there are ties.
func drawValues[T any](t *rapid.T, rows int, value *rapid.Generator[T]) []T {
	few, random := rapid.SliceOfN(value, 1, 200).Draw(t, "values"), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	values := make([]T, rows)
	for i := range values {
		values[i] = few[random.IntN(len(few))]
	}
	return values
}

func numberKey[T arrow.IntType | arrow.UintType](t *rapid.T, rows int, value *rapid.Generator[T]) key {
	values := drawValues(t, rows, value)
	return key{
		column.New(arrow.GetDataType[T](), rows, memory.NewBufferBytes(arrow.GetBytes(values))),
		func(a, b int32) int { return cmp.Compare(values[a], values[b]) },
	}
}

func textKey(t *rapid.T, rows int, form func(arrow.Array) arrow.Array) key {
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"\x00", "a", "aaaaaa", "aaaaaaa", "北"}), 0, 5)
	values := drawValues(t, rows, rapid.Map(pieces, func(p []string) string { return strings.Join(p, "") }))
	spelled, err := json.Marshal(values)
	require.NoError(t, err)
	return key{
		form(columntest.FromJSON(t, arrow.BinaryTypes.String, string(spelled))),
		func(a, b int32) int { return cmp.Compare(values[a], values[b]) },
	}
}

func TestOrderIsAStableSortByEveryKey(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.SampledFrom([]int{1, 2, 30, 3000}).Draw(t, "rows")
		kinds := []func() key{
			func() key { return numberKey(t, count, rapid.Int8()) },
			func() key { return numberKey(t, count, rapid.Uint16()) },
			func() key { return numberKey(t, count, rapid.Int32()) },
			func() key { return numberKey(t, count, rapid.Uint32()) },
			func() key { return numberKey(t, count, rapid.Int64()) },
			func() key { return numberKey(t, count, rapid.Uint64()) },
			func() key {
				return numberKey(t, count, rapid.SampledFrom([]int64{math.MinInt64, -1, 0, math.MaxInt64}))
			},
			func() key { return textKey(t, count, column.Plain) },
			func() key { return textKey(t, count, column.Distinct) },
		}
		got := slices.DeleteFunc(column.Range(0, count), func(row int32) bool { return row%7 == 3 })
		want, order := slices.Clone(got), column.NewOrder(got)
		var keys []key
		for _, kind := range rapid.SliceOfN(rapid.IntRange(0, len(kinds)-1), 1, 3).Draw(t, "kinds") {
			keys = append(keys, kinds[kind]())
			order.Refine(keys[len(keys)-1].Array)
		}
		slices.SortStableFunc(want, func(a, b int32) (verdict int) {
			for _, k := range keys {
				verdict = cmp.Or(verdict, k.compare(a, b))
			}
			return verdict
		})
		require.Equal(t, want, got)
	})
}

func TestAKeyWithNoKnownOrderSettlesIt(t *testing.T) {
	for _, unknown := range []arrow.Array{
		columntest.FromJSON(t, arrow.PrimitiveTypes.Float64, `[3,2,1]`),
		columntest.FromJSON(t, arrow.PrimitiveTypes.Int8, `[3,null,1]`),
	} {
		rows := column.Range(0, 3)
		order := column.NewOrder(rows)
		order.Refine(columntest.FromJSON(t, arrow.FixedWidthTypes.Boolean, `[true,false,true]`))
		require.False(t, order.Settled())
		order.Refine(unknown)
		require.True(t, order.Settled())
		require.Equal(t, []int32{1, 0, 2}, rows)
	}
}
