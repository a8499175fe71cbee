package sink

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/ledger"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/topics"
)

// worker is one ownership of one shard. It keeps these invariants:
//
//  1. A record is committed only after ClickHouse has stored its rows, and its seal.
//  2. A shard tells the others of a job only after committing it. Rows are removed only once all
//     have told, so no restart can send a removed row again.
//  3. A parked shard writes nothing for that partition until the swap is done.
type worker struct {
	*Service
	*state
	owned    log.Shard
	writer   *target.Writer
	presence *target.Presence
	others   map[string]bool // see target.Writer.Others; nil until needed

	next    int64  // the offset after the records taken
	open    *round // takes records; nil if there are none
	closing *round // waits for ClickHouse's answers, or nil
	poll    time.Duration
}

func (s *Service) start(ctx context.Context, shard log.Shard) (w *worker, err error) {
	w = &worker{Service: s, owned: shard, next: nextOffset(shard.Position())}
	if w.writer, err = s.Target.Fence(ctx, s.Incarnation, shard.Index()); err != nil {
		return nil, err
	}
	// A former owner that was paused before its fence would now hold the highest epoch, with a
	// position that is out of date. Only the true owner can commit.
	if err := shard.Commit(ctx, shard.Position()); err != nil {
		return nil, err
	}
	if w.state, err = loadState(ctx, s.Log, s.Topics.Ledger, shard.Index()); err != nil {
		return nil, err
	}
	if err := w.checkNotReplaced(ctx); err != nil {
		return nil, err
	}
	if w.presence, err = w.writer.Presence(ctx, shard.Index(), w.next); err != nil {
		return nil, err
	}
	return w, w.settle(ctx)
}

// checkNotReplaced notices state that has outlived its rows.
func (w *worker) checkNotReplaced(ctx context.Context) error {
	if len(w.book) == 0 {
		return nil
	}
	retired, err := w.writer.Retired(ctx)
	for g := range retired {
		if w.book[g.Token] != nil && !w.doomed(g) {
			return fault.Usagef("another loader has replaced partition %q in %s since this state loaded it: start with new state", g.Partition, w.Target.Name())
		}
	}
	return err
}

func (w *worker) run(ctx context.Context, input <-chan fetched) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		var alarm <-chan time.Time
		if len(input) == 0 {
			if w.open != nil {
				alarm = timer.C
				timer.Reset(time.Until(w.open.deadline(w.shards())))
			} else if len(w.due()) > 0 {
				alarm = timer.C
				timer.Reset(w.poll)
			}
		}
		var err error
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-w.closing.answered():
			err = w.advance(ctx)
		case <-alarm:
			err = w.endRound(ctx)
		case in := <-input:
			err = w.takeAll(ctx, in)
		}
		if err != nil {
			return err
		}
	}
}

func (w *worker) takeAll(ctx context.Context, in fetched) error {
	if in.err != nil {
		// What was read before is still good.
		return errors.Join(w.flush(ctx), in.err)
	}
	for _, r := range in.records {
		if err := w.take(ctx, r); err != nil {
			return err
		}
		w.next = r.Offset + 1
		if w.open.full(w.batchRows(), w.roundBytes) {
			if err := w.endRound(ctx); err != nil {
				return err
			}
		}
	}
	if in.next > w.next {
		w.next = in.next
		w.round()
	}
	if w.open != nil {
		w.open.latest = time.Now()
	}
	return nil
}

func (w *worker) take(ctx context.Context, r log.Record) error {
	h, err := record.HeaderOf(r)
	if err != nil {
		return err
	}
	entry := w.book[h.Generation]
	switch {
	case h.Kind == record.Expire || h.Kind == record.Known:
		w.round()
		return nil
	case h.Kind == record.Begin && entry == nil:
		return w.begin(ctx, r, h)
	case entry == nil || h.Kind == record.Begin || entry != w.newest(h.Partition) || h.Kind == record.Seal && entry.Sealed:
		return fmt.Errorf("topic %s shard %d offset %d: a %s record of generation %q is out of order, so the topics have been changed from outside: load afresh with new topics",
			r.Topic, r.Shard, r.Offset, h.Kind, h.Generation)
	case h.Kind == record.Seal:
		w.seal(r, entry)
		return nil
	}
	return w.data(ctx, r, entry)
}

