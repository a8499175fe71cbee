package keyset

import (
	"context"
	"slices"

	"github.com/hivetail/hivetail/pkg/spill"
)

// merger joins runs into one beside the set's own work, which goes on reading them meanwhile.
type merger struct {
	from, to int // the set's runs that it joins
	merged   run
	cancel   context.CancelFunc
	done     chan struct{}
	err      error // once done
}

// tendMerge starts the merger that is due, or ends one that has finished.
func (s *Set) tendMerge() error {
	switch {
	case s.mergeDue:
		s.mergeDue = false
		return s.startMerge(spill.MergeFrom(s.sizes(), fanIn))
	case s.merger != nil && s.merger.finished():
		return s.endMerge()
	default:
		return nil
	}
}

// startMerge merges the runs from that index on.
func (s *Set) startMerge(from int) error {
	view, err := s.space.View()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	m := &merger{from: from, to: len(s.runs), merged: run{Run: s.space.Hold()}, cancel: cancel, done: make(chan struct{})}
	var sources []source
	for _, r := range s.runs[from:] {
		next := r.sorted(view)
		sources = append(sources, func() ([]key, error) {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			return next()
		})
	}
	s.merger = m
	go func() {
		defer close(m.done)
		defer view.Close()
		m.err = s.space.Write(func(b *spill.Batch) ([]byte, error) { return nil, m.merged.write(b, sources) })
	}()
	return nil
}

func (m *merger) finished() bool {
	select {
	case <-m.done:
		return true
	default:
		return false
	}
}

// endMerge waits for the merger, if there is one, and puts its run in the place of those it read.
// The new filter is built only afterwards, so that memory never holds it beside theirs.
func (s *Set) endMerge() error {
	m := s.merger
	if m == nil {
		return nil
	}
	<-m.done
	m.cancel()
	s.merger = nil
	s.space.Release(m.merged.Run)
	if m.err != nil {
		return m.err
	}
	for _, r := range s.runs[m.from:m.to] {
		r.filter.blocks.free()
	}
	s.runs = slices.Replace(s.runs, m.from, m.to, &m.merged)
	return nil
}

// source gives sorted keys, some at a time, and then none. They are valid until its next call.
type source = func() ([]key, error)

// merge visits the sources' keys in order, some at a time.
func merge(sources []source, visit func([]key) error) error {
	for len(sources) > 1 {
		// The newest runs are the smallest, so their keys are the ones to pass through most merges.
		last := len(sources) - 1
		sources = append(sources[:last-1:last-1], mergeTwo(sources[last-1], sources[last]))
	}
	for {
		keys, err := sources[0]()
		if err != nil || len(keys) == 0 {
			return err
		}
		if err := visit(keys); err != nil {
			return err
		}
	}
}

func mergeTwo(nextA, nextB source) source {
	var a, b, merged []key
	return func() (_ []key, err error) {
		if len(a) == 0 {
			if a, err = nextA(); err != nil {
				return nil, err
			}
		}
		if len(b) == 0 {
			if b, err = nextB(); err != nil {
				return nil, err
			}
		}
		if len(a) == 0 || len(b) == 0 {
			merged, a, b = append(append(merged[:0], a...), b...), nil, nil
			return merged, nil
		}
		merged = slices.Grow(merged[:0], len(a)+len(b))[:len(a)+len(b)]
		i, j := 0, 0
		for i < len(a) && j < len(b) {
			// Which comes next is a toss of a coin, so it is worked out and not branched on.
			pair := [2]key{a[i], b[j]}
			second := pair[1].before(pair[0]) & 1
			merged[i+j] = pair[second]
			i, j = i+1-int(second), j+int(second)
		}
		a, b = a[i:], b[j:]
		return merged[:i+j], nil
	}
}
