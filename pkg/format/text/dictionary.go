package text

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/zeebo/xxh3"

	"github.com/hivetail/hivetail/pkg/column"
)

const (
	minDictionaryRows = 64
	// chunksBetweenTries is how many chunks of a column stay plain after one proved not to repeat.
	chunksBetweenTries = 32
	// slotsPerKey keeps the table so empty that the first slot tried is nearly always the right one.
	slotsPerKey = 8
)

// dictionaryBuilder builds a column of text as a dictionary, for as long as its values repeat.
type dictionaryBuilder struct {
	validity
	plan    *plan
	total   int // rows in the batch
	indexes column.Vector[int32]
	entries texts
	keys    column.Vector[key]   // the first matches no field
	slots   column.Vector[int32] // indexes in keys; open addressing
	missed  column.Vector[int32]
	shift   uint // turns a hash into a slot

	plain *stringBuilder // takes over when the values do not repeat
}

func newDictionaryBuilder(p *plan, rows int) *dictionaryBuilder {
	expected := min(int(p.lastEntries.Load()), rows)
	b := &dictionaryBuilder{plan: p, total: rows, entries: newTexts(expected, 16*expected)}
	b.indexes.Reserve(rows)
	b.keys.Reserve(expected + 2)
	b.keys.Push(key{length: -2})
	b.rehash(expected + expected/8)
	return b
}

func (b *dictionaryBuilder) rehash(keys int) {
	size := bits.Len(uint(max(keys, 16) * slotsPerKey))
	b.shift = uint(64 - size)
	b.slots.Resize(1 << size)
	clear(b.slots.Items)
	for i, k := range b.keys.Items[1:] {
		slot := int(k.hash() >> b.shift)
		for b.slots.Items[slot] != 0 {
			slot = (slot + 1) & (len(b.slots.Items) - 1)
		}
		b.slots.Items[slot] = int32(i + 1)
	}
}

func (b *dictionaryBuilder) add(f fields) error {
	if b.plain != nil {
		return b.plain.add(f)
	}
	first := len(b.indexes.Items)
	out := b.indexes.Extend(f.count)
	b.missed.Resize(f.count)
	missed := probe(&f, b.slots.Items, b.keys.Items, b.shift, out, b.missed.Items)
	for _, i := range b.missed.Items[:missed] {
		start, length := f.at(int(i))
		entry := b.lookUp(f.data, start, length)
		if out[i] = max(entry, 0); entry < 0 {
			b.setNull(first + int(i))
		}
	}
	// Among n rows drawn from d values about n*n/2d repeat, so this gives up as soon as there seem
	// to be more values than the batch has rows, and at the latest when half the rows are new.
	rows := first + f.count - b.nulls
	if repeats := rows - b.entries.Count(); 2*b.total*repeats < rows*rows && rows*rows >= 8*b.total {
		b.giveUp()
	}
	return nil
}

// lookUp returns a field's entry, which it adds if it is new, or -1 for NULL.
func (b *dictionaryBuilder) lookUp(data []byte, start, length int) int32 {
	if length < 0 {
		return -1
	}
	text := data[start : start+length]
	k := key{length: int32(length)}
	if length <= shortKey {
		k = shortKeyOf(data, start, length)
	} else {
		k.low = xxh3.Hash(text)
	}
	slots := b.slots.Items
	slot := int(k.hash() >> (b.shift & 63))
	for ; slots[slot] != 0; slot = (slot + 1) & (len(slots) - 1) {
		found := &b.keys.Items[slots[slot]]
		if found.low == k.low && found.high == k.high && found.length == k.length &&
			(length <= shortKey || string(b.entries.At(int(found.entry))) == string(text)) {
			return found.entry
		}
	}
	if !b.plan.null.matches(data, start, length) {
		k.entry = int32(b.entries.Count())
		b.entries.Push(text)
	} else if k.entry = -1; length > shortKey {
		return -1 // it has no entry to compare with
	}
	slots[slot] = int32(len(b.keys.Items))
	b.keys.Push(k)
	if len(b.keys.Items)*slotsPerKey > len(slots) {
		b.rehash(2 * len(b.keys.Items))
	}
	return k.entry
}

func (b *dictionaryBuilder) giveUp() {
	b.plan.plainChunks.Store(chunksBetweenTries)
	b.plain = newStringBuilder(b.plan, b.total)
	for row, entry := range b.indexes.Items {
		if b.isNull(row) {
			b.plain.Push(nil)
		} else {
			b.plain.Push(b.entries.At(int(entry)))
		}
	}
	b.plain.validity = b.validity
	b.indexes.Release()
	b.entries.Release()
}

func (b *dictionaryBuilder) finish() (arrow.ArrayData, int64) {
	b.keys.Release()
	b.slots.Release()
	b.missed.Release()
	if b.plain != nil {
		return b.plain.finish()
	}
	if b.entries.Count() == 0 {
		b.entries.Push(nil)
	}
	b.plan.lastEntries.Store(int32(b.entries.Count()))
	b.entries.settle(b.plan)
	count := b.entries.Count()
	entries := new(validity).assemble(arrow.BinaryTypes.String, count, nil, b.entries.Offsets.Take(), b.entries.Bytes.Take())
	defer entries.Release()
	indexes := b.assemble(arrow.PrimitiveTypes.Int32, b.total, nil, b.indexes.Take())
	defer indexes.Release()
	return array.NewDataWithDictionary(column.DictionaryType, b.total, indexes.Buffers(), b.nulls, 0, entries), 0
}
