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

func (k key) less(other key) bool {
	return k.high < other.high || k.high == other.high && k.low < other.low
}

// scale maps a hash to one of n places, keeping the order of hashes.
func scale(hash uint64, n int) int {
	place, _ := bits.Mul64(hash, uint64(n))
	return int(place)
}

// lookAhead is how many probes have their cache lines fetched together.
const lookAhead = 64

// table is a hash table with linear probing. A key's home follows the order of keys, so the slots
// are nearly sorted: growing and sorting both pass over them once, in order.
type table struct {
	slots   array[key] // the zero key marks a free slot
	used    int
	hasZero bool
	fetched uint64 // keeps the compiler from dropping the loads that fetch ahead
}

// reserve makes room for n more keys, at a load of three quarters at most.
func (t *table) reserve(n int) {
	need := (t.used+n)*4/3 + 1
	if need <= len(t.slots.values) {
		return
	}
	old := t.slots
	t.slots = newArray[key](1 << bits.Len(uint(need-1)))
	for _, k := range old.values {
		if k != (key{}) {
			*t.find(k) = k
		}
	}
	old.free()
}

// find returns the slot that holds k, or else the free one where it belongs.
func (t *table) find(k key) *key {
	slots := t.slots.values
	for i := scale(k.high, len(slots)); ; i = (i + 1) & (len(slots) - 1) {
		if slot := &slots[i]; *slot == k || slot.high|slot.low == 0 {
			return slot
		}
	}
}

// add inserts the sums whose wanted is true, and clears it for those already there.
func (t *table) add(sums []fingerprint.Sum, wanted []bool) {
	t.reserve(len(sums))
	slots := t.slots.values
	for start := 0; start < len(sums); start += lookAhead {
		group := sums[start:min(start+lookAhead, len(sums))]
		// These loads depend on nothing, so the processor overlaps their cache misses.
		var fetched uint64
		for _, s := range group {
			fetched += slots[scale(keyOf(s).high, len(slots))].high
		}
		t.fetched = fetched
		for i, s := range group {
			if !wanted[start+i] {
				continue
			}
			k := keyOf(s)
			if k == (key{}) {
				wanted[start+i], t.hasZero = !t.hasZero, true
			} else if slot := t.find(k); *slot == k {
				wanted[start+i] = false
			} else {
				*slot = k
				t.used++
			}
		}
	}
}

func (t *table) len() int {
	if t.hasZero {
		return t.used + 1
	}
	return t.used
}

// bytes counts the next table too once it is nearly due, since no spill can come between.
func (t *table) bytes() int64 {
	if t.used > len(t.slots.values)*5/8 {
		return 3 * t.slots.bytes()
	}
	return t.slots.bytes()
}

// sort returns the keys in order, in the table's own memory. Only free may follow.
func (t *table) sort() []key {
	slots := t.slots.values
	keys := slots[:0]
	insert := func(k key) {
		i := len(keys)
		keys = keys[:i+1]
		for ; i > 0 && k.less(keys[i-1]); i-- {
			keys[i] = keys[i-1]
		}
		keys[i] = k
	}
	var wrapped []key // probed past the last slot
	for i, k := range slots {
		switch {
		case k == key{}:
			if t.hasZero {
				insert(k)
				t.hasZero = false
			}
		case scale(k.high, len(slots)) > i:
			wrapped = append(wrapped, k)
		default:
			insert(k)
		}
	}
	for _, k := range wrapped {
		insert(k)
	}
	return keys
}

func (t *table) free() {
	t.slots.free()
	*t = table{}
}
