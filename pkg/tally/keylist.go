package tally

import (
	"bytes"
	"math/rand/v2"

	"github.com/zeebo/xxh3"
)

// keyList is keys with counts, in no order. A key is first encoded onto the end of arena, and then
// made an entry by push or add.
type keyList struct {
	arena   []byte
	entries []entry
	// slots is a hash table of the entries made by add: the hash's upper half, and the index plus one.
	slots   []uint64
	indexed int
	seed    uint64
}

type entry struct {
	start, end uint32
	count      int64
}

const firstSlots = 16

func (l *keyList) key(i int) []byte { return l.arena[l.entries[i].start:l.entries[i].end] }

// push makes an entry of the key that starts there, even if it has one already.
func (l *keyList) push(start int, count int64) {
	l.entries = append(l.entries, entry{uint32(start), uint32(len(l.arena)), count})
}

// add counts the key that starts there, and reports whether it is new. Once limit keys can be found
// again, further ones are only pushed.
func (l *keyList) add(start int, count int64, limit int) bool {
	if 2*l.indexed >= len(l.slots) {
		l.grow()
	}
	key := l.arena[start:]
	hash, mask := xxh3.HashSeed(key, l.seed)>>32, uint64(len(l.slots)-1)
	at := hash & mask
	for ; l.slots[at] != 0; at = (at + 1) & mask {
		if slot := l.slots[at]; slot>>32 == hash {
			if e := &l.entries[uint32(slot)-1]; bytes.Equal(l.arena[e.start:e.end], key) {
				e.count += count
				l.arena = l.arena[:start]
				return false
			}
		}
	}
	l.push(start, count)
	if l.indexed < limit {
		l.slots[at] = hash<<32 | uint64(len(l.entries))
		l.indexed++
	}
	return true
}

func (l *keyList) grow() {
	old := l.slots
	if len(old) == 0 {
		l.seed = rand.Uint64()
	}
	l.slots = make([]uint64, max(2*len(old), firstSlots))
	mask := uint64(len(l.slots) - 1)
	for _, slot := range old {
		if slot != 0 {
			at := slot >> 32 & mask
			for l.slots[at] != 0 {
				at = (at + 1) & mask
			}
			l.slots[at] = slot
		}
	}
}

// reset takes time in proportion to what the list held, not to the most that it ever held.
func (l *keyList) reset() {
	l.slots = l.slots[:min(len(l.slots), max(firstSlots, len(l.slots)/4))]
	clear(l.slots)
	l.arena, l.entries, l.indexed = l.arena[:0], l.entries[:0], 0
}

// bytes includes what sorting will take.
func (l *keyList) bytes() int64 { return int64(len(l.arena) + 32*len(l.entries) + 8*len(l.slots)) }

func (l *keyList) write(w *pageWriter, scratch *[]uint64) {
	n := len(l.entries)
	words := resize(scratch, 2*n)
	var last []byte
	var count int64
	for _, index := range l.sorted(words[:n], words[n:]) {
		key := l.key(int(index))
		if count > 0 && !bytes.Equal(key, last) {
			w.add(last, count)
			count = 0
		}
		last, count = key, count+l.entries[index].count
	}
	if count > 0 {
		w.add(last, count)
	}
}

func resize[T any](buffer *[]T, n int) []T {
	if cap(*buffer) < n {
		*buffer = make([]T, n, n+n/8)
	}
	return (*buffer)[:n]
}
