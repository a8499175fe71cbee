package ingest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/intake"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/ordered"
	"github.com/hivetail/hivetail/pkg/progress"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/warehouse"
)

const (
	longestSleep  = 250 * time.Millisecond
	fastestPoll   = 100 * time.Millisecond
	settlePoll    = 500 * time.Millisecond
	outagePoll    = 2 * time.Second
	firstHoldPoll = 5 * time.Second
	lastHoldPoll  = 30 * time.Minute
	// lookedAtOnce bounds the partitions that a service lists between two rounds.
	lookedAtOnce = 500
)

// tailPoll is the time between looks at an open file that has not grown for a while.
func tailPoll(quiet time.Duration) time.Duration {
	if quiet > 10*time.Minute {
		return 5 * time.Second
	}
	return min(max(quiet/10, fastestPoll), 500*time.Millisecond)
}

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
	w.earlier = book.Pulse.Since
	for name, stored := range book.Partitions {
		p := w.partition(name)
		p.Partition, p.Backlog = *stored, 0
		maps.Copy(p.files, book.Files[name])
		if p.Generation != "" {
			p.past = pastIrrelevant
		}
		if values, err := hive.ParsePartitionName(w.table.PartitionKeys, name); err == nil && w.selector.Admits(values) && w.Only == nil {
			p.missing = time.Now() // until it is found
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
		if err := sleep(ctx, time.Until(next)); err != nil {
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
		return sleep(ctx, time.Second)
	}
	return w.read(ctx, passing)
}

func (w *worker) noticeRequests() {
	requests := w.Control.State().Requests
	for task, id := range requests {
		if p := w.byName[task.Partition]; p != nil && w.requests[task] != id {
			p.listAt(time.Now())
		}
	}
	w.requests = requests
}

// look lists and judges the partitions that are due.
func (w *worker) look(ctx context.Context) error {
	var due []*partition
	now := time.Now()
	for _, p := range w.partitions {
		if p.place != nil && !p.passing && !p.due.IsZero() && !p.due.After(now) {
			due = append(due, p)
		}
	}
	if len(due) == 0 {
		return nil
	}
	if !w.Once && len(due) > lookedAtOnce {
		slices.SortStableFunc(due, byUrgency)
		due = due[:lookedAtOnce]
	}
	type look struct {
		*partition
		listed *warehouse.Listing
		err    error
	}
	table := w.table
	return ordered.Map(ctx, openers,
		func(_ context.Context, emit func(*partition) error) error {
			for _, p := range due {
				if err := emit(p); err != nil {
					return err
				}
			}
			return nil
		},
		func(_ int, p *partition) (look, error) {
			if p.listing != nil && (p.relist.IsZero() || p.relist.After(now)) {
				return look{partition: p}, nil
			}
			listed, err := table.Files(ctx, *p.place)
			return look{p, &listed, err}, nil
		},
		func(l look) error {
			if l.due = l.relist; l.listed != nil {
				l.due, l.relist = time.Time{}, time.Time{}
				if usable, err := w.takeListing(ctx, l.partition, *l.listed, l.err); !usable {
					return err
				}
			}
			if err := w.judge(ctx, l.partition); err != nil {
				return err
			}
			return w.txn.commitIfDue(ctx)
		})
}

// byUrgency puts partitions that are being followed before those of a backfill.
func byUrgency(a, b *partition) int {
	urgent := func(p *partition) int {
		if p.Sealed || p.listing != nil && p.listing.isFresh() {
			return 0
		}
		return 1
	}
	return urgent(a) - urgent(b)
}

// passing lists the partitions that have files to read, and says whether any has listed bytes.
func (w *worker) passing() (passing []*partition, listedBytes bool) {
	for _, p := range w.partitions {
		if p.passing {
			p.failed.Store(false)
			passing, listedBytes = append(passing, p), listedBytes || p.Backlog > 0
		}
	}
	if !w.Once {
		// The small go first, so that a large one does not keep them waiting.
		slices.SortStableFunc(passing, func(a, b *partition) int {
			return cmp.Or(cmp.Compare(min(a.Backlog/commitBytes, 1), min(b.Backlog/commitBytes, 1)), byUrgency(a, b))
		})
	}
	return passing, listedBytes
}

func (w *worker) nextTurn() (next time.Time, busy bool) {
	next = time.Now().Add(longestSleep)
	for _, p := range w.partitions {
		switch {
		case p.passing:
			return time.Now(), true
		case p.place != nil && !p.due.IsZero():
			if busy = true; p.due.Before(next) {
				next = p.due
			}
		}
	}
	return next, busy
}

// expire lets dedup forget the partitions that have been dropped or have long been quiet.
func (w *worker) expire(ctx context.Context) error {
	var after time.Duration
	if w.Pipeline.Dedup != nil {
		after = w.Pipeline.Dedup.ExpireAfter
	}
	now := time.Now()
	for _, p := range w.partitions {
		if p.past != pastIrrelevant && p.Hold == nil || p.passing {
			continue
		}
		dropped := !p.Dropped && !p.missing.IsZero() && now.Sub(p.missing) > w.Pipeline.Source.Settle
		quiet := after > 0 && p.Sealed && !p.Expired && p.Hold == nil && p.listing != nil && p.seen.IsZero() &&
			now.Sub(p.Active) > after && len(p.toOpen()) == 0
		if !dropped && !quiet {
			continue
		}
		if dropped {
			p.Dropped, p.Hold, p.Backlog, p.seen = true, nil, 0, time.Time{}
		}
		if err := w.txn.touch(ctx, p); err != nil {
			return err
		}
		if p.Sealed && !p.Expired && w.Pipeline.Stateful() {
			p.Expired = true
			if err := w.txn.mark(ctx, p, record.Expire, nil); err != nil {
				return err
			}
		}
	}
	return nil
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