func (w *worker) newest(partition string) *ledger.Entry {
	if entries := w.byPartition[partition]; len(entries) > 0 {
		return entries[len(entries)-1]
	}
	return nil
}

func (w *worker) begin(ctx context.Context, r log.Record, h record.Header) (err error) {
	g := target.Generation{Partition: h.Partition, Token: h.Generation}
	if !h.Extends && w.others == nil {
		// On a large table this takes longer than ClickHouse lets an open insert wait.
		if err := w.flush(ctx); err != nil {
			return err
		}
		if w.others, err = w.writer.Others(ctx); err != nil {
			return err
		}
	}
	previous := w.newest(h.Partition)
	if previous != nil && !previous.Sealed {
		j := w.jobOf(generationOf(previous))
		if j == nil {
			j = &job{Generation: generationOf(previous), Begun: previous.FirstOffset}
		}
		j.Phase = dropping
		w.saveJob(j)
	}
	if !h.Extends {
		hasRows, loaded := w.others[h.Partition]
		if hasRows = hasRows || previous != nil || w.writer.HasStage(g); hasRows || loaded {
			w.saveJob(&job{Generation: g, Phase: loading, Staged: hasRows && w.writer.CanStage(), Begun: r.Offset})
		}
	}
	w.addEntry(&ledger.Entry{
		Stage: topics.Sink, Shard: w.shard, Partition: h.Partition, Generation: h.Generation, Extends: h.Extends,
		FirstOffset: r.Offset, LastOffset: r.Offset,
	})
	w.round().bytes += int64(r.Size())
	return nil
}

func (w *worker) seal(r log.Record, entry *ledger.Entry) {
	entry.Sealed, entry.LastOffset = true, r.Offset
	w.saveEntry(entry)
	seal := target.Seal{Generation: generationOf(entry), FirstOffset: entry.FirstOffset, Offset: r.Offset, Rows: entry.Rows, Shards: w.shards(), Files: r.Value}
	if j := w.jobOf(seal.Generation); j != nil {
		j.Phase, seal.Replaces, seal.Staged = replacing, true, j.Staged
		for _, earlier := range w.byPartition[entry.Partition] {
			if earlier != entry {
				j.Superseded = append(j.Superseded, earlier.Generation)
			}
		}
		w.saveJob(j)
	}
	round := w.round()
	round.seals, round.endsWithSeal = append(round.seals, seal), true
	round.bytes += int64(r.Size())
}

func (w *worker) data(ctx context.Context, r log.Record, entry *ledger.Entry) error {
	rows, err := target.RowsOf(r, generationOf(entry))
	if err != nil {
		return err
	}
	kept := rows.Wanted()
	if repairs {
		if err := w.presence.Subtract(ctx, rows); err != nil {
			return err
		}
	}
	if err := w.send(ctx, entry.Partition, rows); err != nil {
		return err
	}
	entry.Rows, entry.LastOffset = entry.Rows+int64(kept), r.Offset
	w.saveEntry(entry)
	round := w.round()
	round.rows, round.bytes, round.endsWithSeal = round.rows+kept, round.bytes+int64(r.Size()), false
	if entry.Sealed && round.tailed.IsZero() {
		round.tailed = time.Now()
	}
	return nil
}

// send passes on the rows that are wanted, in as many rounds as batch_rows demands.
func (w *worker) send(ctx context.Context, partition string, rows *target.Rows) error {
	for rows.Wanted() > 0 {
		if err := w.awaitSwap(ctx, partition); err != nil {
			return err
		}
		var stage *target.Generation
		if j := w.staging(partition); j != nil {
			stage = &j.Generation
		}
		if !w.round().hasRoom(w.writer, w.batchRows(), stage, partition, rows) {
			if err := w.endRound(ctx); err != nil {
				return err
			}
			continue // the round's end may have been the swap
		}
		if err := w.open.write(ctx, w.writer, stage, partition, rows.Cut(w.batchRows())); err != nil {
			return err
		}
	}
	return nil
}
