package ingest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/delay"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/intake"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/progress"
	"github.com/hivetail/hivetail/pkg/warehouse"
)

// worker is one ownership of one shard.
type worker struct {
	*Service
	shard log.Shard
	txn   txn

	definition
	watcher watcher
	memory  memory
	guard   guard

	byName     map[string]*partition
	partitions []*partition // in order of name, once sorted
	sorted     bool
	requests   map[control.Task]string // as last seen
	retries    map[*partition]*retry   // planned and not begun
	staging    stagingCache

	earlier    time.Time // when the backlog that an earlier owner left was first seen
	chunkBytes atomic.Int64
	outage     error
	outageAt   time.Time
}

// definition is the table as last read, and the plan for its rows.
type definition struct {
	table    *warehouse.Table
	selector *hive.Selector
	plan     *intake.Plan
	defined  time.Time // when table was read
	prepared time.Time // when the target was asked for its columns
}

func (s *Service) newWorker(ctx context.Context, shard log.Shard) (*worker, error) {
	w := &worker{Service: s, shard: shard, byName: map[string]*partition{}}
	w.txn = txn{
		w: w, writer: progress.Writer{Topic: s.Topics.Progress, Shard: shard.Index()}, output: s.Topics.Rows,
		partitions: map[*partition]map[*progress.File]bool{}, nextShard: shard.Index(),
	}
	if s.Pipeline.HasDedupStage() {
		w.txn.output = s.Topics.Raw
	}
	w.chunkBytes.Store(firstChunkBytes)
	if err := s.Control.Refresh(ctx); err != nil {
		return nil, err
	}
	if err := w.prepare(ctx, true); err != nil {
		return nil, err
	}

	book := progress.NewBook(true)
	if _, err := log.Scan(ctx, s.Log, s.Topics.Progress, shard.Index(), log.Oldest, book.Apply); err != nil {
		return nil, err
	}
	w.earlier, w.memory.caughtUp = book.Pulse.Since, book.Pulse.Idle && len(book.Partitions) > 0
	for name, stored := range book.Partitions {
		p := w.partition(name)
		p.Partition, p.Backlog, p.storedBacklog = *stored, 0, stored.Backlog
		maps.Copy(p.files, book.Files[name])
		if p.Generation != "" {
			p.past = pastIrrelevant
		}
		switch values, err := hive.ParsePartitionName(w.table.PartitionKeys, name); {
		case err != nil || w.Only != nil:
		case w.selector.Admits(values):
			p.missing = time.Now() // until it is found
		case p.Hold != nil || p.storedBacklog > 0:
			p.Hold = nil // source.partitions now leaves it out
			if err := w.txn.touch(ctx, p); err != nil {
				return nil, err
			}
		}
	}
	return w, nil
}

func (w *worker) partition(name string) *partition {
	p := w.byName[name]
	if p == nil {
		p = newPartition(name)
		w.byName[name], w.partitions, w.sorted = p, append(w.partitions, p), false
	}
	return p
}

// found takes in a partition that Hive has, and returns it if it is this shard's.
func (w *worker) found(place hive.Partition) *partition {
	if progress.ShardOf(place.Name, w.Pipeline.Shards) != w.shard.Index() {
		return nil
	}
	p := w.partition(place.Name)
	p.place, p.missing = &place, time.Time{}
	p.listAt(time.Now())
	return p
}

// run returns nil only at the end of a one-shot run.
func (w *worker) run(ctx context.Context) error {
	if w.Once {
		if err := w.findOnce(ctx); err != nil {
			return err
		}
	}
	for {
		if !w.Once {
			if err := w.watch(ctx); err != nil {
				return err
			}
		}
		if err := w.turn(ctx); err != nil {
			return err
		}
		if time.Since(w.outageAt) > 2*outagePoll {
			w.outage = nil
		}
		w.Outage(ctx, w.shard.Index(), w.outage)
		next, busy := w.nextTurn()
		if w.Once && !busy {
			return nil
		}
		if err := delay.For(ctx, time.Until(next)); err != nil {
			return err
		}
	}
}

func (w *worker) findOnce(ctx context.Context) (err error) {
	var places []hive.Partition
	if w.Load != nil {
		places = w.Load.Partitions
	} else if places, err = Partitions(ctx, w.table, w.selector); err != nil {
		return err
	}
	for _, place := range places {
		if _, named := slices.BinarySearch(w.Only, place.Name); named || w.Only == nil {
			w.found(place)
		}
	}
	// The run may end before a missing partition counts as dropped, which would end its hold.
	for _, p := range w.partitions {
		if !p.missing.IsZero() && p.Hold != nil {
			p.Hold = nil
			if err := w.txn.touch(ctx, p); err != nil {
				return err
			}
		}
	}
	return nil
}

// Partitions lists a pipeline's partitions. Ranges may wait for theirs, but a directory tree that
// does not fit the table's keys is an error.
func Partitions(ctx context.Context, table *warehouse.Table, selector *hive.Selector) ([]hive.Partition, error) {
	if selector.All() {
		return table.Partitions(ctx, selector)
	}
	return table.FindPartitions(ctx, selector)
}

// turn judges the partitions that are due, reads for one round, and commits.
func (w *worker) turn(ctx context.Context) error {
	if !w.sorted {
		slices.SortFunc(w.partitions, func(a, b *partition) int { return cmp.Compare(a.Name, b.Name) })
		w.sorted = true
	}
	w.noticeRequests()
	if err := w.look(ctx); err != nil {
		return err
	}
	passing, listedBytes := w.passing()
	// A file that was written after a column was added must not be read by the old definition.
	if since := time.Since(w.defined); listedBytes || since > definitionPoll || len(passing) > 0 && since > time.Second {
		if err := w.prepare(ctx, listedBytes && time.Since(w.prepared) > targetPoll); err != nil {
			return err
		}
	}
	if len(passing) > 0 {
		if err := w.readIfSafe(ctx, passing); err != nil {
			return err
		}
	}
	if err := w.expire(ctx); err != nil {
		return err
	}
	return w.txn.commit(ctx)
}

func (w *worker) readIfSafe(ctx context.Context, passing []*partition) error {
	if err := w.txn.commit(ctx); err != nil {
		return err
	}
	danger, err := w.retentionDanger(ctx)
	if err != nil {
		return err
	}
	if danger != nil {
		w.outage, w.outageAt = danger, time.Now()
		return delay.For(ctx, time.Second)
	}
	return w.read(ctx, passing)
}

func (w *worker) pulse() progress.Pulse {
	pulse := progress.Pulse{At: time.Now(), Idle: true}
	for _, p := range w.partitions {
		if p.place != nil && p.Hold == nil && (p.passing || !p.seen.IsZero() || p.listing == nil) {
			pulse.Idle = false
		}
		if p.Backlog > 0 && p.Hold == nil {
			pulse.Backlog += p.Backlog
			if pulse.Since.IsZero() || p.seen.Before(pulse.Since) {
				pulse.Since = p.seen
			}
		}
	}
	switch {
	case pulse.Idle:
		w.earlier = time.Time{}
	case pulse.Backlog > 0 && !w.earlier.IsZero():
		pulse.Since = w.earlier
	}
	return pulse
}
