package sink

import (
	"context"
	"time"

	"github.com/hivetail/hivetail/pkg/target"
)

// A shard whose job waits for other shards asks again after a pause that grows.
const (
	firstPoll = 10 * time.Millisecond
	lastPoll  = 500 * time.Millisecond
)

// settle takes the due jobs as far as they can go. Everything taken must have been committed.
//
// A shard that has sealed a staged generation goes on reading, and adds that partition's later
// rows to the staging table. It parks only when every shard has arrived at the seal, after which
// none needs to read further for the swap to happen. So shards may meet seals in any order.
func (w *worker) settle(ctx context.Context) error {
	w.poll = min(max(2*w.poll, firstPoll), lastPoll)
	for due := w.due(); len(due) > 0; due = w.due() {
		moved, err := w.move(ctx, due)
		if err != nil || !moved {
			return err
		}
		w.poll = firstPoll
		if changes := w.takeChanges(); len(changes) > 0 {
			if err := w.commit(ctx, changes, w.position(w.next)); err != nil {
				return err
			}
		}
	}
	return nil
}

// move reports whether any job has taken a step.
func (w *worker) move(ctx context.Context, due []*job) (bool, error) {
	if err := w.announce(ctx, due); err != nil {
		return false, err
	}
	generations := make([]target.Generation, len(due))
	for i, j := range due {
		generations[i] = j.Generation
	}
	standings, err := w.writer.Standings(ctx, generations)
	if err != nil {
		return false, err
	}
	var (
		done         []*job
		abandoned    []target.Generation
		replacements []target.Replacement
		parked       = map[target.Generation]target.Step{}
	)
	for _, j := range due {
		switch all := summarise(standings[j.Generation], w.shards()); {
		case all.replaced:
		case j.Phase == dropping && all.least == target.Abandoned:
			abandoned = append(abandoned, j.Generation)
		case j.Phase == dropping: // the last shard to get here removes the rows
		case all.least >= target.Arrived && j.step < target.Parked:
			j.step, parked[j.Generation] = target.Parked, target.Parked
			continue
		case all.least >= target.Parked && all.leader == w.shard:
			replacements = append(replacements, target.Replacement{Generation: j.Generation, Superseded: j.Superseded, Swap: all.staged})
		default:
			continue
		}
		done = append(done, j)
	}
	err = w.writer.Advance(ctx, parked)
	if err == nil && len(abandoned) > 0 {
		err = w.writer.Abandon(ctx, abandoned)
	}
	if err == nil && len(replacements) > 0 {
		err = w.writer.Replace(ctx, replacements)
	}
	if err != nil {
		return false, err
	}
	for _, j := range done {
		w.finish(j)
		w.writer.Forget(j.Generation)
	}
	return len(done)+len(parked) > 0, nil
}

// announce tells the other shards of the jobs that have become due.
func (w *worker) announce(ctx context.Context, due []*job) error {
	steps := map[target.Generation]target.Step{}
	for _, j := range due {
		switch {
		case j.step != 0:
			continue
		case j.Phase == dropping:
			j.step = target.Abandoned
		case j.Staged && w.shards() > 1:
			j.step = target.Arrived
		default:
			j.step = target.Parked
		}
		steps[j.Generation], w.poll = j.step, firstPoll
	}
	return w.writer.Advance(ctx, steps)
}

// summary is where all shards stand with one generation.
type summary struct {
	least    target.Step
	replaced bool
	staged   bool // by every shard
	leader   int  // the first shard that found something to replace
}

func summarise(standings map[int]target.Standing, shards int) summary {
	all := summary{least: target.Abandoned, staged: true, leader: -1}
	for shard := range shards {
		s := standings[shard]
		switch {
		case s.Seal != nil && !s.Seal.Replaces:
			// The old rows had been removed by hand when this shard began, so it has no job.
			s.Step = target.Parked
		case s.Seal != nil && all.leader < 0:
			all.leader = shard
		}
		all.least = min(all.least, s.Step)
		all.replaced = all.replaced || s.Step == target.Replaced
		all.staged = all.staged && s.Seal != nil && s.Seal.Staged
	}
	return all
}

// awaitSwap returns once the partition's next rows have somewhere to go.
func (w *worker) awaitSwap(ctx context.Context, partition string) error {
	for first := true; ; first = false {
		if j := w.staging(partition); j == nil || j.step < target.Parked {
			return nil
		}
		if !first {
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case <-time.After(w.poll):
			}
		}
		if err := w.endRound(ctx); err != nil {
			return err
		}
	}
}
