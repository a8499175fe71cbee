package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// DictionaryType is the other form of a top-level text column. NULLs are in the indexes' validity
// bitmap and never in the dictionary. Every index, even a NULL's, lies within the dictionary, which
// is never empty, may repeat a value, may hold unused ones, and has no more entries than the
// column has rows.
var DictionaryType = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}

// Text is a view of a string, binary or dictionary column, valid while the column is.
type Text struct {
	Data    []byte
	Offsets []int32 // entry i is Data[Offsets[i]:Offsets[i+1]]
	Indexes []int32 // each row's entry; nil if row i is entry i
}

// TextOf views a column of type string, binary or DictionaryType.
func TextOf(a arrow.Array) Text {
	var t Text
	data := a.Data()
	if d, ok := a.(*array.Dictionary); ok {
		t.Indexes = Values[int32](data)
		data = d.Dictionary().Data()
	}
	t.Offsets = Offsets(data)
	if bytes := data.Buffers()[2]; bytes != nil {
		t.Data = bytes.Bytes()
	}
	return t
}

// Entries is the number of entries.
func (t *Text) Entries() int { return len(t.Offsets) - 1 }

// Entry returns entry i.
func (t *Text) Entry(i int) []byte { return t.Data[t.Offsets[i]:t.Offsets[i+1]] }

// Row returns the value of a row that is not NULL.
func (t *Text) Row(row int) []byte {
	if t.Indexes != nil {
		row = int(t.Indexes[row])
	}
	return t.Entry(row)
}

// Values views the values of a fixed-width column.
func Values[T arrow.FixedWidthType](data arrow.ArrayData) []T {
	if data.Len() == 0 {
		return []T{}
	}
	return arrow.GetData[T](data.Buffers()[1].Bytes())[data.Offset() : data.Offset()+data.Len()]
}

// Offsets views the offsets of a string, binary, list or map column: one more than it has rows.
func Offsets(data arrow.ArrayData) []int32 {
	if data.Len() == 0 {
		return []int32{0}
	}
	return arrow.GetData[int32](data.Buffers()[1].Bytes())[data.Offset() : data.Offset()+data.Len()+1]
}

// Width is the number of bytes in a value of a fixed-width type.
func Width(t arrow.DataType) int { return t.Layout().Buffers[1].ByteWidth }

// Fixed views the bytes of a fixed-width column whose values have the given width.
func Fixed(data arrow.ArrayData, width int) []byte {
	if data.Len() == 0 {
		return nil
	}
	return data.Buffers()[1].Bytes()[data.Offset()*width : (data.Offset()+data.Len())*width]
}
