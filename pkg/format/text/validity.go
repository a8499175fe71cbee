package text

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/column"
)

// validity is a column's bitmap of NULLs. It takes no memory until there is one.
type validity struct {
	bitmap   column.Vector[byte]
	nulls    int
	unparsed int64
}

func (v *validity) cover(rows int) {
	if lacking := (rows+7)/8 - len(v.bitmap.Items); lacking > 0 {
		memory.Set(v.bitmap.Extend(lacking), 0xff)
	}
}

func (v *validity) setNull(row int) {
	if row/8 >= len(v.bitmap.Items) {
		v.cover(row + 2048)
	}
	bitutil.ClearBit(v.bitmap.Items, row)
	v.nulls++
}

func (v *validity) isNull(row int) bool {
	return row/8 < len(v.bitmap.Items) && bitutil.BitIsNotSet(v.bitmap.Items, row)
}

// assemble makes an array that owns the bitmap, the buffers and the children.
func (v *validity) assemble(t arrow.DataType, rows int, children []arrow.ArrayData, buffers ...*memory.Buffer) *array.Data {
	all := append([]*memory.Buffer{nil}, buffers...)
	if v.nulls > 0 {
		v.cover(rows)
		v.bitmap.Items = v.bitmap.Items[:(rows+7)/8]
		all[0] = v.bitmap.Take()
	}
	return column.Assemble(t, rows, v.nulls, children, all...)
}
