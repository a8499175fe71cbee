package record

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/column"
)

// unpacker walks a layout, which Parse has checked to have the shape of its type. After an error it
// goes on, and returns arrays that must not be read.
type unpacker struct {
	rest, dictionary layout
	err              error
}

var errShort = errors.New("a buffer is too short for its rows")

// buffer returns the following buffer, which must have at least size bytes.
func (u *unpacker) buffer(size int) *memory.Buffer {
	b := u.rest.buffers[0]
	u.rest.buffers = u.rest.buffers[1:]
	plain := memory.NewBufferBytes(b.bytes)
	if b.plainSize > 0 {
		plain = column.NewBuffer(int(b.plainSize))
		u.err = errors.Join(u.err, decompress(plain.Bytes(), b.bytes))
	}
	if plain.Len() < size {
		u.err = errShort
	}
	return plain
}

// offsets returns the following buffer, and the last of the offsets in it.
func (u *unpacker) offsets(rows int) (*memory.Buffer, int) {
	b := u.buffer(4 * (rows + 1))
	if u.err != nil {
		return b, 0
	}
	last := int32(0)
	for _, offset := range arrow.GetData[int32](b.Bytes())[:rows+1] {
		if offset < last {
			u.err = errors.New("its offsets run backwards")
		}
		last = offset
	}
	return b, int(last)
}

func (u *unpacker) next(t arrow.DataType) *array.Data {
	rows, nulls := int(u.rest.nodes[0].rows), int(u.rest.nodes[0].nulls)
	u.rest.nodes = u.rest.nodes[1:]
	buffers := []*memory.Buffer{u.buffer(min(nulls, 1) * (rows + 7) / 8)}
	if nulls == 0 {
		buffers[0] = nil
	}
	elements := rows
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return u.nextDictionary(t, rows, nulls, buffers[0])
	case *arrow.StringType, *arrow.BinaryType:
		offsets, size := u.offsets(rows)
		buffers = append(buffers, offsets, u.buffer(size))
	case *arrow.ListType, *arrow.MapType:
		var offsets *memory.Buffer
		offsets, elements = u.offsets(rows)
		buffers = append(buffers, offsets)
	case arrow.FixedWidthDataType:
		buffers = append(buffers, u.buffer((rows*t.BitWidth()+7)/8))
	}
	var children []arrow.ArrayData
	if nested, ok := t.(arrow.NestedType); ok {
		for _, field := range nested.Fields() {
			child := u.next(field.Type)
			if child.Len() < elements {
				u.err = errShort
			}
			children = append(children, child)
		}
	}
	return column.Assemble(t, rows, nulls, children, buffers...)
}

func (u *unpacker) nextDictionary(t *arrow.DictionaryType, rows, nulls int, validity *memory.Buffer) *array.Data {
	widen, width := widened[uint16], 2
	if arrow.TypeEqual(t, smallDictionary) {
		widen, width = widened[uint8], 1
	}
	narrow := u.buffer(width * rows)
	defer narrow.Release()
	u.rest = u.dictionary
	entries := u.next(arrow.BinaryTypes.String)
	defer entries.Release()
	indexes, highest := widen(narrow.Bytes()[:min(width*rows, narrow.Len())])
	if rows > 0 && highest >= entries.Len() {
		u.err = errors.Join(u.err, errors.New("an index lies outside its dictionary"))
	}
	data := column.Assemble(column.DictionaryType, rows, nulls, nil, validity, indexes)
	data.SetDictionary(entries)
	return data
}

func widened[T uint8 | uint16](bytes []byte) (indexes *memory.Buffer, highest int) {
	narrow := arrow.GetData[T](bytes)
	indexes, wide := column.NewValues[int32](len(narrow))
	for i, entry := range narrow {
		wide[i], highest = int32(entry), max(highest, int(entry))
	}
	return indexes, highest
}
