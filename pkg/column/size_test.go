package column_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/column/columntest"
	"github.com/hivetail/hivetail/pkg/record"
)

func TestNoRowPassesTheLargest(t *testing.T) {
	check := func(t require.TestingT, a arrow.Array) {
		for row := range int32(a.Len()) {
			packed := record.Body{record.Pack("", column.Take(a, []int32{row}))}.Bytes()
			require.LessOrEqual(t, float64(len(packed)), column.LargestRow(a.Data()))
		}
	}
	rapid.Check(t, func(t *rapid.T) { check(t, columntest.Draw(t, 10)) })

	noise := func() string { return `"` + rapid.StringMatching(`[a-z]{900}`).Example() + `"` }
	check(t, columntest.FromJSON(t, arrow.ListOf(arrow.ListOf(arrow.BinaryTypes.String)), "[[],[["+noise()+","+noise()+"],["+noise()+"]]]"))
}
