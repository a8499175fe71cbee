package tally

import (
	"bytes"
	"cmp"
	"slices"
)

// MaxTop bounds a ranking, which is held in memory.
const MaxTop = 1_000_000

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
}

// NewTop takes an n from 1 to MaxTop.
func NewTop(n int) *Top { return &Top{n: n} }

// Add is given keys with equal counts in their order, as a Stream gives them.
func (t *Top) Add(key []byte, count int64) {
	if count > t.floor {
		t.keep(key, count)
	}
}

func (t *Top) keep(key []byte, count int64) {
	if t.kept = append(t.kept, Ranked{bytes.Clone(key), count}); len(t.kept) == 2*t.n {
		t.floor = t.Ranking()[t.n-1].Count
	}
}

// Ranking lists what has been kept.
func (t *Top) Ranking() []Ranked {
	slices.SortFunc(t.kept, Ranked.Compare)
	t.kept = t.kept[:min(t.n, len(t.kept))]
	return t.kept
}
