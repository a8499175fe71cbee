package dedup

import (
	"context"
	"sync/atomic"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/spill"
)

// shard is one shard's state in this process, whoever owns it. It keeps these invariants:
//
//  1. Counts, sets and lists of generations change only under the guard, and only by what has been
//     committed. A commit holds the guard too, so an answer covers every commit that can be seen.
//  2. Key sets take uncommitted keys, but only while busy is set. Then nothing but the owner
//     touches them, no checkpoint is made, and a failure discards the whole state.
//  3. Pebble therefore holds the state topic up to some change, and the topic has all the rest.
type shard struct {
	service *Service
	index   int
	account *spill.Account
	working atomic.Bool // Work is running, so no peer has the shard

	guard  chan struct{} // a lock that can be waited for with a context
	state  *state        // nil until needed, and after a failure
	owned  bool          // so the state is current without reading the topic
	busy   bool          // with a transaction
	failed error         // of an eviction, for the owner to report
	closed bool
}

func newShard(s *Service, index int) *shard {
	sh := &shard{service: s, index: index, guard: make(chan struct{}, 1)}
	sh.account = s.options.Store.Join(sh.evict)
	return sh
}

func (sh *shard) lock(ctx context.Context) error {
	select {
	case sh.guard <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (sh *shard) unlock() { <-sh.guard }

// guarded calls do with the guard held.
func (sh *shard) guarded(ctx context.Context, do func() error) error {
	if err := sh.lock(ctx); err != nil {
		return err
	}
	defer sh.unlock()
	return do()
}

// refresh makes the state current.
func (sh *shard) refresh(ctx context.Context) error {
	o := &sh.service.options
	if sh.closed {
		return fault.Unavailablef("pipeline %s is stopping: ask again", o.Pipeline.Name)
	}
	if sh.state != nil && sh.owned {
		return nil
	}
	if sh.state == nil {
		var err error
		space := o.Store.Space(spaceName(o.Pipeline.Name, sh.index))
		if sh.state, err = loadState(space, o.Incarnation); err != nil {
			sh.discard()
			return err
		}
	}
	return sh.restore(ctx)
}

func (sh *shard) discard() {
	if sh.state != nil {
		sh.state.close()
	}
	sh.state, sh.owned, sh.busy = nil, false, false
	sh.account.Set(0)
}

// saved follows a write to the disk, with its outcome.
func (sh *shard) saved(err error) error {
	if err != nil {
		sh.discard()
		return err
	}
	sh.account.Set(sh.state.bytes)
	return nil
}

// spill takes the next step that frees memory.
func (sh *shard) spill() error {
	if sh.state.draft == nil {
		if err := sh.saved(sh.state.checkpoint(sh.service.options.Incarnation)); err != nil || !sh.service.options.Store.Over() {
			return err
		}
	}
	return sh.saved(sh.state.finishDraft())
}

// tidy follows every change to the state. With crowded, it starts a checkpoint that will be over
// before memory is full.
func (sh *shard) tidy(crowded bool) error {
	s := sh.state
	sh.account.Set(s.bytes)
	var err error
	switch {
	case s.draft != nil && s.draft.ready():
		err = s.finishDraft()
	case s.draft == nil && (crowded || s.checkpointDue()):
		err = s.checkpoint(sh.service.options.Incarnation)
	}
	if err := sh.saved(err); err != nil {
		return err
	}
	return sh.account.Relieve(sh.spill)
}

// evict keeps its error for this shard's owner, so that one pipeline's failure stops no other.
func (sh *shard) evict() error {
	select {
	case sh.guard <- struct{}{}:
		defer sh.unlock()
		if sh.state != nil && !sh.busy {
			sh.failed = sh.spill()
		}
	default:
	}
	return nil
}

// disown keeps the state if it holds nothing uncommitted, since the shard may come back.
func (sh *shard) disown() {
	sh.guard <- struct{}{}
	defer sh.unlock()
	sh.working.Store(false)
	if sh.owned = false; sh.busy {
		sh.discard()
	}
}

func (sh *shard) close() {
	sh.guard <- struct{}{}
	defer sh.unlock()
	sh.discard()
	sh.account.Close()
	sh.closed = true
}
