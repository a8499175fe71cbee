package tally

import (
	"bytes"
	"context"
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/spill"
)

const (
	// scratchFanIn leaves nearly all merging to the one reading.
	scratchFanIn = 64
	// maxCounterBytes keeps a counter's sort near the processor's last cache.
	maxCounterBytes = 32 << 20

	// Every samplePages pages give a sample, and every rangeSamples samples end a range of keys.
	samplePages  = 16
	rangeSamples = 16
	sampleBytes  = 256
	// rangeBatches is how many batches a range may make before its turn comes.
	rangeBatches = 32
)

// Scratch is a tally for a one-shot command, which several workers fill and which spills by itself.
type Scratch struct {
	store        *spill.Store
	account      *spill.Account
	spec         Spec
	counters     []*Counter // by worker
	counterBytes int64

	mu      sync.Mutex
	tally   *Tally
	samples [][]byte
}

// NewScratches returns an empty tally for each spec, in a temporary store that holds no others.
func NewScratches(store *spill.Store, specs []Spec, workers int) []*Scratch {
	scratches := make([]*Scratch, len(specs))
	for i, spec := range specs {
		s := &Scratch{
			store: store, spec: spec,
			// Counters are the rows in flight, so they come on top of the store's budget.
			counterBytes: min(maxCounterBytes, store.Limit()/int64(4*len(specs)*workers)),
			tally:        &Tally{space: store.Space(fmt.Sprintf("tally/%d", i)), fanIn: scratchFanIn},
		}
		for range workers {
			s.counters = append(s.counters, NewCounter(spec))
		}
		s.account, scratches[i] = store.Join(s.evict), s
	}
	return scratches
}

// Add is Counter.Add. Each worker is one goroutine at a time.
func (s *Scratch) Add(worker int, columns []arrow.Array, at Place, form Form) error {
	if err := s.counters[worker].Add(columns, at, form); err != nil {
		return err
	}
	return s.cut(s.counters[worker], s.counterBytes)
}

// cut moves what a counter holds into the tally, if that is at least so many bytes.
func (s *Scratch) cut(counter *Counter, least int64) error {
	if counter.Bytes() < least {
		return nil
	}
	run := counter.Run()
	s.mu.Lock()
	s.sample(run)
	err := s.tally.Add(run)
	s.account.Set(s.tally.Bytes())
	s.mu.Unlock()
	if err != nil {
		return err
	}
	return s.store.Relieve()
}

func (s *Scratch) sample(run *Run) {
	groups := shapesOf(s.spec.Key)
	for i := samplePages / 2; i < len(run.pages); i += samplePages {
		_, key, _, _ := readEntry(run.pages[i])
		rest, _ := groups.skip(key) // a range holds whole groups
		s.samples = append(s.samples, bytes.Clone(key[:min(len(key)-len(rest), sampleBytes)]))
	}
}

func (s *Scratch) evict() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.store.Over() || s.tally.Bytes() == 0 {
		return nil
	}
	err := s.tally.space.Write(func(b *spill.Batch) ([]byte, error) { return nil, s.tally.Flush(b) })
	if err != nil {
		return err
	}
	s.account.Set(s.tally.Bytes())
	return s.tally.space.Prune(s.tally.Runs())
}

// Answer is the function Answer over everything that was added, on as many cores as there were
// workers. It comes last, once, and frees the tally's memory.
func (s *Scratch) Answer(ctx context.Context, names []string, q Question, prepare Prepare) error {
	defer s.release()
	var cuts errgroup.Group
	for _, counter := range s.counters {
		cuts.Go(func() error { return s.cut(counter, 0) })
	}
	if err := cuts.Wait(); err != nil {
		return err
	}
	clear(s.counters)
	if q.Top == 0 {
		return inRanges(ctx, s, q, func(deliver func() error) error { return deliver() }, func(stream *Stream, emit func(func() error) error) error {
			return Answer(stream, s.spec, names, q, func(columns []arrow.Array) error { return emit(prepare(columns)) })
		})
	}
	top := NewTop(q.Top, q.MaxBytes)
	err := inRanges(ctx, s, q, func(ranking []Ranked) error {
		for _, r := range ranking {
			if err := top.Add(r.Key, r.Count); err != nil {
				return err
			}
		}
		return nil
	}, func(stream *Stream, emit func([]Ranked) error) error {
		ranking, err := rank(stream, q)
		if err != nil {
			return err
		}
		return emit(ranking)
	})
	if err != nil {
		return err
	}
	return NewRows(s.spec, names, q.Form).emitRanking(top.Ranking(), prepare.Emit)
}

func (s *Scratch) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.account.Close()
	s.tally.memory, s.samples = nil, nil
}
