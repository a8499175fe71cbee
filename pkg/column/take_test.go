package column_test

import (
	"testing"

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
