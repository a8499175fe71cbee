package column

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Take copies the given rows into a new array with no offset. A dictionary keeps only the entries
// that those rows use. Arrow's own kernel does not do that, takes no maps and cannot use the pool.
func Take(a arrow.Array, rows []int32) arrow.Array { return wrap(take(a.Data(), rows)) }

// Reorder is Take, except that a dictionary keeps its entries as they are.
func Reorder(a arrow.Array, rows []int32) arrow.Array {
	d, ok := a.(*array.Dictionary)
	if !ok {
		return Take(a, rows)
	}
	indexes := take(d.Indices().Data(), rows)
	defer indexes.Release()
	return wrap(array.NewDataWithDictionary(DictionaryType, len(rows), indexes.Buffers(), indexes.NullN(), 0, d.Dictionary().Data().(*array.Data)))
}

// Plain returns a column of DictionaryType as one of strings, and any other as it is, retained.
func Plain(a arrow.Array) arrow.Array {
	d, ok := a.(*array.Dictionary)
	if !ok {
		a.Retain()
		return a
	}
	offsets, bytes := takeText(d.Dictionary().Data(), Values[int32](a.Data()))
	return wrap(Assemble(arrow.BinaryTypes.String, a.Len(), a.NullN(), nil, validityOf(a), offsets, bytes))
}

// validityOf copies a column's validity bitmap, without its offset. It is nil if there are no NULLs.
func validityOf(a arrow.Array) *memory.Buffer {
	if a.NullN() == 0 {
		return nil
	}
	validity := NewBuffer((a.Len() + 7) / 8)
	bitutil.CopyBitmap(a.NullBitmapBytes(), a.Data().Offset(), a.Len(), validity.Bytes(), 0)
	return validity
}

// New makes an array of a flat type with no NULLs, and takes over the buffers.
func New(t arrow.DataType, rows int, buffers ...*memory.Buffer) arrow.Array {
	return wrap(Assemble(t, rows, 0, nil, append([]*memory.Buffer{nil}, buffers...)...))
}

// NewValues returns a buffer for n values that are not zeroed, and a view of them.
func NewValues[T arrow.FixedWidthType](n int) (*memory.Buffer, []T) {
	var zero [1]T
	b := NewBuffer(n * len(arrow.GetBytes(zero[:])))
	return b, arrow.GetData[T](b.Bytes())[:n]
}

// Convert copies integers into a buffer of another width.
func Convert[To, From arrow.IntType | arrow.UintType](values []From) *memory.Buffer {
	converted, to := NewValues[To](len(values))
	for i, value := range values {
		to[i] = To(value)
	}
	return converted
}

// Range lists the rows from first up to end.
func Range(first, end int) []int32 {
	rows := make([]int32, end-first)
	for i := range rows {
		rows[i] = int32(first + i)
	}
	return rows
}

func wrap(data arrow.ArrayData) arrow.Array {
	defer data.Release()
	return array.MakeFromData(data)
}

// Assemble makes the data of an array with no offset, and takes over the buffers and children.
func Assemble(t arrow.DataType, rows, nulls int, children []arrow.ArrayData, buffers ...*memory.Buffer) *array.Data {
	data := array.NewData(t, rows, buffers, children, nulls, 0)
	for _, b := range buffers {
		if b != nil {
			b.Release()
		}
	}
	for _, c := range children {
		c.Release()
	}
	return data
}

func take(data arrow.ArrayData, rows []int32) arrow.ArrayData {
	var validity *memory.Buffer
	nulls := 0
	if data.NullN() != 0 && data.Buffers()[0] != nil && len(rows) > 0 {
		validity = takeBits(data.Buffers()[0], data.Offset(), rows)
		nulls = len(rows) - bitutil.CountSetBits(validity.Bytes(), 0, len(rows))
	}
	switch t := data.DataType().(type) {
	case *arrow.BooleanType:
		return Assemble(t, len(rows), nulls, nil, validity, takeBits(data.Buffers()[1], data.Offset(), rows))
	case *arrow.StringType, *arrow.BinaryType:
		offsets, bytes := takeText(data, rows)
		return Assemble(t, len(rows), nulls, nil, validity, offsets, bytes)
	case *arrow.DictionaryType:
		indexes, used := takeIndexes(data, rows)
		entries := take(data.Dictionary(), used)
		defer entries.Release()
		taken := Assemble(t, len(rows), nulls, nil, validity, indexes)
		taken.SetDictionary(entries)
		return taken
	case *arrow.ListType, *arrow.MapType:
		offsets, elements := takeRanges(data, rows)
		return Assemble(t, len(rows), nulls, []arrow.ArrayData{take(data.Children()[0], elements)}, validity, offsets)
	case *arrow.StructType:
		shifted := make([]int32, len(rows))
		for i, row := range rows {
			shifted[i] = row + int32(data.Offset())
		}
		children := make([]arrow.ArrayData, t.NumFields())
		for i, child := range data.Children() {
			children[i] = take(child, shifted)
		}
		return Assemble(t, len(rows), nulls, children, validity)
	case arrow.FixedWidthDataType:
		return Assemble(t, len(rows), nulls, nil, validity, takeFixed(data, t.BitWidth()/8, rows))
	default:
		panic(fmt.Sprintf("no column has type %s", t))
	}
}

