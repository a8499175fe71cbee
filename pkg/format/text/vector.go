package text

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/column"
)

// vector is a slice in pooled memory, which is not zeroed. T holds no pointers.
type vector[T any] struct {
	items  []T
	buffer *memory.Buffer
}

// reserve makes room for n more items.
func (v *vector[T]) reserve(n int) {
	if len(v.items)+n > cap(v.items) {
		v.grow(len(v.items) + n)
	}
}

func (v *vector[T]) grow(n int) {
	size := int(unsafe.Sizeof(*new(T)))
	buffer := column.NewBuffer(max(n, 2*cap(v.items), 1) * size)
	room := buffer.Buf()
	room = room[:cap(room)]
	items := append(unsafe.Slice((*T)(unsafe.Pointer(&room[0])), len(room)/size)[:0], v.items...)
	v.release()
	v.items, v.buffer = items, buffer
}

// extend adds n items and returns them.
func (v *vector[T]) extend(n int) []T {
	v.reserve(n)
	v.items = v.items[:len(v.items)+n]
	return v.items[len(v.items)-n:]
}

func (v *vector[T]) push(item T) { v.extend(1)[0] = item }

// resize makes the length n and loses the content.
func (v *vector[T]) resize(n int) {
	v.items = v.items[:0]
	v.extend(n)
}

func (v *vector[T]) release() {
	if v.buffer != nil {
		v.buffer.Release()
	}
	*v = vector[T]{}
}

// take hands over the items as an Arrow buffer.
func (v *vector[T]) take() *memory.Buffer {
	v.reserve(one(v.buffer == nil))
	buffer := v.buffer
	buffer.ResizeNoShrink(len(v.items) * int(unsafe.Sizeof(*new(T))))
	*v = vector[T]{}
	return buffer
}

// validity is a column's bitmap of NULLs. It takes no memory until there is one.
type validity struct {
	bitmap   vector[byte]
	nulls    int
	unparsed int64
}

func (v *validity) cover(rows int) {
	if lacking := (rows+7)/8 - len(v.bitmap.items); lacking > 0 {
		memory.Set(v.bitmap.extend(lacking), 0xff)
	}
}

func (v *validity) setNull(row int) {
	if row/8 >= len(v.bitmap.items) {
		v.cover(row + 2048)
	}
	bitutil.ClearBit(v.bitmap.items, row)
	v.nulls++
}

func (v *validity) isNull(row int) bool {
	return row/8 < len(v.bitmap.items) && bitutil.BitIsNotSet(v.bitmap.items, row)
}

// assemble makes an array that owns the bitmap, the buffers and the children.
func (v *validity) assemble(t arrow.DataType, rows int, children []arrow.ArrayData, buffers ...*memory.Buffer) *array.Data {
	all := append([]*memory.Buffer{nil}, buffers...)
	if v.nulls > 0 {
		v.cover(rows)
		v.bitmap.items = v.bitmap.items[:(rows+7)/8]
		all[0] = v.bitmap.take()
	}
	return column.Assemble(t, rows, v.nulls, children, all...)
}
