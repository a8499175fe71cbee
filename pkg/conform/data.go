package conform

import (
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/column"
)

// validity is the bitmap of data with no offset; nil means that there is no NULL.
type validity []byte

func validityOf(data arrow.ArrayData) validity {
	if data.NullN() == 0 || data.Len() == 0 || data.Buffers()[0] == nil {
		return nil
	}
	return data.Buffers()[0].Bytes()
}

func (v validity) null(i int) bool { return v != nil && v[i>>3]>>(i&7)&1 == 0 }

// and returns a new bitmap of the first n values that are valid in both.
func (v validity) and(other validity, n int) validity {
	both := make(validity, bitutil.BytesForBits(int64(n)))
	for i := range both {
		both[i] = 0xff
		if v != nil {
			both[i] &= v[i]
		}
		if other != nil {
			both[i] &= other[i]
		}
	}
	return both
}

// withValidity returns data's values under another bitmap.
func withValidity(data arrow.ArrayData, v validity) arrow.ArrayData {
	buffers, nulls := slices.Clone(data.Buffers()), 0
	buffers[0] = nil
	if v != nil {
		// The bitmap is copied since it may belong to a pooled buffer.
		buffers[0] = memory.NewBufferBytes(v.and(nil, data.Len()))
		nulls = data.Len() - bitutil.CountSetBits(v, 0, data.Len())
	}
	out := array.NewData(data.DataType(), data.Len(), buffers, data.Children(), nulls, 0)
	if data.DataType().ID() == arrow.DICTIONARY {
		out.SetDictionary(data.Dictionary())
	}
	return out
}

// replaceValidity is withValidity for data that the caller is done with.
func replaceValidity(data arrow.ArrayData, v validity) arrow.ArrayData {
	defer data.Release()
	return withValidity(data, v)
}

func retained(data arrow.ArrayData) arrow.ArrayData {
	data.Retain()
	return data
}

// borrow views flat data as an array that holds no reference of its own and needs no Release.
func borrow(data arrow.ArrayData) arrow.Array {
	defer data.Release()
	return array.MakeFromData(data)
}

// through applies an operation on arrays to data.
func through(data arrow.ArrayData, operation func(arrow.Array) arrow.Array) arrow.ArrayData {
	in := array.MakeFromData(data)
	defer in.Release()
	out := operation(in)
	defer out.Release()
	return retained(out.Data())
}

func take(data arrow.ArrayData, rows []int32) arrow.ArrayData {
	return through(data, func(a arrow.Array) arrow.Array { return column.Take(a, rows) })
}

func withoutOffset(data arrow.ArrayData) arrow.ArrayData { return firstOf(data, data.Len()) }

// firstOf returns the first n values, with no offset.
func firstOf(data arrow.ArrayData, n int) arrow.ArrayData {
	if data.Offset() == 0 && data.Len() == n {
		return retained(data)
	}
	return take(data, column.Range(0, n))
}

// view is text as a string that must not outlive it.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }
