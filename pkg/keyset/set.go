// Package keyset remembers fingerprints: in a hash table while memory lasts, and then in sorted runs
// on disk, each behind a Bloom filter.
package keyset

import (
	"cmp"
	"context"
	"slices"

	"github.com/hivetail/hivetail/pkg/fingerprint"
	"github.com/hivetail/hivetail/pkg/spill"
)

const (
	// fanIn is low because every new key is tried against every run.
	fanIn = 3
	// readCost is how many keys can be put into a filter in the time of one read from a run.
	readCost = 256
	// More keys than fill this part of the budget take too long to write while rows wait.
	promptShare = 16
)

// Set is for one goroutine at a time. It must be closed, and after an error it is good for nothing
// else.
type Set struct {
	space *spill.Space
	table table
	runs  []*run // oldest first
	added bool   // since the last Flush

	job *job  // nil if none is under way
	err error // of a job
	// mergeDue says that the last Flush left runs to merge, which can be read once its batch is in.
	mergeDue bool
	filtered int64 // the keys for which it has asked the space for filters
}

// New returns a set that holds the runs which an earlier set's Runs listed, if any.
func New(space *spill.Space, runs []spill.Run) *Set {
	s := &Set{space: space}
	for _, r := range runs {
		s.runs = append(s.runs, &run{Run: r})
	}
	return s
}

// Add adds the sums, and appends to fresh the index of each that the set did not hold, in order.
func (s *Set) Add(sums []fingerprint.Sum, fresh []int32) ([]int32, error) {
	s.added = true
	wanted := all(len(sums))
	if len(s.runs) > 0 {
		if err := s.tend(); err != nil {
			return fresh, err
		}
		if err := s.strikeSpilled(sums, wanted); err != nil {
			return fresh, err
		}
	}
	s.table.add(sums, wanted)
	return appendWanted(fresh, wanted), nil
}

// Missing is Add that adds nothing, for a set that has never been flushed and is not empty.
func (s *Set) Missing(sums []fingerprint.Sum, missing []int32) []int32 {
	wanted := all(len(sums))
	s.table.strike(sums, wanted)
	return appendWanted(missing, wanted)
}

func appendWanted(fresh []int32, wanted []bool) []int32 {
	n := len(fresh)
	fresh = slices.Grow(fresh, len(wanted))[:n+len(wanted)]
	for i, w := range wanted {
		if fresh[n] = int32(i); w {
			n++
		}
	}
	return fresh[:n]
}

// Restore adds sums that Add once called fresh, without looking for them on disk.
func (s *Set) Restore(sums []fingerprint.Sum) { s.table.add(sums, all(len(sums))) }

func all(n int) []bool { return slices.Repeat([]bool{true}, n) }

// strikeSpilled clears wanted for the sums that are in a run.
func (s *Set) strikeSpilled(sums []fingerprint.Sum, wanted []bool) error {
	view, err := s.space.View()
	if err != nil {
		return err
	}
	defer view.Close()
	var candidates []candidate
	var encoded []byte
	for _, r := range s.runs {
		if r.table != nil {
			r.table.strike(sums, wanted)
			continue
		}
		// A filter is built once doing without it has cost as much, so a few late rows in an old
		// partition do not read all of its keys.
		if !r.filter.built() && (r.reads+int64(len(sums)))*readCost >= r.keys() {
			if err := s.buildFilter(r, view); err != nil {
				return err
			}
		}
		candidates = r.filter.sift(candidates[:0], sums, wanted)
		slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.high, b.high) })
		var page []byte
		for _, c := range candidates {
			if page == nil || c.less(keyAt(page, 0)) || keyAt(page, len(page)/keyBytes-1).less(c.key) {
				encoded = c.append(encoded[:0])
				if page, _, err = view.Page(r.Run, encoded); err != nil {
					return err
				}
			}
			if pageHas(page, c.key) {
				wanted[c.row] = false
			}
		}
		r.reads += int64(len(candidates))
	}
	return nil
}

