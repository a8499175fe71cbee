package conform

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/render"
)

// speller gives the text of each value as Hive prints it, valid until the next call.
func speller(t hive.Type, in arrow.ArrayData) func(row int) []byte {
	if isText(t) || t.Kind == hive.Binary {
		return textOf(in).Row
	}
	var scratch []byte
	appendText := render.Texts(borrow(in))
	return func(row int) []byte {
		scratch = appendText(scratch[:0], row)
		return scratch
	}
}

// spelled converts values into their text.
func spelled(t hive.Type) func(arrow.ArrayData, *notes) arrow.ArrayData {
	return func(in arrow.ArrayData, _ *notes) arrow.ArrayData {
		valid := validityOf(in)
		return replaceValidity(buildText(arrow.BinaryTypes.String, in.Len(), valid, speller(t, in)), valid)
	}
}

// buildText makes text with no NULLs, which is empty in the rows that are not valid.
func buildText(t arrow.DataType, rows int, valid validity, value func(row int) []byte) arrow.ArrayData {
	buffer, offsets := column.NewValues[int32](rows + 1)
	offsets[0] = 0
	text := make([]byte, 0, rows*16)
	for row := range rows {
		if !valid.null(row) {
			text = append(text, value(row)...)
		}
		offsets[row+1] = int32(len(text))
	}
	return column.Assemble(t, rows, 0, nil, nil, buffer, memory.NewBufferBytes(text))
}
