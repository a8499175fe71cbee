package keyset

import (
	"context"
	"slices"

	"github.com/hivetail/hivetail/pkg/spill"
)

// job writes one run to take the place of others, which the set goes on reading meanwhile. It keeps
// a large spill or merge from stopping the rows.
type job struct {
	from, to int // the set's runs that it replaces
	result   run
	cancel   context.CancelFunc
	done     chan struct{}
	err      error // once done
}

// start writes result from the sources, and then calls after.
func (s *Set) start(from int, result run, sources []source, after func()) {
	ctx, cancel := context.WithCancel(context.Background())
	j := &job{from: from, to: len(s.runs), result: result, cancel: cancel, done: make(chan struct{})}
	s.job = j
	go func() {
		defer close(j.done)
		defer after()
		j.err = s.space.Write(func(b *spill.Batch) ([]byte, error) { return nil, j.result.write(ctx, b, sources) })
	}()
}

// startSpill makes the table a run, which is read in memory until it has been written.
func (s *Set) startSpill(bitsPerKey float64) {
	frozen, held := s.table, s.space.Hold()
	s.table = table{}
	keys := int64(frozen.used)
	s.runs = append(s.runs, &run{Run: spill.Run{ID: held.ID, Bytes: keys * keyBytes}, table: &frozen})
	s.start(len(s.runs)-1, run{Run: held, filter: newFilter(keys, bitsPerKey)}, []source{frozen.sorted()}, func() {})
}

func (s *Set) startMerge() error {
	view, err := s.space.View()
	if err != nil {
		return err
	}
	from, merged := spill.MergeFrom(s.sizes(), fanIn), run{Run: s.space.Hold()}
	var sources []source
	var keys int64
	for _, r := range s.runs[from:] {
		sources, keys = append(sources, r.sorted(view)), keys+r.keys()
	}
	// Without room for it beside the filters that it replaces, the new one is built when they have gone.
	if bitsPerKey := s.bitsPerKey(s.Len()); float64(keys)*bitsPerKey/8 < 0.75*float64(s.space.Room()) {
		merged.filter = newFilter(keys, bitsPerKey)
	}
	s.start(from, merged, sources, view.Close)
	return nil
}

// tend ends a job that has finished, or starts the merge that is due.
func (s *Set) tend() error {
	switch {
	case s.job != nil && s.job.finished():
		return s.endJob()
	case s.job == nil && s.mergeDue:
		s.mergeDue = false
		return s.startMerge()
	default:
		return nil
	}
}

func (j *job) finished() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// endJob waits for the job, if there is one, and puts its run in the place of those it read.
func (s *Set) endJob() error {
	j := s.job
	if j == nil {
		return s.err
	}
	<-j.done
	j.cancel()
	s.space.Release(j.result.Run)
	if s.job, s.err = nil, j.err; j.err != nil {
		j.result.free()
		return j.err
	}
	for _, r := range s.runs[j.from:j.to] {
		r.free()
	}
	s.runs = slices.Replace(s.runs, j.from, j.to, &j.result)
	return nil
}

func (s *Set) spilling() bool { return s.job != nil && s.runs[s.job.from].table != nil }

// Writing reports whether the last Flush has left a run that is still on its way to disk.
func (s *Set) Writing() bool { return s.spilling() && !s.job.finished() }

// Wait returns once every run that Runs has listed is on disk. It may follow Close.
func (s *Set) Wait() error {
	if s.spilling() {
		return s.endJob()
	}
	return s.err
}
