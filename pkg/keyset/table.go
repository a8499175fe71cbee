package keyset

import (
	"math/bits"

	"github.com/hivetail/hivetail/pkg/fingerprint"
)

// key is a fingerprint as the set keeps it: see keyOf.
type key struct{ high, low uint64 }

// keyOf is one-to-one. It blends the halves so that high is evenly spread whichever bits chose the
// row's shard.
func keyOf(s fingerprint.Sum) key { return key{s[0] + s[1]*0x9e3779b97f4a7c15, s[1]} }

// before is 1 if k is less than other, and else 0.
func (k key) before(other key) uint64 {
	_, borrow := bits.Sub64(k.low, other.low, 0)
	_, borrow = bits.Sub64(k.high, other.high, borrow)
	return borrow
}

func (k key) less(other key) bool { return k.before(other) != 0 }

// scale maps a hash to one of n places, keeping the order of hashes.
func scale(hash uint64, n int) int {
	place, _ := bits.Mul64(hash, uint64(n))
	return int(place)
}

const (
	// lookAhead is how many probes have their cache lines fetched together.
	lookAhead = 64
	chunkKeys = mappedBytes / keyBytes
	// maxTableKeys leaves a wide margin to the highest place that a bucket can name.
	maxTableKeys = 1 << 31

	bucketSlots = 6
	bucketLoad  = 4 // keys for each bucket, at most
	tagBits     = 10
	tagMask     = 1<<tagBits - 1
	countShift  = bucketSlots * tagBits
	tagOnes     = (1<<countShift - 1) / tagMask // the lowest bit of every tag
)

// bucket names the places of a few keys. A new key is nearly always told from them by one word, with
// no branch that the processor could guess wrong.
type bucket struct {
	tags   uint64 // some bits of each key, and above them the number of keys
	places [bucketSlots]uint32
}

func (b *bucket) len() int { return int(b.tags >> countShift) }

// matches has a bit in each tag that is the key's, and seldom in another.
func (b *bucket) matches(k key) uint64 {
	differences := b.tags ^ k.high&tagMask*tagOnes
	return (differences - tagOnes) &^ differences & (tagOnes << (tagBits - 1))
}

func (b *bucket) put(k key, place int) {
	n := b.len()
	b.places[n] = uint32(place)
	b.tags += 1<<countShift + k.high&tagMask<<(n*tagBits&63)
}

// table keeps keys in the order of their arrival, where they never move, behind a hash index. Only
// the index is probed at random and made anew to grow, and it is the smaller part. A key's bucket
// follows the order of keys, and a full bucket overflows into the next.
type table struct {
	chunks  []array[key] // of chunkKeys each, but the first starts small
	index   array[bucket]
	used    int
	fetched uint64 // keeps the compiler from dropping the loads that fetch ahead
}

func (t *table) at(place uint32) *key { return &t.chunks[place/chunkKeys].values[place%chunkKeys] }

// reserve makes room for n more keys.
func (t *table) reserve(n int) {
	need := t.used + n
	if t.chunks == nil {
		t.chunks = make([]array[key], 1)
	}
	if first := t.chunks[0]; len(first.values) < min(need, chunkKeys) {
		t.chunks[0] = newArray[key](min(max(need, 2*len(first.values)), chunkKeys))
		copy(t.chunks[0].values, first.values)
	}
	for len(t.chunks)*chunkKeys < need {
		t.chunks = append(t.chunks, newArray[key](chunkKeys))
	}
	if need > len(t.index.values)*bucketLoad {
		t.reindex(1 << bits.Len(uint((need-1)/bucketLoad)))
	}
}

func (t *table) reindex(size int) {
	t.index.free()
	t.index = newArray[bucket](size)
	buckets := t.index.values
	for start := 0; start < t.used; start += lookAhead {
		group := t.chunks[start/chunkKeys].values[start%chunkKeys:][:min(lookAhead, t.used-start)]
		t.fetch(group)
		for i, k := range group {
			b := scale(k.high, size)
			for buckets[b].len() == bucketSlots {
				b = (b + 1) & (size - 1)
			}
			buckets[b].put(k, start+i)
		}
	}
}

