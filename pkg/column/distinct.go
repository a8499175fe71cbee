package column

import (
	"bytes"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/zeebo/xxh3"
)

// Distinct returns a text column of at least one row as a dictionary in which no entry repeats:
// the column itself, retained, if it is one already.
func Distinct(a arrow.Array) arrow.Array {
	text := TextOf(a)
	held, first := NewValues[int32](text.Entries())
	if !findFirsts(&text, first) && text.Indexes != nil {
		held.Release()
		a.Retain()
		return a
	}
	indexes, entries := held, a.Data()
	if text.Indexes != nil {
		defer held.Release()
		indexes, entries = gather(first, text.Indexes), entries.Dictionary()
	}
	// The entries' own NULLs, if they are the column's rows, have moved to the indexes.
	values := array.NewData(arrow.BinaryTypes.String, entries.Len(), []*memory.Buffer{nil, entries.Buffers()[1], entries.Buffers()[2]}, nil, 0, entries.Offset())
	defer values.Release()
	repeating := Assemble(DictionaryType, a.Len(), a.NullN(), nil, validityOf(a), indexes)
	defer repeating.Release()
	repeating.SetDictionary(values)
	return wrap(take(repeating, Range(0, a.Len())))
}

// findFirsts sets, for each entry, the first one that equals it, and reports whether any repeats.
func findFirsts(text *Text, first []int32) (repeats bool) {
	held, slots := NewValues[int32](2 << bits.Len(uint(len(first))))
	defer held.Release()
	clear(slots)
	mask := uint64(len(slots) - 1)
	for i := range first {
		entry := text.Entry(i)
		slot := xxh3.Hash(entry) & mask
		for slots[slot] != 0 && !bytes.Equal(text.Entry(int(slots[slot]-1)), entry) {
			slot = (slot + 1) & mask
		}
		if slots[slot] == 0 {
			slots[slot] = int32(i + 1)
		}
		first[i] = slots[slot] - 1
		repeats = repeats || first[i] != int32(i)
	}
	return repeats
}
