package dedup

import (
	"context"
	"slices"

	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/meter"
	"github.com/hivetail/hivetail/pkg/sequence"
)

// boundEvery is how many bytes go to the state topic before its end is asked for again, which bounds
// what a restore reads only to skip it.
const boundEvery = 4 << 20

// commit writes the transaction's rows, changes and ledger entries, and applies the changes.
func (t *transaction) commit(ctx context.Context) error {
	t.endGrowths()
	changes, err := t.changes()
	if err != nil {
		return err
	}
	offset, err := t.stateOffset(ctx, changes.records)
	if err != nil {
		return err
	}
	position := log.Position{Offset: t.next, Note: t.owner.Position().Note}
	var ids sequence.Range
	if t.holder != nil {
		if ids, err = t.holder.Lease(ctx, sequence.Span{From: t.from, To: t.next}, t.survivors); err != nil {
			return err
		}
		position.Note = t.holder.Note()
	}
	if err := t.appendRows(ctx, ids.First); err != nil {
		return err
	}
	if records := append(changes.records, t.book.records(t.options.Topics.Ledger)...); len(records) > 0 {
		if err := t.owner.Append(ctx, records...); err != nil {
			return err
		}
	}
	return t.guarded(ctx, func() error {
		if err := t.owner.Commit(ctx, position); err != nil {
			return err
		}
		if t.duplicates > 0 {
			t.options.Meter.Rows(meter.Duplicate, t.duplicates)
		}
		if err := t.apply(); err != nil {
			return err
		}
		t.state.unsaved += changes.serial - t.state.serial
		t.state.serial, t.state.offset, t.state.input, t.state.obsolete = changes.serial, offset, t.input, changes.obsolete
		t.busy, t.sweeping = false, len(changes.obsolete) > 0
		return t.tidy(t.crowded())
	})
}

// crowded reports whether memory is nearly full, with much of it in keys that have just grown.
func (t *transaction) crowded() bool {
	space := t.state.space
	return space.Room() < space.Limit()/8 && slices.ContainsFunc(t.growths, func(g *growth) bool { return g.part.keys.Large() })
}

// endGrowths completes the deltas, and forgets those of generations that have ended meanwhile.
func (t *transaction) endGrowths() {
	t.growths = slices.DeleteFunc(t.growths, func(g *growth) bool {
		return g.token != tableToken && !hasState(t.generationsOf(g.partition), g.token)
	})
	for _, g := range t.growths {
		for i, counter := range g.counters {
			if run := counter.Run(); run.Bytes() > 0 {
				g.runs = append(g.runs, namedRun{t.service.tallies[i].id, run})
			}
		}
		g.counters = nil
	}
}

// stateOffset is what the state's offset may become once the transaction has committed. The log does
// not say where appended records land. But its end is asked for before they are sent, and the commit
// then proves that no other owner had written before that end.
func (t *transaction) stateOffset(ctx context.Context, changes []log.Record) (int64, error) {
	offset := t.state.offset
	if t.unbounded >= boundEvery {
		bounds, err := t.options.Log.Bounds(ctx, t.options.Topics.State, t.index)
		if err != nil {
			return 0, err
		}
		offset, t.unbounded = bounds.End, 0
	}
	const overhead = 1024 // a record costs about as much to skip as so many bytes
	for _, r := range changes {
		t.unbounded += len(r.Value) + overhead
	}
	return offset, nil
}

func (t *transaction) appendRows(ctx context.Context, nextID uint64) error {
	var idColumn string
	if id := t.options.Pipeline.ID; id != nil {
		idColumn = id.Column
	}
	for i, f := range t.forwards {
		survivors := f.survivors()
		value, err := f.finish(idColumn, nextID)
		if err != nil {
			return err
		}
		if err := t.owner.Append(ctx, f.header.Record(t.options.Topics.Rows, t.index, value)); err != nil {
			return err
		}
		t.forwards[i], nextID = nil, nextID+uint64(survivors)
	}
	return nil
}

// apply does to the state what a restore would do with the transaction's changes, but for the keys,
// which are there already.
func (t *transaction) apply() error {
	for _, g := range t.growths {
		if err := t.state.addRuns(g.part, &g.delta); err != nil {
			return err
		}
	}
	for name, generations := range t.generations {
		if err := t.state.setGenerations(name, generations); err != nil {
			return err
		}
	}
	return nil
}
