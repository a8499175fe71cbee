package sequence

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
)

// flaky is a store that does what JetStream may: stale reads, and swaps with no answer.
type flaky struct {
	*Memory
	earlier map[string]revised
	faults  []string // for the next calls
}

func (f *flaky) next(kind string) bool {
	if len(f.faults) == 0 || f.faults[0] != kind {
		return false
	}
	f.faults = f.faults[1:]
	return true
}

func (f *flaky) Get(ctx context.Context, key string) ([]byte, uint64, error) {
	if f.next("stale") {
		return f.earlier[key].value, f.earlier[key].revision, nil
	}
	return f.Memory.Get(ctx, key)
}

func (f *flaky) Swap(ctx context.Context, key string, value []byte, revision uint64) error {
	if f.next("lost request") {
		return fault.Unavailablef("timed out")
	}
	f.earlier[key] = f.values[key]
	err := f.Memory.Swap(ctx, key, value, revision)
	if f.next("lost reply") {
		return fault.Unavailablef("timed out")
	}
	return err
}

// world is a pipeline reduced to what numbering needs.
type world struct {
	store     *flaky
	leaser    Leaser
	positions []log.Position // by shard
	latest    []*owner
	committed []Range
	loaded    uint64
}

func newWorld(shards int) *world {
	w := &world{store: &flaky{}, positions: make([]log.Position, shards), latest: make([]*owner, shards)}
	w.wipe()
	w.leaser = NewDirect(w.store)
	return w
}

func (w *world) wipe() { w.store.Memory, w.store.earlier = &Memory{}, map[string]revised{} }

func (w *world) survey(context.Context) (Survey, error) {
	s := Survey{Loaded: w.loaded}
	for _, p := range w.positions {
		s.Notes = append(s.Notes, p.Note)
	}
	return s, nil
}

// owner is one turn at a shard, which a test can pause between any two steps.
type owner struct {
	log.Shard // for the methods that a holder does not use
	world     *world
	index     int
	position  log.Position
	holder    *Holder
	grant     *Grant
}

func (w *world) take(index int) *owner {
	w.latest[index] = &owner{world: w, index: index, position: w.positions[index]}
	return w.latest[index]
}

func (o *owner) Position() log.Position { return o.position }

func (o *owner) Commit(_ context.Context, p log.Position) error {
	if o.world.latest[o.index] != o {
		return log.ErrFenced
	}
	o.position, o.world.positions[o.index] = p, p
	return p.Check()
}

// survivors is how many rows of a span need IDs. Some offsets have none.
func survivors(s Span) (n int) {
	for offset := s.From; offset < s.To; offset++ {
		n += int(offset%3) * 500
	}
	return n
}

func (o *owner) join() (err error) {
	o.holder, err = Join(context.Background(), o.world.leaser, Membership{"库.表", strconv.Itoa(o.index), o.world.survey}, o)
	return err
}

func (o *owner) lease(length int64) error {
	span := Span{o.position.Offset, o.position.Offset + length}
	if open, ok := o.holder.Open(); ok {
		if span.To = open.Span.From; span.From == span.To {
			span = open.Span
		}
	}
	granted, err := o.holder.Lease(context.Background(), span, survivors(span))
	o.grant = &Grant{span, granted}
	return err
}

func (o *owner) commit() error {
	err := o.Commit(context.Background(), log.Position{Offset: o.grant.Span.To, Note: o.holder.Note()})
	if err == nil && o.grant.Range.Count > 0 {
		o.world.committed = append(o.world.committed, o.grant.Range)
	}
	o.grant = nil
	return err
}

func (o *owner) step(length int64) error {
	switch {
	case o.holder == nil:
		return o.join()
	case o.grant == nil:
		return o.lease(length)
	}
	return o.commit()
}

func TestIDsAreUniqueAndWithoutLossGapless(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(rapid.IntRange(1, 3).Draw(t, "shards"))
		before := rapid.Uint64Range(0, 1000).Draw(t, "IDs in the table")
		w.loaded = before
		wipes := rapid.Bool().Draw(t, "wipes")
		var owners []*owner
		for range 200 {
			switch action := rapid.IntRange(0, 19).Draw(t, "action"); {
			case action == 19 && wipes:
				w.wipe()
			case action == 18:
				w.store.faults = rapid.SliceOfN(rapid.SampledFrom([]string{"stale", "lost request", "lost reply"}), 1, 2).Draw(t, "faults")
			case action == 17 && len(w.committed) > 0:
				w.loaded = max(w.loaded, rapid.SampledFrom(w.committed).Draw(t, "loaded").Last())
			case action >= 14 || len(owners) == 0:
				owners = append(owners, w.take(rapid.IntRange(0, len(w.positions)-1).Draw(t, "shard")))
			default:
				i := len(owners) - 1 - rapid.IntRange(0, len(owners)-1).Draw(t, "owner")
				if err := owners[i].step(rapid.Int64Range(1, 4).Draw(t, "length")); err != nil {
					if !isFenced(err) {
						t.Fatal(err)
					}
					owners = slices.Delete(owners, i, i+1)
				}
			}
		}
		for shard := range w.positions {
			o := w.take(shard)
			for range 5 { // join, and commit the offsets before an open grant and then the grant
				require.NoError(t, o.step(1))
			}
		}
		slices.SortFunc(w.committed, func(a, b Range) int { return cmp.Compare(a.First, b.First) })
		last := before
		for _, r := range w.committed {
			if require.Greater(t, r.First, last); !wipes {
				require.Equal(t, last+1, r.First)
			}
			last = r.Last()
		}
	})
}
