package record

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/hivetail/hivetail/pkg/column"
)

// A column of column.DictionaryType has one of these types in a body.
var (
	smallDictionary = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint8, ValueType: arrow.BinaryTypes.String}
	largeDictionary = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint16, ValueType: arrow.BinaryTypes.String}
)

// Column is a packed column: its Arrow IPC buffers, each compressed on its own. It can be moved
// from one body to another without being read.
type Column struct {
	Field arrow.Field

	values     layout
	dictionary layout                   // of a dictionary column
	held       []interface{ Release() } // the pooled memory that the buffers lie in
}

// layout lists arrays depth first, as an Arrow record batch does.
type layout struct {
	nodes   []node
	buffers []buffer
}

type node struct{ rows, nulls int64 }

type buffer struct {
	plainSize int64 // or uncompressed
	bytes     []byte
}

const uncompressed = -1

// Pack packs a column of at most MaxRows rows. The column keeps what it needs of the array, which
// the caller may release.
func Pack(name string, a arrow.Array) Column { return pack(name, a, 3.0/4) }

// PackLightly is Pack for a record that never leaves the process. It compresses only what shrinks a
// great deal, and so quickly.
func PackLightly(name string, a arrow.Array) Column { return pack(name, a, 1.0/3) }

// pack compresses buffers that shrink to the given share of their size.
func pack(name string, a arrow.Array, share float64) Column {
	if _, ok := a.(*array.Dictionary); ok && a.Len() > 0 {
		a = column.Distinct(a) // ClickHouse refuses a dictionary with a repeated entry
		defer a.Release()
	}
	if isLoose(a.Data()) {
		a = column.Take(a, column.Range(0, a.Len()))
	} else {
		a.Retain()
	}
	// Every field is nullable, so that the schema does not change from one record to the next.
	c := Column{Field: arrow.Field{Name: name, Type: a.DataType(), Nullable: true}}
	c.held = append(c.held, a)
	if d, ok := a.(*array.Dictionary); ok {
		if c.Field.Type = largeDictionary; d.Dictionary().Len() <= math.MaxUint8+1 {
			c.Field.Type = smallDictionary
		}
	}
	c.pack(&c.values, a.Data(), share)
	return c
}

// isLoose reports whether the array's buffers start before its first value, or its children hold
// more than its values.
func isLoose(data arrow.ArrayData) bool {
	if data.Offset() != 0 || data.NullN() < 0 {
		return true
	}
	elements := data.Len()
	switch data.DataType().ID() {
	case arrow.DICTIONARY:
		return data.Dictionary().Len() > data.Len() || isLoose(data.Dictionary())
	case arrow.STRING, arrow.BINARY, arrow.LIST, arrow.MAP:
		offsets := column.Offsets(data)
		if offsets[0] != 0 {
			return true
		}
		elements = int(offsets[data.Len()])
	}
	for _, child := range data.Children() {
		if child.Len() != elements || isLoose(child) {
			return true
		}
	}
	return false
}

func (c *Column) pack(to *layout, data arrow.ArrayData, share float64) {
	to.nodes = append(to.nodes, node{int64(data.Len()), int64(data.NullN())})
	bits := func(index int, wanted bool) {
		var bytes []byte
		if wanted {
			bytes = data.Buffers()[index].Bytes()[:(data.Len()+7)/8]
		}
		to.buffers = append(to.buffers, buffer{uncompressed, bytes})
	}
	bits(0, data.NullN() > 0)

	// LZ4 gains too little on offsets and indexes to pay for its time.
	switch t := data.DataType().(type) {
	case *arrow.BooleanType:
		bits(1, data.Len() > 0)
	case *arrow.DictionaryType:
		narrow := column.Convert[uint16, int32]
		if c.hasSmallIndexes() {
			narrow = column.Convert[uint8, int32]
		}
		held := narrow(column.Values[int32](data))
		c.held = append(c.held, held)
		to.buffers = append(to.buffers, buffer{uncompressed, held.Bytes()})
		c.pack(&c.dictionary, data.Dictionary(), share)
	case *arrow.StringType, *arrow.BinaryType:
		offsets := column.Offsets(data)
		var bytes []byte
		if end := offsets[data.Len()]; end > 0 {
			bytes = data.Buffers()[2].Bytes()[:end]
		}
		to.buffers = append(to.buffers, buffer{uncompressed, arrow.GetBytes(offsets)}, c.compressed(bytes, share))
	case *arrow.ListType, *arrow.MapType:
		to.buffers = append(to.buffers, buffer{uncompressed, arrow.GetBytes(column.Offsets(data))})
	case arrow.FixedWidthDataType:
		to.buffers = append(to.buffers, c.compressed(column.Fixed(data, t.BitWidth()/8), share))
	}
	for _, child := range data.Children() {
		c.pack(to, child, share)
	}
}

