package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Joiner puts flat columns end to end. Unlike Arrow's Concatenate it needs only one at a time, and
// takes text in both forms.
type Joiner struct {
	of          arrow.DataType
	rows, total int
	validity    *memory.Buffer // nil until there is a NULL
	nulls       int
	values      *memory.Buffer // fixed-width values, or indexes
	entries     Texts
	set         textSet
}

// NewJoiner starts a column of exactly so many rows. One of DictionaryType takes plain text too, and
// repeats no entry. One of plain text starts with room for textBytes.
func NewJoiner(of arrow.DataType, rows, textBytes int) *Joiner {
	j := &Joiner{of: of, total: rows}
	switch of := of.(type) {
	case *arrow.DictionaryType:
		j.values, j.entries = NewBuffer(4*rows), NewTexts(0, 0)
	case arrow.FixedWidthDataType:
		j.values = NewBuffer((rows*of.BitWidth() + 7) / 8)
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
	if a.NullN() > 0 {
		if j.validity == nil {
			j.validity = NewBuffer((j.total + 7) / 8)
			memory.Set(j.validity.Bytes(), 0xff)
		}
		bitutil.CopyBitmap(a.NullBitmapBytes(), data.Offset(), a.Len(), j.validity.Bytes(), j.rows)
		j.nulls += a.NullN()
	}
	switch of := j.of.(type) {
	case *arrow.DictionaryType:
		j.addEntries(TextOf(a))
	case *arrow.BooleanType:
		bitutil.CopyBitmap(data.Buffers()[1].Bytes(), data.Offset(), a.Len(), j.values.Bytes(), j.rows)
	case arrow.FixedWidthDataType:
		width := of.BitWidth() / 8
		copy(j.values.Bytes()[j.rows*width:], Fixed(data, width))
	default:
		j.addPlain(TextOf(a))
	}
	j.rows += a.Len()
}

func (j *Joiner) addEntries(text Text) {
	places := j.set.add(&text, &j.entries)
	indexes := arrow.GetData[int32](j.values.Bytes())[j.rows:]
	if text.Indexes == nil {
		copy(indexes, places)
		return
	}
	indexes = indexes[:len(text.Indexes)]
	for i, entry := range text.Indexes {
		indexes[i] = places[entry]
	}
}

func (j *Joiner) addPlain(text Text) {
	first, last := text.Offsets[0], text.Offsets[text.Entries()]
	shift := int32(len(j.entries.Bytes.Items)) - first
	copy(j.entries.Bytes.Extend(int(last-first)), text.Data[first:last])
	ends := j.entries.Offsets.Extend(text.Entries())
	for i, end := range text.Offsets[1:] {
		ends[i] = end + shift
	}
}

// Finish returns the column. The joiner is useless afterwards.
func (j *Joiner) Finish() arrow.Array {
	j.set.release()
	switch j.of.(type) {
	case *arrow.DictionaryType:
		entries := Assemble(arrow.BinaryTypes.String, j.entries.Count(), 0, nil, nil, j.entries.Offsets.Take(), j.entries.Bytes.Take())
		defer entries.Release()
		data := Assemble(j.of, j.rows, j.nulls, nil, j.validity, j.values)
		data.SetDictionary(entries)
		return wrap(data)
	case arrow.FixedWidthDataType:
		return wrap(Assemble(j.of, j.rows, j.nulls, nil, j.validity, j.values))
	}
	return wrap(Assemble(j.of, j.rows, j.nulls, nil, j.validity, j.entries.Offsets.Take(), j.entries.Bytes.Take()))
}
