// Package monitor reads the pipelines' status again and again. From that it keeps a short history,
// judges the trend and serves Prometheus' metrics.
package monitor

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hivetail/hivetail/pkg/status"
)

// Source is one pipeline.
type Source struct {
	Name string
	// Read gives a new reading, which the monitor may change and keep.
	Read func(context.Context) (*status.Pipeline, error)
	// Trouble is what keeps this process from running the pipeline at all, which the log cannot tell.
	Trouble func() error
}

// Unasked, a pipeline is read at a pace that keeps the cost of an idle process about the same
// however many pipelines and partitions it has.
const (
	fastestPace     = 5 * time.Second
	pacePerPipeline = 100 * time.Millisecond
	pacePerPart     = time.Millisecond
	parallelReads   = 8
)

// Monitor is safe for concurrent use. What it hands out must not be changed.
type Monitor struct {
	watches []*watch
	byName  map[string]*watch
	reads   *semaphore.Weighted
	pace    time.Duration
}

// New does no I/O. Until Run, every verdict is unknown.
func New(sources []Source) *Monitor {
	m := &Monitor{
		byName: map[string]*watch{}, reads: semaphore.NewWeighted(parallelReads),
		pace: max(fastestPace, time.Duration(len(sources))*pacePerPipeline),
	}
	for _, source := range sources {
		w := &watch{Source: source, wake: make(chan struct{}, 1), changed: make(chan struct{})}
		m.watches, m.byName[source.Name] = append(m.watches, w), w
	}
	return m
}

// Run reads the pipelines until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	var watching sync.WaitGroup
	for _, w := range m.watches {
		watching.Go(func() { m.follow(ctx, w) })
	}
	watching.Wait()
}

func (m *Monitor) follow(ctx context.Context, w *watch) {
	for pause := rand.N(m.pace); ; { // at random, to spread the pipelines over the interval
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		case <-w.wake:
		}
		if m.reads.Acquire(ctx, 1) != nil {
			return
		}
		began := time.Now()
		reading, err := w.Read(ctx)
		if m.reads.Release(1); ctx.Err() != nil {
			return
		}
		w.record(began, reading, err)
		pause = m.paceOf(w)
	}
}

func (m *Monitor) paceOf(w *watch) time.Duration {
	return m.pace + time.Duration(w.partitionCount())*pacePerPart
}

// Has reports whether a pipeline is watched.
func (m *Monitor) Has(name string) bool { return m.byName[name] != nil }

// Status gives a pipeline's status, or with no name that of each, worst first. It reads again those
// that are older than maxAge, and waits for that until ctx ends; then it makes do with what it has.
func (m *Monitor) Status(ctx context.Context, name string, maxAge time.Duration) []*status.Pipeline {
	watches := m.watches
	if name != "" {
		watches = nil
		if w := m.byName[name]; w != nil {
			watches = []*watch{w}
		}
	}
	since := time.Now().Add(-maxAge)
	for _, w := range watches {
		w.ask(since)
	}
	pipelines := make([]*status.Pipeline, len(watches))
	for i, w := range watches {
		w.await(ctx, since)
		pipelines[i] = w.status(time.Now(), m.paceOf(w)+overdue)
	}
	status.Sort(pipelines)
	return pipelines
}

// History is a pipeline's last quarter of an hour as this process saw it, oldest first.
func (m *Monitor) History(name string) []Point {
	if w := m.byName[name]; w != nil {
		return w.points()
	}
	return nil
}
