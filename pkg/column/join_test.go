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

func TestJoiningPiecesGivesTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := columntest.Draw(t, rapid.IntRange(1, 40).Draw(t, "rows"))
		of := whole.DataType()
		joiner := column.NewJoiner(of, 0, 0)
		for start := 0; start < whole.Len(); {
			end := rapid.IntRange(start+1, whole.Len()).Draw(t, "end")
			piece := array.NewSlice(whole, int64(start), int64(end))
			if rapid.Bool().Draw(t, "plain") {
				piece = column.Plain(piece)
			}
			joiner.Add(piece)
			start = end
		}
		joined := joiner.Finish()
		require.Equal(t, columntest.Spell(whole), columntest.Spell(joined))
		require.Equal(t, whole.NullN(), joined.NullN())
		if of.ID() == arrow.DICTIONARY {
			text, seen := column.TextOf(joined), map[string]bool{}
			for i := range text.Entries() {
				seen[string(text.Entry(i))] = true
			}
			require.Len(t, seen, text.Entries())
		}
	})
}
