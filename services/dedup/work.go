package dedup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hivetail/hivetail/pkg/ledger"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/sequence"
	"github.com/hivetail/hivetail/pkg/topics"
)

const (
	// linger is how long the input must be dry before a transaction ends.
	linger = 2 * time.Millisecond
	// maxAge ends a transaction whose input trickles without a pause.
	maxAge = 200 * time.Millisecond
)

// IDs says where a pipeline's IDs come from.
type IDs struct {
	Leaser   sequence.Leaser
	Sequence string
	// Survey is sequence.Membership's. The notes are those of dedup's group on the raw topics.
	Survey func(context.Context) (sequence.Survey, error)
}

// worker is one ownership of a shard.
type worker struct {
	*shard
	options *Options
	owner   log.Shard
	holder  *sequence.Holder // nil if rows get no IDs
	book    *book

	reader  log.Reader
	pending []log.Record // read, and not yet taken into a transaction
	next    int64        // the offset up to which raw has been taken

	// unbounded is how much has been written to the state topic since its end was last asked for.
	unbounded int
	sweeping  bool // tombstones are still to be written, whether or not there is input
}

// Work runs one shard until ctx ends or something fails. It is the work of log.Log.Own on the raw
// topic, and may be called again after any error.
func (s *Service) Work(ctx context.Context, owner log.Shard) error {
	o := &s.options
	if owner.Index() >= len(s.shards) {
		return fmt.Errorf("topic %s has a shard %d, but the pipeline has %d shards", o.Topics.Raw, owner.Index(), len(s.shards))
	}
	w := &worker{shard: s.shards[owner.Index()], options: o, owner: owner, next: owner.Position().Offset}
	w.working.Store(true)
	defer w.disown()
	if err := w.recover(ctx); err != nil {
		return err
	}
	var err error
	if o.Pipeline.ID != nil {
		w.holder, err = sequence.Join(ctx, o.IDs.Leaser, sequence.Membership{
			Sequence: o.IDs.Sequence, Survey: o.IDs.Survey,
			Holder: fmt.Sprintf("%s/%s/%d", o.Pipeline.Name, o.Incarnation, w.index),
		}, owner)
		if err != nil {
			return err
		}
	}
	if w.reader, err = o.Log.Read(ctx, o.Topics.Raw, w.index, w.next); err != nil {
		return err
	}
	defer w.reader.Close()
	for {
		if err := w.transact(ctx); err != nil {
			return err
		}
	}
}

// recover restores the state, and checks it against the ledger, which the same transactions wrote.
func (w *worker) recover(ctx context.Context) error {
	entries, err := ledger.Load(ctx, w.options.Log, w.options.Topics.Ledger, topics.Dedup, w.index)
	if err != nil {
		return err
	}
	w.book = newBook(w.index, entries)
	input := int64(0)
	for _, e := range entries {
		input = max(input, e.LastOffset+1)
	}
	return w.guarded(ctx, func() error {
		if err := w.refresh(ctx); err != nil {
			return err
		}
		switch {
		case w.state.input >= input:
			w.owned, w.failed, w.sweeping = true, nil, len(w.state.obsolete) > 0
			return nil
		case w.options.Throwaway:
			return errors.New("the keys seen so far went with the last error: run the command again")
		default:
			return fmt.Errorf("topic %s shard %d covers topic %s up to offset %d, but dedup has passed offset %d, so duplicates could get through: restore that topic, or give the pipeline a new name",
				w.options.Topics.State, w.index, w.options.Topics.Raw, w.state.input, input)
		}
	})
}

// transact waits for input, and takes one transaction's worth of it through to its commit.
func (w *worker) transact(ctx context.Context) error {
	// An idle shard is not busy, so its state can be evicted.
	for len(w.pending) == 0 && w.reader.Offset() <= w.next && !w.sweeping {
		if err := w.idle(ctx); err != nil {
			return err
		}
	}
	err := w.guarded(ctx, func() error {
		if !w.owned {
			return cmp.Or(w.failed, errors.New("the shard's state was dropped"))
		}
		w.busy = true
		return nil
	})
	if err != nil {
		return err
	}
	t := newTransaction(w)
	defer t.close()
	if err := w.fill(ctx, t); err != nil {
		return err
	}
	return t.commit(ctx)
}

// idle waits for input. While a checkpoint is under way it waits only briefly, and then sees to that.
func (w *worker) idle(ctx context.Context) error {
	drafting := false
	err := w.guarded(ctx, func() error {
		if !w.owned || w.state.draft == nil {
			return nil
		}
		drafting = true
		return w.tidy(false)
	})
	switch {
	case err != nil:
	case drafting:
		_, err = w.readWithin(ctx, maxAge)
	default:
		w.pending, err = w.reader.Next(ctx)
	}
	return err
}

func (w *worker) readWithin(ctx context.Context, limit time.Duration) (came bool, err error) {
	brief, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	w.pending, err = w.reader.Next(brief)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return false, nil
	}
	return err == nil, err
}

// fill takes records until the input runs dry or the transaction is full.
func (w *worker) fill(ctx context.Context, t *transaction) error {
	end, fixed := w.fixedEnd()
	deadline := time.Now().Add(maxAge)
	for {
		for len(w.pending) > 0 {
			r := w.pending[0]
			if fixed && r.Offset >= end {
				w.next = end
				return nil
			}
			if err := t.add(ctx, r); err != nil {
				return fmt.Errorf("topic %s shard %d offset %d: %w", r.Topic, r.Shard, r.Offset, err)
			}
			w.pending[0], w.pending, w.next = log.Record{}, w.pending[1:], r.Offset+1
			if !fixed && t.full {
				return nil
			}
		}
		w.next = w.reader.Offset()
		var err error
		switch {
		case fixed && w.next >= end:
			w.next = end
			return nil
		case fixed:
			w.pending, err = w.reader.Next(ctx)
		case time.Now().After(deadline):
			return nil
		default:
			if came, err := w.readWithin(ctx, linger); !came {
				return err
			}
		}
		if err != nil {
			return err
		}
	}
}

// fixedEnd says where the transaction must end, if a former owner leased IDs that it did not commit.
// The same span has the same survivors, and so uses up exactly those IDs.
func (w *worker) fixedEnd() (int64, bool) {
	if w.holder == nil {
		return 0, false
	}
	grant, open := w.holder.Open()
	if w.next < grant.Span.From {
		return grant.Span.From, open
	}
	return grant.Span.To, open
}
