package query

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/column"
)

// builder collects the values of a column, or of a part of a nested one. Arrow's own builders take
// longer over a value than ClickHouse does.
type builder struct {
	id       arrow.Type
	count    int
	scale    int // of a decimal, or of a time's fraction
	offsets  column.Vector[int32]
	bytes    column.Vector[byte] // of strings and booleans
	words    column.Vector[uint64]
	halves   column.Vector[uint32]
	decimals column.Vector[decimal128.Num]
	nulls    []int
	children []*builder
	typ      arrow.DataType
}

func newBuilder(t chtype.Type) *builder {
	b := &builder{typ: arrowType(t)}
	switch b.id = b.typ.ID(); {
	case b.id == arrow.DECIMAL128, t.Kind == chtype.DateTime64:
		b.scale = t.Scale
	case b.id == arrow.LIST:
		b.children = []*builder{newBuilder(*t.Elem)}
	case b.id == arrow.MAP:
		b.children = []*builder{newBuilder(*t.Key), newBuilder(*t.Elem)}
	case b.id == arrow.STRUCT:
		for _, f := range t.Fields {
			b.children = append(b.children, newBuilder(f.Type))
		}
	}
	b.offsets.Push(0)
	return b
}

func (b *builder) addNull() {
	b.nulls, b.count = append(b.nulls, b.count), b.count+1
	switch b.id {
	case arrow.STRING, arrow.LIST, arrow.MAP:
		b.offsets.Push(b.offsets.Items[len(b.offsets.Items)-1])
	case arrow.STRUCT:
		for _, field := range b.children {
			field.addNull()
		}
	case arrow.BOOL:
		b.bytes.Push(0)
	case arrow.FLOAT32:
		b.halves.Push(0)
	case arrow.DECIMAL128:
		b.decimals.Push(decimal128.Num{})
	default:
		b.words.Push(0)
	}
}

// take hands over the values, and starts anew.
func (b *builder) take() arrow.ArrayData {
	buffers := []*memory.Buffer{nil}
	if len(b.nulls) > 0 {
		buffers[0] = column.NewBuffer((b.count + 7) / 8)
		memory.Set(buffers[0].Bytes(), 0xff)
		for _, row := range b.nulls {
			bitutil.ClearBit(buffers[0].Bytes(), row)
		}
	}
	var children []arrow.ArrayData
	for _, child := range b.children {
		children = append(children, child.take())
	}
	switch b.id {
	case arrow.STRING:
		buffers = append(buffers, b.offsets.Take(), b.bytes.Take())
	case arrow.MAP:
		children = []arrow.ArrayData{column.Assemble(b.typ.(*arrow.MapType).Elem(), children[0].Len(), 0, children, nil)}
		fallthrough
	case arrow.LIST:
		buffers = append(buffers, b.offsets.Take())
	case arrow.STRUCT:
	case arrow.BOOL:
		for i, flag := range b.bytes.Items {
			bitutil.SetBitTo(b.bytes.Items, i, flag != 0) // bit i lies in a byte that has been read
		}
		buffers = append(buffers, b.bytes.Take())
	case arrow.FLOAT32:
		buffers = append(buffers, b.halves.Take())
	case arrow.DECIMAL128:
		buffers = append(buffers, b.decimals.Take())
	default:
		buffers = append(buffers, b.words.Take())
	}
	data := column.Assemble(b.typ, b.count, len(b.nulls), children, buffers...)
	if b.count, b.nulls = 0, b.nulls[:0]; len(b.offsets.Items) == 0 {
		b.offsets.Push(0)
	}
	return data
}

func (b *builder) takeArray() arrow.Array {
	data := b.take()
	defer data.Release()
	return array.MakeFromData(data)
}
