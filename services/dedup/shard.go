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

func (sh *shard) checkpoint() error {
	if err := sh.state.checkpoint(sh.service.options.Incarnation); err != nil {
		sh.discard()
		return err
	}
	sh.account.Set(sh.state.bytes)
	return nil
}

// tidy follows every change to the state.
func (sh *shard) tidy() error {
	sh.account.Set(sh.state.bytes)
	if sh.state.checkpointDue() {
		if err := sh.checkpoint(); err != nil {
			return err
		}
	}
	return sh.account.Relieve(sh.checkpoint)
}

// evict keeps its error for this shard's owner, so that one pipeline's failure stops no other.
func (sh *shard) evict() error {
	select {
	case sh.guard <- struct{}{}:
		defer sh.unlock()
		if sh.state != nil && !sh.busy {
			sh.failed = sh.checkpoint()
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
