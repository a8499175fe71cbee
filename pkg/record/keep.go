package record

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/hivetail/hivetail/pkg/column"
)

// Keep makes the KeepColumn that keeps these of so many rows.
func Keep(rows int, kept []int32) Column {
	bits := column.NewBuffer((rows + 7) / 8)
	clear(bits.Bytes())
	for _, row := range kept {
		bitutil.SetBit(bits.Bytes(), int(row))
	}
	keep := column.New(arrow.FixedWidthTypes.Boolean, rows, bits)
	defer keep.Release()
	return Pack(KeepColumn, keep)
}
