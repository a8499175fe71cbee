package monitor

import (
	"context"
	"sync"
	"time"

	"github.com/hivetail/hivetail/pkg/status"
)

// overdue is how late a reading may be before the last one no longer stands for the present.
const overdue = 30 * time.Second

// watch is what the monitor knows of one pipeline.
type watch struct {
	Source
	wake chan struct{}

	mu      sync.Mutex
	changed chan struct{}    // closed and replaced after each attempt
	began   time.Time        // when the last attempt did
	err     error            // of that attempt
	latest  *status.Pipeline // the last good reading
	history history
}

func (w *watch) record(began time.Time, reading *status.Pipeline, err error) {
	trouble := w.Trouble()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.began, w.err = began, err; err == nil {
		if trouble != nil && reading.Error == "" {
			reading.Blocked, reading.Error = "", trouble.Error()
			if !reading.Paused {
				reading.Verdict = status.Stalled
			}
		}
		w.history.add(w.latest, reading)
		w.latest = reading
	}
	close(w.changed)
	w.changed = make(chan struct{})
}

// ask has the pipeline read, unless an attempt began at since or later.
func (w *watch) ask(since time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.began.Before(since) {
		select {
		case w.wake <- struct{}{}:
		default: // it has been asked already
		}
	}
}

// await waits for the attempt that ask has called for.
func (w *watch) await(ctx context.Context, since time.Time) {
	for {
		w.mu.Lock()
		answered, changed := !w.began.Before(since), w.changed
		w.mu.Unlock()
		if answered {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// status is the last reading. If that failed or is stale, it is the last good one, marked unknown.
func (w *watch) status(now time.Time, stale time.Duration) *status.Pipeline {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil && w.latest != nil && now.Sub(w.latest.At) <= stale {
		return w.latest
	}
	unknown := status.Pipeline{Name: w.Name, At: now, Stages: []status.Stage{}, Partitions: []status.Partition{}}
	if w.latest != nil {
		unknown = *w.latest
	}
	unknown.Verdict, unknown.Blocked, unknown.Error = status.Unknown, "", "the log has not answered yet"
	if w.err != nil {
		unknown.Error = w.err.Error()
	}
	return &unknown
}

func (w *watch) partitionCount() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.latest == nil {
		return 0
	}
	return w.latest.PartitionCount
}

func (w *watch) points() []Point {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.history.points()
}
