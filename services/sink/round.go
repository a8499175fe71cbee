package sink

import (
	"context"
	"slices"
	"time"

	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/meter"
	"github.com/hivetail/hivetail/pkg/target"
)

// Every insert makes parts that ClickHouse has to merge, so a round stays open while more rows are
// likely. Somebody may be waiting for rows after a seal; those before it are a bulk load.
const (
	tailDelay    = 200 * time.Millisecond // for each shard, so that more shards make no more parts
	maxTailDelay = 600 * time.Millisecond
	bulkPause    = time.Second
	maxRoundAge  = 5 * time.Second

	maxPartitions = 100 // in one insert
	maxInserts    = 8   // in one round: one for each staging table and set of columns
	maxSeals      = 2000
)

// round is the records of one commit.
type round struct {
	inserts    []*target.Insert
	partitions map[string]bool
	sent       int // rows
	seals      []target.Seal
	rows       int // those that ClickHouse had already included
	bytes      int64

	started, latest time.Time
	tailed          time.Time // when the first row after a seal came
	endsWithSeal    bool

	// Once it is closed:
	changes  []log.Record
	position log.Position
}

func newRound() *round {
	now := time.Now()
	return &round{partitions: map[string]bool{}, started: now, latest: now}
}

// round returns the open round, starting one if need be.
func (w *worker) round() *round {
	if w.open == nil {
		w.open = newRound()
	}
	return w.open
}

// deadline is when the round ends if no record is ready.
func (r *round) deadline(shards int) time.Time {
	switch {
	case r.endsWithSeal:
		return r.latest
	case !r.tailed.IsZero():
		return r.tailed.Add(min(time.Duration(shards)*tailDelay, maxTailDelay))
	case len(r.inserts) == 0:
		return r.started.Add(tailDelay)
	}
	return r.latest.Add(bulkPause)
}

func (r *round) full(rows int, bytes int64) bool {
	return r != nil && (r.rows >= rows || r.bytes >= bytes || len(r.seals) >= maxSeals || time.Since(r.started) >= maxRoundAge)
}

func (r *round) find(stage *target.Generation, rows *target.Rows) int {
	return slices.IndexFunc(r.inserts, func(in *target.Insert) bool { return in.Takes(stage, rows) })
}

func (r *round) hasRoom(writer *target.Writer, batchRows int, stage *target.Generation, partition string, rows *target.Rows) bool {
	switch {
	case r.sent > 0 && r.sent+rows.Wanted() > batchRows:
		return false
	case len(r.partitions) >= maxPartitions && !r.partitions[partition] && writer.Partitioned():
		return false
	}
	if i := r.find(stage, rows); i >= 0 {
		return r.inserts[i].HasRoom(rows)
	}
	return len(r.inserts) < maxInserts
}

func (r *round) write(ctx context.Context, writer *target.Writer, stage *target.Generation, partition string, rows *target.Rows) error {
	i := r.find(stage, rows)
	if i < 0 {
		in, err := writer.Insert(ctx, stage, rows)
		if err != nil {
			return err
		}
		i, r.inserts = len(r.inserts), append(r.inserts, in)
	}
	r.partitions[partition], r.sent = true, r.sent+rows.Wanted()
	return r.inserts[i].Write(rows)
}

// halve is for a round that ends with a seal: no later one keeps the server's other cores busy, and
// somebody may be waiting.
func (r *round) halve(ctx context.Context) error {
	if !r.endsWithSeal || len(r.inserts) != 1 {
		return nil
	}
	half, err := r.inserts[0].Halve(ctx)
	if half != nil {
		r.inserts = append(r.inserts, half)
	}
	return err
}

func (r *round) end() error {
	for _, in := range r.inserts {
		if err := in.End(); err != nil {
			return err
		}
	}
	return nil
}

// abort cuts off the inserts that are under way. The next writer finds out what landed.
func (r *round) abort() {
	if r == nil {
		return
	}
	for _, in := range r.inserts {
		in.Abort()
	}
}

// answered is ready when a closed round's next insert is. It is never ready for nil.
func (r *round) answered() <-chan struct{} {
	if r == nil {
		return nil
	}
	return r.inserts[0].Done()
}

// endRound closes the open round. The next one fills while ClickHouse sorts and writes this one,
// unless a job is waiting for its commit.
func (w *worker) endRound(ctx context.Context) error {
	if len(w.due()) > 0 {
		if err := w.flush(ctx); err != nil {
			return err
		}
		return w.settle(ctx)
	}
	if err := w.closeRound(ctx); err != nil || w.closing == nil || len(w.closing.inserts) > 0 {
		return err
	}
	return w.complete(ctx)
}

// flush commits everything that has been taken.
func (w *worker) flush(ctx context.Context) error {
	if err := w.closeRound(ctx); err != nil {
		return err
	}
	return w.complete(ctx)
}

func (w *worker) closeRound(ctx context.Context) error {
	r := w.open
	if r == nil {
		return nil
	}
	if err := r.halve(ctx); err != nil {
		return err
	}
	if err := r.end(); err != nil {
		return err
	}
	if err := w.complete(ctx); err != nil {
		return err
	}
	r.changes, r.position = w.takeChanges(), w.position(w.next)
	w.open, w.closing = nil, r
	return nil
}

// complete waits for the closed round, if there is one, and commits it.
func (w *worker) complete(ctx context.Context) error {
	for w.closing != nil {
		if err := w.advance(ctx); err != nil {
			return err
		}
	}
	return nil
}

// advance waits for one insert of the closed round, and commits the round after its last.
func (w *worker) advance(ctx context.Context) error {
	r := w.closing
	if len(r.inserts) > 0 {
		took, err := r.inserts[0].Wait()
		if err != nil {
			return err
		}
		w.Meter.Inserted(took)
		if r.inserts = r.inserts[1:]; len(r.inserts) > 0 {
			return nil
		}
	}
	w.closing = nil
	if err := w.writer.Seal(ctx, r.seals); err != nil {
		return err
	}
	if err := w.commit(ctx, r.changes, r.position); err != nil {
		return err
	}
	w.Meter.Rows(meter.Loaded, int64(r.rows))
	return nil
}

func (w *worker) commit(ctx context.Context, changes []log.Record, position log.Position) error {
	if len(changes) > 0 {
		if err := w.owned.Append(ctx, changes...); err != nil {
			return err
		}
	}
	return w.owned.Commit(ctx, position)
}
