package keyset

import (
	"math/bits"

	"github.com/hivetail/hivetail/pkg/fingerprint"
)

// filterBits for each key give about one false hit in two hundred.
const filterBits = 13

// block is a Bloom filter within one cache line, in which a key has a bit in each word.
type block [8]uint64

// filter tells of most absent keys that they are not in a run. Its blocks are in the order of the
// keys, so filling it from a run touches memory in order.
type filter struct {
	blocks  array[block]
	fetched uint64 // as the table's
}

func newFilter(keys int64, bitsPerKey float64) filter {
	return filter{blocks: newArray[block](int(float64(keys)*bitsPerKey/512) + 1)}
}

func (f *filter) built() bool { return f.blocks.values != nil }

func (f *filter) block(k key) *block { return &f.blocks.values[scale(k.high, len(f.blocks.values))] }

// pattern picks the key's bits from the two halves' product, so that they too are evenly spread
// whichever bits chose the shard.
func pattern(k key) uint64 {
	high, low := bits.Mul64(k.high, k.low|1)
	return high ^ low
}

func (f *filter) add(keys []key) {
	for _, k := range keys {
		b, p := f.block(k), pattern(k)
		b[0] |= 1 << (p & 63)
		b[1] |= 1 << (p >> 6 & 63)
		b[2] |= 1 << (p >> 12 & 63)
		b[3] |= 1 << (p >> 18 & 63)
		b[4] |= 1 << (p >> 24 & 63)
		b[5] |= 1 << (p >> 30 & 63)
		b[6] |= 1 << (p >> 36 & 63)
		b[7] |= 1 << (p >> 42 & 63)
	}
}

// candidate is a key that may be in a run, and its index among those asked for.
type candidate struct {
	key
	row int
}

// sift appends the wanted sums that may be in the run: all of them, if the filter is not built.
func (f *filter) sift(candidates []candidate, sums []fingerprint.Sum, wanted []bool) []candidate {
	for start := 0; start < len(sums); start += lookAhead {
		group := sums[start:min(start+lookAhead, len(sums))]
		if f.built() {
			var fetched uint64
			for _, s := range group {
				fetched += f.block(keyOf(s))[0]
			}
			f.fetched = fetched
		}
		for i, s := range group {
			if k := keyOf(s); (!f.built() || f.mayHave(k)) && wanted[start+i] {
				candidates = append(candidates, candidate{k, start + i})
			}
		}
	}
	return candidates
}

func (f *filter) mayHave(k key) bool {
	b, p := f.block(k), pattern(k)
	return b[0]>>(p&63)&(b[1]>>(p>>6&63))&(b[2]>>(p>>12&63))&(b[3]>>(p>>18&63))&
		(b[4]>>(p>>24&63))&(b[5]>>(p>>30&63))&(b[6]>>(p>>36&63))&(b[7]>>(p>>42&63))&1 != 0
}
