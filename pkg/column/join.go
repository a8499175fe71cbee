package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Joiner puts columns end to end. Unlike Arrow's Concatenate it needs only one at a time, and takes
// text in both forms.
type Joiner struct {
	of          arrow.DataType
	rows, nulls int
	validity    Vector[byte] // empty until there is a NULL
	values      Vector[byte] // fixed-width values, or indexes
	entries     Texts        // of a list, only the offsets
	set         textSet
	children    []*Joiner
}

// NewJoiner starts a column with room for so many rows and, if it is plain text, bytes. One of
// DictionaryType takes plain text too, and repeats no entry.
func NewJoiner(of arrow.DataType, rows, textBytes int) *Joiner {
	j := &Joiner{of: of}
	switch of := of.(type) {
	case *arrow.DictionaryType:
		j.values.Reserve(4 * rows)
		j.entries = NewTexts(0, 0)
	case arrow.FixedWidthDataType:
		j.values.Reserve((rows*of.BitWidth() + 7) / 8)
	case arrow.NestedType:
		if of.ID() != arrow.STRUCT {
			j.entries = NewTexts(rows, 0)
		}
		for _, field := range of.Fields() {
			j.children = append(j.children, NewJoiner(field.Type, rows, 0))
		}
	default:
		j.entries = NewTexts(rows, textBytes)
	}
	return j
}

// Add adds a column's rows.
func (j *Joiner) Add(a arrow.Array) {
	if a.Len() == 0 {
		return
	}
	data := a.Data()
	if j.nulls += a.NullN(); j.nulls > 0 {
		if validity := cover(&j.validity, j.rows+a.Len()); a.NullN() > 0 {
			bitutil.CopyBitmap(a.NullBitmapBytes(), data.Offset(), a.Len(), validity, j.rows)
		}
	}
	switch of := j.of.(type) {
	case *arrow.DictionaryType:
		j.addEntries(TextOf(a), a.Len())
	case *arrow.BooleanType:
		bitutil.CopyBitmap(data.Buffers()[1].Bytes(), data.Offset(), a.Len(), cover(&j.values, j.rows+a.Len()), j.rows)
	case arrow.FixedWidthDataType:
		copy(j.values.Extend(a.Len()*of.Bytes()), Fixed(data, of.Bytes()))
	case *arrow.StructType:
		for i, child := range j.children {
			child.Add(a.(*array.Struct).Field(i))
		}
	case arrow.NestedType:
		first, end := j.addOffsets(Offsets(data))
		elements := array.NewSlice(a.(array.ListLike).ListValues(), int64(first), int64(end))
		defer elements.Release()
		j.children[0].Add(elements)
	default:
		first, end := j.addOffsets(Offsets(data))
		copy(j.entries.Bytes.Extend(int(end-first)), TextOf(a).Data[first:end])
	}
	j.rows += a.Len()
}

// cover lengthens a bitmap with set bits.
func cover(bitmap *Vector[byte], rows int) []byte {
	memory.Set(bitmap.Extend((rows+7)/8-len(bitmap.Items)), 0xff)
	return bitmap.Items
}

func (j *Joiner) addEntries(text Text, rows int) {
	places := j.set.add(&text, &j.entries)
	indexes := arrow.GetData[int32](j.values.Extend(4 * rows))
	if text.Indexes == nil {
		copy(indexes, places)
		return
	}
	indexes = indexes[:len(text.Indexes)]
	for i, entry := range text.Indexes {
		indexes[i] = places[entry]
	}
}

// addOffsets returns the bytes or elements that the offsets span.
func (j *Joiner) addOffsets(offsets []int32) (first, end int32) {
	shift := j.entries.Offsets.Items[j.rows] - offsets[0]
	ends := j.entries.Offsets.Extend(len(offsets) - 1)
	for i, end := range offsets[1:] {
		ends[i] = end + shift
	}
	return offsets[0], offsets[len(offsets)-1]
}

// Finish returns the column. The joiner is useless afterwards.
func (j *Joiner) Finish() arrow.Array { return wrap(j.finish()) }

func (j *Joiner) finish() *array.Data {
	defer j.set.release()
	defer j.entries.Release()
	buffers := []*memory.Buffer{nil}
	if j.nulls > 0 {
		buffers[0] = j.validity.Take()
	}
	var children []arrow.ArrayData
	for _, child := range j.children {
		children = append(children, child.finish())
	}
	switch j.of.(type) {
	case *arrow.DictionaryType:
		entries := Assemble(arrow.BinaryTypes.String, j.entries.Count(), 0, nil, nil, j.entries.Offsets.Take(), j.entries.Bytes.Take())
		defer entries.Release()
		data := Assemble(j.of, j.rows, j.nulls, nil, buffers[0], j.values.Take())
		data.SetDictionary(entries)
		return data
	case arrow.FixedWidthDataType:
		buffers = append(buffers, j.values.Take())
	case *arrow.StructType:
	case arrow.NestedType:
		buffers = append(buffers, j.entries.Offsets.Take())
	default:
		buffers = append(buffers, j.entries.Offsets.Take(), j.entries.Bytes.Take())
	}
	return Assemble(j.of, j.rows, j.nulls, children, buffers...)
}
