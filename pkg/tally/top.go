package tally

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/hivetail/hivetail/pkg/fault"
)

// MaxTop bounds a ranking, which is held in memory.
const MaxTop = 1_000_000

const rankedBytes = 32 // beside the key

// Ranked is a key with its count.
type Ranked struct {
	Key   []byte
	Count int64
}

// Compare puts the higher count first, and of equal counts the lower key.
func (r Ranked) Compare(other Ranked) int {
	if order := cmp.Compare(other.Count, r.Count); order != 0 {
		return order
	}
	return bytes.Compare(r.Key, other.Key)
}

// Top keeps the first n of what it is given, in the order of Ranked.Compare.
type Top struct {
	n     int
	kept  []Ranked
	floor int64 // a count that no longer gets in

	bytes, maxBytes int64
}

// NewTop takes an n from 1 to MaxTop, and refuses a ranking that takes more than maxBytes.
func NewTop(n int, maxBytes int64) *Top { return &Top{n: n, maxBytes: maxBytes} }

// Add is given keys with equal counts in their order, as a Stream gives them.
func (t *Top) Add(key []byte, count int64) error {
	if count <= t.floor {
		return nil
	}
	return t.keep(key, count)
}

func (t *Top) keep(key []byte, count int64) error {
	t.kept, t.bytes = append(t.kept, Ranked{bytes.Clone(key), count}), t.bytes+int64(len(key)+rankedBytes)
	if len(t.kept) < 2*t.n && t.bytes <= 2*t.maxBytes {
		return nil
	}
	t.bytes = 0
	for _, r := range t.Ranking() {
		t.bytes += int64(len(r.Key) + rankedBytes)
	}
	if t.bytes > t.maxBytes {
		return fault.Usagef("the top %d values take too much memory: ask for fewer, or raise --memory", t.n)
	}
	t.floor = t.kept[t.n-1].Count
	return nil
}

// Ranking lists what has been kept.
func (t *Top) Ranking() []Ranked {
	slices.SortFunc(t.kept, Ranked.Compare)
	t.kept = slices.Delete(t.kept, min(t.n, len(t.kept)), len(t.kept))
	return t.kept
}