// minCompressed is the size below which a frame costs a reader more than it saves.
const minCompressed = 1 << 10

func (c *Column) compressed(plain []byte, share float64) buffer {
	if len(plain) < minCompressed {
		return buffer{uncompressed, plain}
	}
	room := column.NewBuffer(frameBound(len(plain)))
	frame := compress(room.Bytes(), plain, share)
	if frame == nil {
		room.Release()
		return buffer{uncompressed, plain}
	}
	c.held = append(c.held, room)
	return buffer{int64(len(plain)), frame}
}

// Release lets the memory of a column made by Pack be used again. Leaving it out costs only speed.
func (c *Column) Release() {
	for _, h := range c.held {
		h.Release()
	}
	*c = Column{}
}

// Rows is the column's length.
func (c *Column) Rows() int { return int(c.values.nodes[0].rows) }

// PlainBytes is the size of the column's buffers when they are not compressed, and of a list of
// its elements if it is nested.
func (c *Column) PlainBytes() int { return c.values.plainBytes() + c.dictionary.plainBytes() }

// ExpandedBytes is about the size of the column if every row of text has its own bytes, and eight
// more to tell where they end.
func (c *Column) ExpandedBytes() int64 {
	switch {
	case arrow.IsBaseBinary(c.Field.Type.ID()):
		return int64(c.PlainBytes() + 4*c.Rows())
	case !c.IsDictionary():
		return int64(c.PlainBytes())
	}
	// Pack compresses neither of these. Unpack finds out whether they are damaged.
	offsets, indexes := arrow.GetData[int32](c.dictionary.buffers[1].bytes), c.values.buffers[1].bytes
	const short = 32
	if longest := column.Longest(offsets); longest <= short {
		return int64(c.Rows()) * int64(8+longest)
	}
	if c.hasSmallIndexes() {
		return expandedBytes(offsets, indexes)
	}
	return expandedBytes(offsets, arrow.GetData[uint16](indexes))
}

func expandedBytes[T uint8 | uint16](offsets []int32, indexes []T) int64 {
	total := 8 * int64(len(indexes))
	for _, index := range indexes {
		if entry := int(index); entry+1 < len(offsets) {
			total += int64(offsets[entry+1] - offsets[entry])
		}
	}
	return total
}

func (l layout) plainBytes() (total int) {
	for _, b := range l.buffers {
		total += max(int(b.plainSize), len(b.bytes))
	}
	for _, n := range l.nodes[min(1, len(l.nodes)):] {
		total += 4 * int(n.rows)
	}
	return total
}

// IsDictionary reports whether the column is text in the form of a dictionary.
func (c *Column) IsDictionary() bool { return c.Field.Type.ID() == arrow.DICTIONARY }

func (c *Column) hasSmallIndexes() bool { return arrow.TypeEqual(c.Field.Type, smallDictionary) }

// Unpack returns the values, which may share memory with the column. A dictionary comes as
// column.DictionaryType.
func (c *Column) Unpack() (arrow.Array, error) {
	u := unpacker{rest: c.values, dictionary: c.dictionary}
	data := u.next(c.Field.Type)
	defer data.Release()
	if u.err != nil {
		return nil, fmt.Errorf("column %s of a record is damaged: %w", c.Field.Name, u.err)
	}
	return array.MakeFromData(data), nil
}
