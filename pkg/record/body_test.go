package record_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/column/columntest"
	"github.com/hivetail/hivetail/pkg/record"
)

// readByArrow returns each column's values as arrow-go's own reader finds them.
func readByArrow(t require.TestingT, stream []byte) [][]string {
	reader, err := ipc.NewReader(bytes.NewReader(stream))
	require.NoError(t, err)
	columns := make([][]string, reader.Schema().NumFields())
	for reader.Next() {
		for i, c := range reader.RecordBatch().Columns() {
			columns[i] = append(columns[i], columntest.Spell(c)...)
		}
	}
	require.NoError(t, reader.Err())
	return columns
}

func TestBodyIsAnArrowStreamAndParsesBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.IntRange(1, 300).Draw(t, "rows")
		var body record.Body
		var want [][]string
		for i := range rapid.IntRange(1, 4).Draw(t, "columns") {
			a := columntest.Draw(t, rows)
			body = append(body, record.Pack(fmt.Sprint("c", i), a))
			want = append(want, columntest.Spell(a))
		}
		value := body.Bytes()
		body.Release()
		require.Equal(t, want, readByArrow(t, value))

		parsed, err := record.Parse(value)
		require.NoError(t, err)
		for i := range parsed {
			a, err := parsed[i].Unpack()
			require.NoError(t, err)
			require.Equal(t, want[i], columntest.Spell(a))
		}
		require.Equal(t, value, parsed.Bytes())
	})
}

func TestLargeBuffersShrink(t *testing.T) {
	values := make([]string, 20_000)
	for i := range values {
		values[i] = fmt.Sprintf(`"%s %d"`, strings.Repeat("广告", 8), i)
	}
	a := columntest.FromJSON(t, arrow.BinaryTypes.String, "["+strings.Join(values, ",")+"]")
	value := record.Body{record.Pack("text", a)}.Bytes()
	require.Less(t, len(value), len(a.(*array.String).ValueBytes())/3)
	require.Equal(t, [][]string{columntest.Spell(a)}, readByArrow(t, value))
}

func TestEveryCutShortBodyIsRefused(t *testing.T) {
	value := record.Body{record.Pack("city", columntest.FromJSON(t, column.DictionaryType, `["c","d",null]`))}.Bytes()
	for size := range len(value) {
		_, err := record.Parse(value[:size:size])
		require.Error(t, err, "cut to %d bytes", size)
	}
}
