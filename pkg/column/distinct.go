package column

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"
)

// Distinct returns a text column of at least one row as a dictionary in which no entry repeats:
// the column itself, retained, if it is one already.
func Distinct(a arrow.Array) arrow.Array {
	if text := TextOf(a); text.Indexes != nil && hashesDiffer(&text) {
		a.Retain()
		return a
	}
	j := NewJoiner(DictionaryType, a.Len(), 0)
	j.Add(a)
	return j.Finish()
}

// hashesDiffer reports whether no two entries have the same hash, which proves that they differ.
func hashesDiffer(text *Text) bool {
	held, slots := NewValues[uint32](4 << bits.Len(uint(text.Entries())))
	defer held.Release()
	clear(slots)
	mask := uint64(len(slots) - 1)
	for i := range text.Entries() {
		hash := xxh3.Hash(text.Entry(i))
		mark, at := uint32(hash>>32)|1, hash&mask
		for ; slots[at] != 0; at = (at + 1) & mask {
			if slots[at] == mark {
				return false
			}
		}
		slots[at] = mark
	}
	return true
}

// textSet finds strings among the entries of a dictionary that is being built.
type textSet struct {
	slots  Vector[textSlot] // open addressing, at most half full
	places Vector[int32]    // the result of add
}

type textSlot struct {
	hash  uint32
	entry int32 // plus one; zero in a free slot
}

// add adds to entries those of text that it lacks, and returns where each of them is.
func (s *textSet) add(text *Text, entries *Texts) []int32 {
	s.reserve(entries.Count() + text.Entries())
	s.places.Resize(text.Entries())
	slots, mask := s.slots.Items, uint32(len(s.slots.Items)-1)
	for i := range s.places.Items {
		entry := text.Entry(i)
		hash := uint32(xxh3.Hash(entry))
		at := hash & mask
		for slots[at].entry != 0 && (slots[at].hash != hash || string(entries.At(int(slots[at].entry-1))) != string(entry)) {
			at = (at + 1) & mask
		}
		if slots[at].entry == 0 {
			entries.Push(entry)
			slots[at] = textSlot{hash, int32(entries.Count())}
		}
		s.places.Items[i] = slots[at].entry - 1
	}
	return s.places.Items
}

func (s *textSet) reserve(entries int) {
	if 2*entries <= len(s.slots.Items) {
		return
	}
	old := s.slots
	defer old.Release()
	s.slots = Vector[textSlot]{}
	s.slots.Resize(2 << bits.Len(uint(entries)))
	slots, mask := s.slots.Items, uint32(len(s.slots.Items)-1)
	clear(slots)
	for _, slot := range old.Items {
		if slot.entry != 0 {
			at := slot.hash & mask
			for slots[at].entry != 0 {
				at = (at + 1) & mask
			}
			slots[at] = slot
		}
	}
}

func (s *textSet) release() {
	s.slots.Release()
	s.places.Release()
}