func (s *Set) buildFilter(r *run, view *spill.View) error {
	r.filter, r.reads = newFilter(r.keys(), s.bitsPerKey(s.Len())), 0
	return merge([]source{r.sorted(view)}, func(keys []key) error {
		r.filter.add(keys)
		return nil
	})
}

// bitsPerKey asks for filters for so many keys in all. It sizes them so that those of all the store's
// sets leave a good third of the budget to tables.
func (s *Set) bitsPerKey(keys int64) float64 {
	all := s.space.AddFiltered(keys - s.filtered)
	s.filtered = keys
	return min(filterBits, float64(s.space.Limit())*0.6*8/float64(max(all, 1)))
}

// Len is the number of keys.
func (s *Set) Len() int64 {
	n := int64(s.table.used)
	for _, r := range s.runs {
		n += r.keys()
	}
	return n
}

// Bytes is the memory to set aside for the set.
func (s *Set) Bytes() int64 {
	n := s.table.bytes() + s.table.growth()
	if s.job != nil {
		n += s.job.result.bytes()
	}
	if s.table.used > maxTableKeys {
		n += s.space.Limit() // which brings a Flush
	}
	for _, r := range s.runs {
		n += r.bytes()
	}
	return n
}

// Runs lists what the set has on disk.
func (s *Set) Runs() []spill.Run {
	runs := make([]spill.Run, len(s.runs))
	for i, r := range s.runs {
		runs[i] = r.Run
	}
	return runs
}

// Flush moves the keys in memory to a run, and may merge older runs into it. It frees the filters
// too, unless Add has been called since the last Flush.
//
// A large run is written outside the batch, so a manifest that names it must come after Wait.
func (s *Set) Flush(batch *spill.Batch) error {
	if err := s.endJob(); err != nil {
		return err
	}
	defer s.table.free()
	inUse, filtered := s.added, int64(0)
	if s.added = false; inUse {
		filtered = s.Len()
	}
	bitsPerKey := s.bitsPerKey(filtered)
	for _, r := range s.runs {
		// A filter sized when the sets were much smaller is built again, in today's proportion.
		if !inUse || float64(r.filter.blocks.bytes()*8) > 1.2*bitsPerKey*float64(r.keys())+512 {
			r.filter.blocks.free()
			r.reads = 0
		}
	}
	keys := int64(s.table.used)
	if keys == 0 {
		return nil
	}
	sizes := append(s.sizes(), keys)
	from := spill.MergeFrom(sizes, fanIn)
	var older int64
	for _, r := range s.runs[from:] {
		older += r.Bytes
	}
	// A set that is only being restored has no Add to tend a job, and no rows that wait.
	if s.mergeDue = inUse && older > 0 && max(older, keys*keyBytes) > s.space.Limit()/promptShare; s.mergeDue {
		from = len(s.runs)
	}
	if inUse && s.Large() {
		s.startSpill(bitsPerKey)
		return nil
	}
	var sources []source
	if from < len(s.runs) {
		view, err := s.space.View()
		if err != nil {
			return err
		}
		defer view.Close()
		for _, r := range s.runs[from:] {
			r.filter.blocks.free()
			keys += r.keys()
			sources = append(sources, r.sorted(view))
		}
	}
	merged := &run{Run: batch.NewRun()}
	if inUse {
		merged.filter = newFilter(keys, bitsPerKey)
	}
	s.runs = append(s.runs[:from], merged)
	return merged.write(context.Background(), batch, append(sources, s.table.sorted()))
}

// Large reports whether a Flush would write the keys in memory while the set is in use.
func (s *Set) Large() bool { return int64(s.table.used)*keyBytes > s.space.Limit()/promptShare }

func (s *Set) sizes() []int64 {
	sizes := make([]int64, len(s.runs))
	for i, r := range s.runs {
		sizes[i] = r.keys()
	}
	return sizes
}

// Close frees the set's memory. Its runs stay until the space is pruned.
func (s *Set) Close() {
	if s.job != nil && !s.spilling() {
		s.job.cancel()
		_ = s.endJob() // the runs that it read are all still there
		s.err = nil
	}
	_ = s.endJob() // Wait reports it
	s.bitsPerKey(0)
	s.table.free()
	for _, r := range s.runs {
		r.free()
	}
}