func takeBits(bits *memory.Buffer, offset int, rows []int32) *memory.Buffer {
	taken := NewBuffer((len(rows) + 7) / 8)
	to := taken.Bytes()
	clear(to)
	for i, row := range rows {
		from := offset + int(row)
		to[i>>3] |= bits.Bytes()[from>>3] >> (from & 7) & 1 << (i & 7)
	}
	return taken
}

func takeFixed(data arrow.ArrayData, width int, rows []int32) *memory.Buffer {
	switch width {
	case 1:
		return gather(Values[uint8](data), rows)
	case 2:
		return gather(Values[uint16](data), rows)
	case 4:
		return gather(Values[uint32](data), rows)
	case 8:
		return gather(Values[uint64](data), rows)
	case 16:
		return gather(Values[arrow.MonthDayNanoInterval](data), rows)
	}
	taken := NewBuffer(width * len(rows))
	for i, row := range rows {
		copy(taken.Bytes()[i*width:][:width], data.Buffers()[1].Bytes()[(data.Offset()+int(row))*width:])
	}
	return taken
}

func gather[T arrow.FixedWidthType](values []T, rows []int32) *memory.Buffer {
	taken, to := NewValues[T](len(rows))
	for i, row := range rows {
		to[i] = values[row]
	}
	return taken
}

func takeOffsets(from []int32, rows []int32) (*memory.Buffer, []int32) {
	offsets, to := NewValues[int32](len(rows) + 1)
	end := int32(0)
	to[0] = 0
	for i, row := range rows {
		end += from[row+1] - from[row]
		to[i+1] = end
	}
	return offsets, to
}

func takeText(data arrow.ArrayData, rows []int32) (offsets, bytes *memory.Buffer) {
	from := Offsets(data)
	offsets, to := takeOffsets(from, rows)
	bytes = NewBuffer(int(to[len(rows)]))
	if bytes.Len() == 0 {
		return offsets, bytes
	}
	source, target := data.Buffers()[2].Bytes(), bytes.Bytes()
	for i := 0; i < len(rows); {
		// Neighbouring rows, the rule when a few are cut out, go in one copy.
		first := i
		for i++; i < len(rows) && rows[i] == rows[i-1]+1; {
			i++
		}
		copy(target[to[first]:to[i]], source[from[rows[first]]:])
	}
	return offsets, bytes
}

func takeRanges(data arrow.ArrayData, rows []int32) (offsets *memory.Buffer, elements []int32) {
	from := Offsets(data)
	offsets, to := takeOffsets(from, rows)
	elements = make([]int32, 0, to[len(rows)])
	for _, row := range rows {
		for e := from[row]; e < from[row+1]; e++ {
			elements = append(elements, e)
		}
	}
	return offsets, elements
}

// takeIndexes renumbers the rows' dictionary entries in order of first use.
func takeIndexes(data arrow.ArrayData, rows []int32) (indexes *memory.Buffer, used []int32) {
	scratch, renumbered := NewValues[int32](data.Dictionary().Len())
	defer scratch.Release()
	clear(renumbered)
	from := Values[int32](data)
	indexes, to := NewValues[int32](len(rows))
	for i, row := range rows {
		entry := from[row]
		if renumbered[entry] == 0 {
			used = append(used, entry)
			renumbered[entry] = int32(len(used))
		}
		to[i] = renumbered[entry] - 1
	}
	return indexes, used
}
