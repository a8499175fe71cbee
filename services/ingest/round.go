package ingest

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/intake"
	"github.com/hivetail/hivetail/pkg/ordered"
	"github.com/hivetail/hivetail/pkg/warehouse"
)

const (
	// roundLength is how long a service reads before it looks for changes again.
	roundLength = 500 * time.Millisecond
	openers     = 4
	maxPackers  = 8
)

func packers() int { return min(runtime.GOMAXPROCS(0), maxPackers) }

// round reads the pending files of some partitions. Files are opened ahead, cut into chunks in
// turn, packed on every core, and written to the log in order.
type round struct {
	*worker
	until time.Time // zero: to the end
}

// step is a chunk of a file, the end of a file, or with no task the end of a partition's pass.
type step struct {
	partition *partition
	task      *task
	chunk     *format.Chunk
	known     bool // the chunk's rows are in the target already
	asked     int  // the chunk size asked for
	err       error

	out  intake.Output
	only []int32 // in a retry, the chunk's rows that were tried
}

var errRoundOver = errors.New("the round's time is up")

func (w *worker) read(ctx context.Context, partitions []*partition) error {
	leave, err := w.Shared.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	r := round{worker: w}
	if !w.Once {
		r.until = time.Now().Add(roundLength)
	} else if interval := w.guard.interval(); interval > 0 {
		r.until = time.Now().Add(interval)
	}
	// The group's context ends with the round, and closes the files that are still open.
	group, ctx := errgroup.WithContext(ctx)
	done := make(chan struct{})
	group.Go(func() error {
		defer close(done)
		return ordered.Map(ctx, packers(),
			func(steps context.Context, emit func(*step) error) error {
				return r.cutAll(ctx, steps, partitions, emit)
			},
			func(_ int, s *step) (*step, error) { return r.pack(s), nil },
			func(s *step) error { return r.write(ctx, s) })
	})
	group.Go(func() error { return r.commitWhileReading(ctx, done) })
	return group.Wait()
}

// commitWhileReading keeps a slow read from holding back the rows that are ready, and from timing
// the transaction out.
func (r round) commitWhileReading(ctx context.Context, done <-chan struct{}) error {
	ticker := time.NewTicker(commitAge / 2)
	defer ticker.Stop()
	for {
		select {
		case <-done:
			return nil
		case <-ticker.C:
		}
		r.txn.mu.Lock()
		err := r.txn.commitIfDue(ctx)
		r.txn.mu.Unlock()
		if err != nil {
			return err
		}
	}
}

func (r round) isOver() bool { return !r.until.IsZero() && time.Now().After(r.until) }

func (r round) cutAll(files, steps context.Context, partitions []*partition, emit func(*step) error) error {
	err := ordered.Map(steps, openers,
		func(_ context.Context, next func(*step) error) error { return r.lineUp(partitions, next) },
		func(_ int, s *step) (*step, error) {
			if s.task != nil && !s.partition.failed.Load() {
				r.openFile(files, s.task)
			}
			return s, nil
		},
		func(s *step) error {
			switch {
			case s.partition.failed.Load():
				if s.task != nil {
					s.task.close()
				}
				return nil
			case s.task == nil:
				return emit(s)
			}
			last, err := r.cut(s.task, emit)
			if err == nil {
				err = emit(&step{partition: s.partition, task: s.task, err: last})
			}
			return err
		})
	if errors.Is(err, errRoundOver) {
		return nil
	}
	return err
}

// lineUp emits a step for each pending file, and one for the end of each pass, while there is time.
func (r round) lineUp(partitions []*partition, next func(*step) error) error {
	for _, p := range partitions {
		r.txn.mu.Lock()
		pending, retrying := p.pending, p.retrying
		r.txn.mu.Unlock()
		for _, entry := range pending {
			t := newTask(p, entry)
			r.txn.mu.Lock()
			if f := p.files[entry.ID]; f != nil {
				t.before = *f
			}
			r.txn.mu.Unlock()
			if retrying != nil {
				t.only = retrying.rows[entry.ID]
			}
			if err := next(&step{partition: p, task: t}); err != nil || r.isOver() {
				return err
			}
		}
		if err := next(&step{partition: p}); err != nil {
			return err
		}
	}
	return nil
}

// cut emits the chunks of an open file. failure is the file's, and err the round's.
func (r round) cut(t *task, emit func(*step) error) (failure, err error) {
	defer t.close()
	switch from := t.before.Position; {
	case t.err != nil:
		return t.err, nil
	case t.only != nil:
		return r.cutPart(t, &format.Position{}, t.input.Size, false, emit)
	case t.idle || t.unready:
		return nil, nil
	default:
		if from.Offset < t.before.Known {
			if failure, err = r.cutPart(t, &from, t.before.Known, true, emit); failure != nil || err != nil {
				return failure, err
			}
			if t.before.Known == t.input.Size {
				return nil, nil
			}
		}
		return r.cutPart(t, &from, t.input.Size, false, emit)
	}
}

// cutPart emits the chunks from a position, which it moves, up to a size.
func (r round) cutPart(t *task, from *format.Position, size int64, known bool, emit func(*step) error) (failure, err error) {
	place := t.partition.place
	var asked atomic.Int64
	input, options := t.input, r.plan.Narrow(r.table.Options(*place))
	input.Size, options.From, options.Growing = size, *from, t.growing && t.tailable && !known
	options.ChunkBytes = func() int {
		asked.Store(r.chunkBytes.Load())
		return int(asked.Load())
	}
	reader, failure := warehouse.NewReader(place.Storage, input, options)
	if failure != nil {
		return failure, nil
	}
	defer func() { failure = errors.Join(failure, reader.Close()) }()
	for !t.partition.failed.Load() {
		chunk, failure := reader.Next()
		if failure == io.EOF { //nolint:errorlint // a wrapped one is a file cut short
			return nil, nil
		}
		if failure != nil {
			return failure, nil
		}
		*from = chunk.End
		if err := emit(&step{partition: t.partition, task: t, chunk: &chunk, known: known, asked: int(asked.Load())}); err != nil {
			return nil, err
		}
		// Any other file would have to be read from its start again.
		if t.tailable && t.only == nil && chunk.End.Offset < size && r.isOver() {
			return nil, errRoundOver
		}
	}
	return nil, nil
}
