package columnar

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/column"
)

// Values is a pooled buffer and a typed view of it.
type Values[T arrow.FixedWidthType] struct {
	buffer *memory.Buffer
	Slots  []T
}

// NewValues returns n slots that are not zeroed.
func NewValues[T arrow.FixedWidthType](n int) Values[T] {
	buffer, slots := column.NewValues[T](n)
	return Values[T]{buffer: buffer, Slots: slots}
}

// Dense makes an array of v, whose first slots are the dense values of m.
func (v Values[T]) Dense(t arrow.DataType, m Mask) arrow.Array {
	Spread(v.Slots, m)
	return v.Array(t, m)
}

// Array makes an array of v, whose values are in their places.
func (v Values[T]) Array(t arrow.DataType, m Mask) arrow.Array {
	return assemble(t, m, []*memory.Buffer{v.buffer})
}

// Decimal widens v. Unlike decimal128.FromI64, it has no branch.
func Decimal(v int64) decimal128.Num { return decimal128.New(v>>63, uint64(v)) }

// Booleans makes an array of m's dense values, each 0 or 1.
func Booleans(m Mask, dense []byte) arrow.Array {
	slots := NewValues[uint8](m.Len)
	defer slots.buffer.Release()
	copy(slots.Slots, dense)
	Spread(slots.Slots, m)
	return assemble(arrow.FixedWidthTypes.Boolean, m, []*memory.Buffer{packFlags(slots.Slots)})
}

// Offsets marks where each value of a text, list or map array starts and ends.
type Offsets struct {
	values Values[int32]
	Ends   []int32 // for the caller to fill, one for each dense value
	mask   Mask
}

// NewOffsets makes room for the values of m.
func NewOffsets(m Mask) Offsets {
	values := NewValues[int32](m.Len + 1)
	values.Slots[0] = 0
	return Offsets{values: values, Ends: values.Slots[1 : m.Valid+1], mask: m}
}

// Text makes a string or binary array, which takes over data.
func (o Offsets) Text(t arrow.DataType, data *memory.Buffer) arrow.Array {
	spreadOffsets(o.values.Slots, o.mask)
	return assemble(t, o.mask, []*memory.Buffer{o.values.buffer, data})
}

// List makes a list array, which takes over elements.
func (o Offsets) List(t arrow.DataType, elements arrow.Array) arrow.Array {
	spreadOffsets(o.values.Slots, o.mask)
	return assemble(t, o.mask, []*memory.Buffer{o.values.buffer}, elements)
}

// Struct makes a struct array, which takes over fields.
func Struct(t arrow.DataType, m Mask, fields ...arrow.Array) arrow.Array {
	return assemble(t, m, nil, fields...)
}

// assemble makes an array that takes over buffers and children.
func assemble(t arrow.DataType, m Mask, buffers []*memory.Buffer, children ...arrow.Array) arrow.Array {
	childData := make([]arrow.ArrayData, len(children))
	for i, child := range children {
		childData[i] = child.Data()
		childData[i].Retain()
		child.Release()
	}
	data := column.Assemble(t, m.Len, m.Len-m.Valid, childData, append([]*memory.Buffer{m.bitmap()}, buffers...)...)
	defer data.Release()
	return array.MakeFromData(data)
}

// Nulls makes an array of n NULLs.
func Nulls(t arrow.DataType, n int) arrow.Array {
	builder := array.NewBuilder(memory.DefaultAllocator, t)
	defer builder.Release()
	builder.AppendNulls(n)
	return builder.NewArray()
}

// Missing is a column that the table has and the file lacks.
type Missing struct{ Type arrow.DataType }

// Prepare implements Column.
func (Missing) Prepare(rows, _ int) (int, error) { return rows, nil }

// Take implements Column.
func (m Missing) Take(rows int) (arrow.Array, error) { return Nulls(m.Type, rows), nil }

// SlotBytes is what a value of type t takes apart from its text and elements.
func SlotBytes(t arrow.DataType) int {
	switch t := t.(type) {
	case *arrow.StructType:
		size := 1
		for i := range t.NumFields() {
			size += SlotBytes(t.Field(i).Type)
		}
		return size
	case arrow.FixedWidthDataType:
		return (t.BitWidth() + 7) / 8
	}
	return arrow.Int32SizeBytes
}

// decodedBytes is about the size of an array, with its dictionary's entries counted at every use.
func decodedBytes(data arrow.ArrayData) int {
	size := 0
	for _, buffer := range data.Buffers() {
		if buffer != nil {
			size += buffer.Len()
		}
	}
	for _, child := range data.Children() {
		size += decodedBytes(child)
	}
	if data.DataType().ID() == arrow.DICTIONARY {
		offsets := arrow.GetData[int32](data.Dictionary().Buffers()[1].Bytes())
		const samples = 512
		indexes := column.Values[int32](data)
		for row, stride := 0, len(indexes)/samples|1; row < len(indexes); row += stride {
			size += stride * int(offsets[indexes[row]+1]-offsets[indexes[row]])
		}
	}
	return size
}
