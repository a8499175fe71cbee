package column_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/column/columntest"
)

func TestRoughOrderKeepsEveryRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Int64(), 1, 200).Draw(t, "values")
		rows := column.Range(0, len(values))
		column.RoughOrder(column.New(arrow.PrimitiveTypes.Int64, len(values), memory.NewBufferBytes(arrow.GetBytes(values))), rows)
		require.ElementsMatch(t, column.Range(0, len(values)), rows)
	})
}

func TestRoughOrderSortsEvenlySpreadValues(t *testing.T) {
	rows := []int32{0, 1, 3, 4}
	column.RoughOrder(columntest.FromJSON(t, arrow.PrimitiveTypes.Int32, `[3000,-1000,7,1000,0]`), rows)
	require.Equal(t, []int32{1, 4, 3, 0}, rows)
}
