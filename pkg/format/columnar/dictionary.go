package columnar

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/column"
)

// Dictionary is the distinct strings of a column in one group. Chunks may refer to its memory, so
// that is never pooled.
type Dictionary struct {
	data    []byte
	offsets []int32
	Longest int // entry, in bytes
}

// NewDictionary makes a dictionary whose entry i is data[offsets[i]:offsets[i+1]].
func NewDictionary(data []byte, offsets []int32) *Dictionary {
	d := &Dictionary{data: data, offsets: offsets}
	for i := range d.Len() {
		d.Longest = max(d.Longest, d.EntryLen(i))
	}
	return d
}

// Len is the number of entries.
func (d *Dictionary) Len() int { return len(d.offsets) - 1 }

// EntryLen is the length of entry i.
func (d *Dictionary) EntryLen(i int) int { return int(d.offsets[i+1] - d.offsets[i]) }

// Entry returns entry i.
func (d *Dictionary) Entry(i int32) []byte { return d.data[d.offsets[i]:d.offsets[i+1]] }

// BadIndex reports an index outside a dictionary.
func BadIndex() error { return Damagedf("a value refers to an entry that its dictionary lacks") }

// Check refuses indexes that lie outside the dictionary.
func (d *Dictionary) Check(indexes []int32) error {
	last, outside := int32(d.Len()-1), int32(0)
	for ; len(indexes) >= 4; indexes = indexes[4:] {
		a, b, c, d := indexes[0], indexes[1], indexes[2], indexes[3]
		outside |= a | b | c | d | (last - a) | (last - b) | (last - c) | (last - d)
	}
	for _, i := range indexes {
		outside |= i | (last - i)
	}
	if outside < 0 {
		return BadIndex()
	}
	return nil
}

// Array makes a column of type t from the checked indexes at the start of v, one for each dense
// value of m. It takes over v. If shareable, the result is of column.DictionaryType when the
// dictionary is small beside the column.
func (d *Dictionary) Array(t arrow.DataType, m Mask, v Values[int32], shareable bool) (arrow.Array, error) {
	if shareable && m.Valid > 0 && 2*d.Len() <= m.Valid {
		buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(d.offsets)), memory.NewBufferBytes(d.data)}
		entries := array.NewStringData(array.NewData(t, d.Len(), buffers, nil, 0, 0))
		indexes := v.Dense(column.DictionaryType.IndexType, m)
		defer indexes.Release()
		return array.NewDictionaryArray(column.DictionaryType, indexes, entries), nil
	}
	defer v.buffer.Release()
	indexes := v.Slots[:m.Valid]
	offsets, size := NewOffsets(m), 0
	for row, i := range indexes {
		size += d.EntryLen(int(i))
		offsets.Ends[row] = int32(size)
	}
	if size > MaxRowBytes {
		return nil, TooLarge("a row", MaxRowBytes)
	}
	data := column.NewBuffer(size + widestCopy)
	if cap(d.data)-len(d.data) < widestCopy {
		d.data = append(make([]byte, 0, len(d.data)+widestCopy), d.data...)
	}
	switch out := data.Bytes(); {
	case d.Longest <= 16:
		gather[[16]byte](out, offsets.Ends, d, indexes)
	case d.Longest <= 32:
		gather[[32]byte](out, offsets.Ends, d, indexes)
	case d.Longest <= 64:
		gather[[64]byte](out, offsets.Ends, d, indexes)
	default:
		gather[[widestCopy]byte](out, offsets.Ends, d, indexes)
	}
	data.ResizeNoShrink(size)
	return offsets.Text(t, data), nil
}

const widestCopy = 128

// gather copies entries so that each ends where ends says. It copies a whole Piece for each that is
// no longer, which leaves no branch to mispredict; out and the dictionary have room for that.
func gather[Piece [16]byte | [32]byte | [64]byte | [widestCopy]byte](out []byte, ends []int32, d *Dictionary, indexes []int32) {
	size := int(unsafe.Sizeof(*new(Piece)))
	data, starts, at := d.data[:cap(d.data)], d.offsets, 0
	for row, end := range ends[:len(indexes)] {
		start := int(starts[indexes[row]])
		if int(end)-at <= size {
			piece := *(*Piece)(unsafe.Pointer(&data[start : start+size][0]))
			*(*Piece)(unsafe.Pointer(&out[at : at+size][0])) = piece
		} else {
			copy(out[at:end], data[start:])
		}
		at = int(end)
	}
}

// Slack is the spare room with which CopyShort is fastest.
const Slack = 32

// CopyShort copies n bytes, and may copy more where both slices have them. For short strings that
// saves a call and a mispredicted branch.
func CopyShort(dst, src []byte, n int) {
	if n <= Slack && len(src) >= Slack && len(dst) >= Slack {
		*(*[16]byte)(dst) = [16]byte(src)
		*(*[16]byte)(dst[16:]) = [16]byte(src[16:])
	} else {
		copy(dst, src[:n])
	}
}
