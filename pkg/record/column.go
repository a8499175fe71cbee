package record

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/hivetail/hivetail/pkg/column"
)

// packedDictionary is the type that a column of column.DictionaryType has in a body.
var packedDictionary = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint16, ValueType: arrow.BinaryTypes.String}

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
func Pack(name string, a arrow.Array) Column {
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
	if _, ok := a.(*array.Dictionary); ok {
		c.Field.Type = packedDictionary
	}
	c.pack(&c.values, a.Data())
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

func (c *Column) pack(to *layout, data arrow.ArrayData) {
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
		held, narrow := column.NewValues[uint16](data.Len())
		for i, entry := range column.Values[int32](data) {
			narrow[i] = uint16(entry)
		}
		c.held = append(c.held, held)
		to.buffers = append(to.buffers, buffer{uncompressed, held.Bytes()})
		c.pack(&c.dictionary, data.Dictionary())
	case *arrow.StringType, *arrow.BinaryType:
		offsets := column.Offsets(data)
		var bytes []byte
		if end := offsets[data.Len()]; end > 0 {
			bytes = data.Buffers()[2].Bytes()[:end]
		}
		to.buffers = append(to.buffers, buffer{uncompressed, arrow.GetBytes(offsets)}, c.compressed(bytes))
	case *arrow.ListType, *arrow.MapType:
		to.buffers = append(to.buffers, buffer{uncompressed, arrow.GetBytes(column.Offsets(data))})
	case arrow.FixedWidthDataType:
		to.buffers = append(to.buffers, c.compressed(column.Fixed(data, t.BitWidth()/8)))
	}
	for _, child := range data.Children() {
		c.pack(to, child)
	}
}

// minCompressed is the size below which a frame costs a reader more than it saves.
const minCompressed = 1 << 10

func (c *Column) compressed(plain []byte) buffer {
	if len(plain) < minCompressed {
		return buffer{uncompressed, plain}
	}
	room := column.NewBuffer(frameBound(len(plain)))
	frame := compress(room.Bytes(), plain)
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

// IsDictionary reports whether the column is text in the form of a dictionary.
func (c *Column) IsDictionary() bool { return c.Field.Type.ID() == arrow.DICTIONARY }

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

// AsPlain returns a dictionary column as one of strings, to be released by the caller.
func (c *Column) AsPlain() (Column, error) { return c.convert(column.Plain) }

// AsDictionary returns a column of strings as a dictionary, to be released by the caller.
func (c *Column) AsDictionary() (Column, error) { return c.convert(column.Distinct) }

func (c *Column) convert(change func(arrow.Array) arrow.Array) (Column, error) {
	values, err := c.Unpack()
	if err != nil {
		return Column{}, err
	}
	defer values.Release()
	changed := change(values)
	defer changed.Release()
	return Pack(c.Field.Name, changed), nil
}
