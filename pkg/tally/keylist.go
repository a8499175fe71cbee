package tally

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"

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
	fetched byte // keeps the compiler from dropping the loads of fetch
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
	l.reserve(1)
	key := l.arena[start:]
	hash := l.hash(key)
	slot, found := l.find(key, hash)
	if found != nil {
		found.count += count
		l.arena = l.arena[:start]
		return false
	}
	l.push(start, count)
	l.index(slot, hash, limit)
	return true
}

// addAll is add for each entry of another list.
func (l *keyList) addAll(from *keyList, limit int) {
	var hashes [lookAhead]uint64
	for group := range slices.Chunk(from.entries, lookAhead) {
		l.reserve(len(group))
		for i, e := range group {
			hashes[i] = l.hash(from.arena[e.start:e.end])
		}
		if l.indexed > cachedKeys {
			l.fetchHashes(hashes[:len(group)])
		}
		for i, e := range group {
			key := from.arena[e.start:e.end]
			slot, found := l.find(key, hashes[i])
			if found != nil {
				found.count += e.count
				continue
			}
			l.arena = append(l.arena, key...)
			l.push(len(l.arena)-len(key), e.count)
			l.index(slot, hashes[i], limit)
		}
	}
}

func (l *keyList) hash(key []byte) uint64 { return xxh3.HashSeed(key, l.seed) >> 32 }

// find returns the key's entry, or else the free slot where it belongs.
func (l *keyList) find(key []byte, hash uint64) (*uint64, *entry) {
	for at := hash; ; at++ {
		slot := &l.slots[at&uint64(len(l.slots)-1)]
		if *slot == 0 {
			return slot, nil
		}
		if *slot>>32 == hash {
			if e := &l.entries[uint32(*slot)-1]; bytes.Equal(l.arena[e.start:e.end], key) {
				return nil, e
			}
		}
	}
}

// index lets the last entry be found again, unless limit entries can.
func (l *keyList) index(slot *uint64, hash uint64, limit int) {
	if l.indexed < limit {
		*slot = hash<<32 | uint64(len(l.entries))
		l.indexed++
	}
}

// reserve keeps the table at most about half full after n more keys.
func (l *keyList) reserve(n int) {
	for 2*l.indexed >= len(l.slots) || l.indexed+n >= len(l.slots) {
		l.grow()
	}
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
	if 8*l.indexed < len(l.slots) {
		l.slots = l.slots[:min(len(l.slots), max(firstSlots, len(l.slots)/4))]
	}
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
	order := l.sorted(words[:n], words[n:])
	for i, index := range order {
		if i%lookAhead == 0 {
			l.fetch(order[i:], math.MaxUint64)
		}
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

// lookAhead is how many keys have their cache lines fetched together.
const lookAhead = 64

// cachedKeys or fewer stay in the cache by themselves.
const cachedKeys = 4096

// fetchHashes is fetch for the keys that probes for these hashes will probably find.
func (l *keyList) fetchHashes(hashes []uint64) {
	var indexes [lookAhead]uint64
	for i, hash := range hashes {
		indexes[i] = uint64(max(uint32(l.slots[hash&uint64(len(l.slots)-1)]), 1) - 1)
	}
	l.fetch(indexes[:len(hashes)], math.MaxUint64)
}

// fetch brings the next keys into the cache. Their loads do not wait for each other, so the processor
// overlaps the misses. mask picks the entry's index out of a word.
func (l *keyList) fetch(order []uint64, mask uint64) {
	order = order[:min(len(order), lookAhead)]
	var fetched byte
	for _, word := range order {
		fetched += byte(l.entries[word&mask].end)
	}
	for _, word := range order {
		e := &l.entries[word&mask]
		fetched += l.arena[e.start] + l.arena[e.end-1]
	}
	l.fetched = fetched
}

// roomy makes room early in a slice that will become large. Append's own steps are small there, and
// each one touches new memory.
func roomy[T any](s []T) []T {
	if len(s) <= cap(s)*3/4 {
		return s
	}
	return append(make([]T, 0, 2*cap(s)), s...)
}

func resize[T any](buffer *[]T, n int) []T {
	if cap(*buffer) < n {
		*buffer = make([]T, n, n+n/8)
	}
	return (*buffer)[:n]
}
