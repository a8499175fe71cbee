package clickhouse

import (
	"encoding/binary"
	"io"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/column"
)

// Native writes ClickHouse's Native format, which the server reads in a fraction of the time that it
// takes over Arrow. A stream is blocks end to end. Each block names its own types, and the server casts
// them to the table's.
type Native struct {
	to     io.Writer
	buffer column.Vector[byte]
	err    error
}

// stretch is about how many bytes are written at a time: they stay in the processor's cache.
const stretch = 256 << 10

// NewNative starts a stream.
func NewNative(to io.Writer) *Native { return &Native{to: to} }

// Begin starts a block, which must have at least one row.
func (n *Native) Begin(columns, rows int) {
	n.buffer.Reserve(2 * stretch)
	n.number(columns)
	n.number(rows)
}

// Column adds some rows of an array, in the order given. The array is as package conform makes it for
// the ClickHouse type. A dictionary must repeat no entry.
func (n *Native) Column(name string, to chtype.Type, a arrow.Array, rows []int32) {
	n.text([]byte(name))
	// The server looks up every entry, which pays only if it is used often.
	if dictionary, ok := a.(*array.Dictionary); ok && dictionary.Dictionary().Len() <= len(rows)/2 {
		n.text([]byte("LowCardinality(" + wireType(a, to) + ")"))
		n.dictionary(dictionary, rows)
		return
	}
	n.text([]byte(wireType(a, to)))
	n.values(a, rows)
}

func (n *Native) values(a arrow.Array, rows []int32) {
	if a.NullN() > 0 {
		n.flags(rows, a.IsNull)
	}
	switch a := a.(type) {
	case *array.Boolean:
		n.flags(rows, a.Value)
	case *array.String, *array.Binary, *array.Dictionary:
		n.texts(column.TextOf(a), rows)
	case *array.Struct:
		for i := range a.NumField() {
			n.values(a.Field(i), rows)
		}
	case array.ListLike:
		n.lists(a, rows)
	default:
		n.fixed(a, rows)
	}
}

// lists writes arrays, or maps as arrays of pairs: where each ends, and then all the elements.
func (n *Native) lists(a array.ListLike, rows []int32) {
	var elements column.Vector[int32]
	defer elements.Release()
	elements.Reserve(a.ListValues().Len())
	offsets := column.Offsets(a.Data())
	for rows := range slices.Chunk(rows, stretch/8) {
		ends := n.room(8 * len(rows))
		for i, row := range rows {
			first := offsets[row]
			own := elements.Extend(int(offsets[row+1] - first))
			for e := range own {
				own[e] = first + int32(e)
			}
			binary.LittleEndian.PutUint64(ends[8*i:], uint64(len(elements.Items)))
		}
	}
	n.values(a.ListValues(), elements.Items)
}

// End follows a block's last column, and returns the first error in writing.
func (n *Native) End() error {
	n.flush()
	n.buffer.Release()
	return n.err
}

func (n *Native) flush() {
	if n.err == nil {
		_, n.err = n.to.Write(n.buffer.Items)
	}
	n.buffer.Resize(0)
}

// room returns the next size bytes of the stream, for the caller to fill.
func (n *Native) room(size int) []byte {
	if len(n.buffer.Items) >= stretch {
		n.flush()
	}
	return n.buffer.Extend(size)
}

func byteOf(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func (n *Native) number(value int) {
	var encoded [binary.MaxVarintLen64]byte
	size := binary.PutUvarint(encoded[:], uint64(value))
	copy(n.room(size), encoded[:size])
}

func (n *Native) text(value []byte) {
	n.number(len(value))
	copy(n.room(len(value)), value)
}

func (n *Native) flags(rows []int32, isSet func(row int) bool) {
	for rows := range slices.Chunk(rows, stretch) {
		flags := n.room(len(rows))
		for i, row := range rows {
			flags[i] = byteOf(isSet(int(row)))
		}
	}
}

func (n *Native) texts(text column.Text, rows []int32) {
	// A short value is copied by one fixed move, with whatever follows it.
	const short, many = 48, 256
	for len(rows) > 0 {
		out := n.room(many * (1 + short))
		for ; len(rows) > 0 && len(out) > short; rows = rows[1:] {
			value := text.Row(int(rows[0]))
			if len(value) > short || cap(value) < short {
				break
			}
			out[0] = byte(len(value))
			*(*[short]byte)(out[1:]) = [short]byte(value[:short])
			out = out[1+len(value):]
		}
		n.buffer.Items = n.buffer.Items[:len(n.buffer.Items)-len(out)]
		if len(rows) > 0 {
			n.text(text.Row(int(rows[0])))
			rows = rows[1:]
		}
	}
}

func (n *Native) fixed(a arrow.Array, rows []int32) {
	width := column.Width(a.DataType())
	for rows := range slices.Chunk(rows, stretch/width+1) {
		taken, out := column.Take(a, rows), n.room(len(rows)*width)
		copy(out, column.Fixed(taken.Data(), width))
		if taken.NullN() > 0 {
			// Whatever lies under a NULL might overflow in the server's cast.
			for i := range rows {
				if taken.IsNull(i) {
					clear(out[i*width:][:width])
				}
			}
		}
		taken.Release()
	}
}

// dictionary writes a LowCardinality column. If it is Nullable, its entry 0 stands for NULL.
func (n *Native) dictionary(a *array.Dictionary, rows []int32) {
	const version, ownEntries = 1, 1<<9 | 1<<10
	text, first := column.TextOf(a), int32(byteOf(a.NullN() > 0))
	entries, logWidth := text.Entries()+int(first), 2
	if entries <= math.MaxUint8 {
		logWidth = 0
	} else if entries <= math.MaxUint16 {
		logWidth = 1
	}
	word := func(value int) { binary.LittleEndian.PutUint64(n.room(8), uint64(value)) }
	word(version)
	word(ownEntries | logWidth)
	word(entries)
	if first > 0 {
		n.text(nil)
	}
	for i := range text.Entries() {
		n.text(text.Entry(i))
	}
	word(len(rows))
	switch logWidth {
	case 0:
		indexes[uint8](n, a, rows)
	case 1:
		indexes[uint16](n, a, rows)
	default:
		indexes[uint32](n, a, rows)
	}
}

// indexes narrows them first, so that those it then picks from lie in the cache.
func indexes[T uint8 | uint16 | uint32](n *Native, a *array.Dictionary, rows []int32) {
	held := column.Convert[T](column.Values[int32](a.Data()))
	if a.NullN() > 0 {
		narrow := arrow.GetData[T](held.Bytes())
		for i := range narrow {
			if narrow[i]++; a.IsNull(i) {
				narrow[i] = 0
			}
		}
	}
	values := column.New(arrow.GetDataType[T](), a.Len(), held)
	defer values.Release()
	n.fixed(values, rows)
}