// fetch loads the keys' buckets. The loads depend on nothing, so their cache misses overlap.
func (t *table) fetch(keys []key) {
	buckets, fetched := t.index.values, uint64(0)
	for _, k := range keys {
		fetched += buckets[scale(k.high, len(buckets))].tags
	}
	t.fetched = fetched
}

// add inserts the sums whose wanted is true, and clears it for those already there.
func (t *table) add(sums []fingerprint.Sum, wanted []bool) { t.probe(sums, wanted, true) }

// strike clears wanted for the sums that are there.
func (t *table) strike(sums []fingerprint.Sum, wanted []bool) { t.probe(sums, wanted, false) }

func (t *table) probe(sums []fingerprint.Sum, wanted []bool, insert bool) {
	var keys [lookAhead]key
	for start := 0; start < len(sums); start += lookAhead {
		group := keys[:min(lookAhead, len(sums)-start)]
		for i := range group {
			group[i] = keyOf(sums[start+i])
		}
		if insert {
			t.reserve(len(group))
		}
		t.fetch(group)
		for i, k := range group {
			if !wanted[start+i] {
				continue
			}
			if b := t.room(k); b == nil {
				wanted[start+i] = false
			} else if insert {
				b.put(k, t.used)
				*t.at(uint32(t.used)) = k
				t.used++
			}
		}
	}
}

// room returns the bucket that would take the key, or nil if the table has it.
func (t *table) room(k key) *bucket {
	buckets := t.index.values
	for i := scale(k.high, len(buckets)); ; i = (i + 1) & (len(buckets) - 1) {
		b := &buckets[i]
		for found := b.matches(k); found != 0; found &= found - 1 {
			if slot := bits.TrailingZeros64(found) / tagBits; slot < b.len() && *t.at(b.places[slot]) == k {
				return nil
			}
		}
		if b.len() < bucketSlots {
			return b
		}
	}
}

func (t *table) bytes() int64 {
	if len(t.chunks) == 0 {
		return 0
	}
	return t.index.bytes() + int64(len(t.chunks))*t.chunks[0].bytes()
}

// growth is what the next index adds once it is nearly due, since no spill can come between.
func (t *table) growth() int64 {
	if t.used > len(t.index.values)*bucketLoad*15/16 {
		return t.index.bytes()
	}
	return 0
}

func (t *table) sorted() source {
	const atOnce = 1024
	var keys, wrapped []key
	var places []uint32
	buckets, next := t.index.values, 0
	return func() ([]key, error) {
		for keys = keys[:0]; len(keys) == 0 && next < len(buckets); {
			// No key overflows past a bucket with room, so all later keys are greater.
			for places = places[:0]; next < len(buckets) && (len(places) < atOnce || buckets[next-1].len() == bucketSlots); next++ {
				b := &buckets[next]
				places = append(places, b.places[:]...)[:len(places)+b.len()]
			}
			for _, place := range places {
				keys = append(keys, *t.at(place))
			}
			if next == len(buckets) {
				keys = append(keys, wrapped...)
			}
			insertionSort(keys)
			// The first buckets also hold what overflowed from the last.
			for len(keys) > 0 && scale(keys[len(keys)-1].high, len(buckets)) >= next {
				keys, wrapped = keys[:len(keys)-1], append(wrapped, keys[len(keys)-1])
			}
		}
		return keys, nil
	}
}

// insertionSort suits keys that each lie near their place.
func insertionSort(keys []key) {
	for i, k := range keys {
		for ; i > 0 && k.less(keys[i-1]); i-- {
			keys[i] = keys[i-1]
		}
		keys[i] = k
	}
}

func (t *table) free() {
	for i := range t.chunks {
		t.chunks[i].free()
	}
	t.index.free()
	*t = table{}
}
