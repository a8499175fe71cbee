package ingest

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hivetail/hivetail/pkg/ordered"
	"github.com/hivetail/hivetail/pkg/warehouse"
)

const (
	longestSleep  = 250 * time.Millisecond
	fastestPoll   = 100 * time.Millisecond
	settlePoll    = 500 * time.Millisecond
	outagePoll    = 2 * time.Second
	firstHoldPoll = 5 * time.Second
	lastHoldPoll  = 30 * time.Minute
	longestWait   = 5 * time.Second // of the oldest pass, for its turn in a round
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
		slices.SortStableFunc(due, func(a, b *partition) int { return cmp.Or(byUrgency(a, b), a.due.Compare(b.due)) })
		due = due[:lookedAtOnce]
	}
	type look struct {
		*partition
		stale  bool
		listed warehouse.Listing
		err    error
	}
	// Judging one partition may change these times of another.
	looks := make([]look, len(due))
	for i, p := range due {
		looks[i] = look{partition: p, stale: p.listing == nil || !p.relist.IsZero() && !p.relist.After(now)}
	}
	table := w.table
	return ordered.Map(ctx, openers,
		func(_ context.Context, emit func(look) error) error {
			for _, l := range looks {
				if err := emit(l); err != nil {
					return err
				}
			}
			return nil
		},
		func(_ int, l look) (look, error) {
			if l.stale {
				l.listed, l.err = table.Files(ctx, *l.place)
			}
			return l, nil
		},
		func(l look) error {
			if l.due = l.relist; l.stale {
				l.due, l.relist = time.Time{}, time.Time{}
				if usable, err := w.takeListing(ctx, l.partition, l.listed, l.err); !usable {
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
		queue(passing, time.Now())
	}
	return passing, listedBytes
}

// queue orders the partitions for a round. The small go first, so that a large one does not keep
// them waiting; but small ones may never end, so the one that has waited longest gets a round too.
func queue(passing []*partition, now time.Time) {
	if len(passing) == 0 {
		return
	}
	bySeen := func(a, b *partition) int { return a.seen.Compare(b.seen) }
	slices.SortStableFunc(passing, func(a, b *partition) int {
		return cmp.Or(cmp.Compare(min(a.Backlog/commitBytes, 1), min(b.Backlog/commitBytes, 1)), byUrgency(a, b), bySeen(a, b))
	})
	if oldest := slices.MinFunc(passing, bySeen); now.Sub(oldest.seen) > longestWait && now.Sub(oldest.served) > longestWait {
		copy(passing[1:], passing[:slices.Index(passing, oldest)])
		passing[0] = oldest
	}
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
