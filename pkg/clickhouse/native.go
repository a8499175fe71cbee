package clickhouse

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/column"
)

// Block is rows in ClickHouse's Native format, which the server reads in a fraction of the time that
// it takes over Arrow. A stream is blocks end to end. Each block names its own types, and the server
// casts them to the table's.
type Block []byte

// NativeTakes reports whether Block.Column can carry an Arrow type into a ClickHouse type.
func NativeTakes(from arrow.DataType, to chtype.Type) bool {
	switch id := from.ID(); {
	case id == arrow.BOOL || arrow.IsInteger(id):
		return to.Kind == chtype.Int || to.Kind == chtype.UInt || to.Kind == chtype.Bool
	case id == arrow.FLOAT32 || id == arrow.FLOAT64:
		return to.Kind == chtype.Float
	case id == arrow.DECIMAL128:
		return to.Kind == chtype.Decimal
	case id == arrow.DATE32:
		return to.Kind == chtype.Date || to.Kind == chtype.Date32
	case id == arrow.TIMESTAMP:
		return to.Kind == chtype.DateTime || to.Kind == chtype.DateTime64
	case id == arrow.STRING || id == arrow.BINARY || id == arrow.DICTIONARY:
		return to.Kind == chtype.String
	}
	return false
}

// Begin starts a block, which must have at least one row.
func (b Block) Begin(columns, rows int) Block {
	return binary.AppendUvarint(binary.AppendUvarint(b, uint64(columns)), uint64(rows))
}

// Column adds some rows of an array whose type NativeTakes, in the order given.
func (b Block) Column(name string, a arrow.Array, rows []int32) Block {
	wire := wireType(a.DataType())
	if a.NullN() > 0 {
		wire = "Nullable(" + wire + ")"
	}
	b = b.text([]byte(name))
	if dictionary, ok := a.(*array.Dictionary); ok {
		return b.text([]byte("LowCardinality("+wire+")")).dictionary(dictionary, rows)
	}
	b = b.text([]byte(wire))
	if a.NullN() > 0 {
		for _, row := range rows {
			b = append(b, byteOf(a.IsNull(int(row))))
		}
	}
	switch a := a.(type) {
	case *array.Boolean:
		for _, row := range rows {
			b = append(b, byteOf(a.Value(int(row))))
		}
		return b
	case *array.String, *array.Binary:
		text := column.TextOf(a)
		for _, row := range rows {
			b = b.text(text.Entry(int(row)))
		}
		return b
	}
	return b.fixed(a, rows)
}

func wireType(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.BooleanType:
		return "UInt8"
	case *arrow.Decimal128Type:
		return fmt.Sprintf("Decimal(38, %d)", t.Scale)
	case *arrow.Date32Type:
		return "Date32"
	case *arrow.TimestampType:
		return fmt.Sprintf("DateTime64(%d, 'UTC')", 3*int(t.Unit))
	}
	switch id := t.ID(); {
	case arrow.IsSignedInteger(id):
		return fmt.Sprint("Int", 8*widthOf(t))
	case arrow.IsUnsignedInteger(id):
		return fmt.Sprint("UInt", 8*widthOf(t))
	case arrow.IsFloating(id):
		return fmt.Sprint("Float", 8*widthOf(t))
	}
	return "String"
}

func widthOf(t arrow.DataType) int { return t.Layout().Buffers[1].ByteWidth }

func byteOf(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func (b Block) text(value []byte) Block {
	return append(binary.AppendUvarint(b, uint64(len(value))), value...)
}

func (b Block) fixed(a arrow.Array, rows []int32) Block {
	width, start := widthOf(a.DataType()), len(b)
	taken := column.Take(a, rows)
	defer taken.Release()
	b = append(b, column.Fixed(taken.Data(), width)...)
	if a.NullN() > 0 {
		// Whatever lies under a NULL might overflow in the server's cast.
		for i, row := range rows {
			if a.IsNull(int(row)) {
				clear(b[start+i*width:][:width])
			}
		}
	}
	return b
}

// dictionary writes a LowCardinality column. If it is Nullable, its entry 0 stands for NULL.
func (b Block) dictionary(a *array.Dictionary, rows []int32) Block {
	const version, ownEntries = 1, 1<<9 | 1<<10
	text, first := column.TextOf(a), int32(byteOf(a.NullN() > 0))
	entries, logWidth := text.Entries()+int(first), 2
	if entries <= math.MaxUint8 {
		logWidth = 0
	} else if entries <= math.MaxUint16 {
		logWidth = 1
	}
	order := binary.LittleEndian
	b = order.AppendUint64(order.AppendUint64(order.AppendUint64(b, version), uint64(ownEntries|logWidth)), uint64(entries))
	if first > 0 {
		b = b.text(nil)
	}
	for i := range text.Entries() {
		b = b.text(text.Entry(i))
	}
	b = order.AppendUint64(b, uint64(len(rows)))

	// Each index is written four bytes wide, over the spare bytes of the one before.
	start, size := len(b), len(rows)<<logWidth
	b = slices.Grow(b, size+4)[:start+size+4]
	indexes := b[start:]
	for i, row := range rows {
		index := text.Indexes[row] + first
		if first > 0 && a.IsNull(int(row)) {
			index = 0
		}
		order.PutUint32(indexes[i<<logWidth:], uint32(index))
	}
	return b[:start+size]
}
