package record_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/column/columntest"
	"github.com/hivetail/hivetail/pkg/record"
)

// storedColumns are those of the sample: dictionaries with both widths of index, compressed text and lists.
func storedColumns(t *testing.T) []arrow.Array {
	of := func(kind arrow.DataType, layout string, distinct int) arrow.Array {
		values := []string{"null"}
		for row := range 400 {
			values = append(values, fmt.Sprintf(layout, row%distinct))
		}
		return columntest.FromJSON(t, kind, "["+strings.Join(values, ",")+"]")
	}
	text := arrow.BinaryTypes.String
	return []arrow.Array{
		column.Distinct(of(text, `"北京%d"`, 3)), column.Distinct(of(text, `"%d"`, 300)),
		of(text, `"a value that compresses %d"`, 400), of(arrow.ListOf(arrow.PrimitiveTypes.Int64), `[%d,null]`, 5),
	}
}

func TestAStoredBodyOfVersion1OpensWhole(t *testing.T) {
	value, err := os.ReadFile("testdata/v1.arrows")
	require.NoError(t, err)
	body, err := record.Parse(value)
	require.NoError(t, err)
	want := storedColumns(t)
	require.Len(t, body, len(want))
	for i := range body {
		got, err := body[i].Unpack()
		require.NoError(t, err)
		require.Equal(t, columntest.Spell(want[i]), columntest.Spell(got))
	}
}
