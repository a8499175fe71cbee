package keyset

import (
	"cmp"
	"sync"

	"github.com/hivetail/hivetail/pkg/fingerprint"
	"github.com/hivetail/hivetail/pkg/spill"
)

// Scratch is a set for a one-shot command, which spills by itself. It is safe for concurrent use.
type Scratch struct {
	store   *spill.Store
	account *spill.Account

	mu  sync.Mutex
	set *Set
}

// NewScratch returns an empty set in a temporary store. The name is unique within the store.
func NewScratch(store *spill.Store, name string) *Scratch {
	s := &Scratch{store: store, set: New(store.Space(name), nil)}
	s.account = store.Join(s.evict)
	return s
}

// Add is Set.Add.
func (s *Scratch) Add(sums []fingerprint.Sum, fresh []int32) ([]int32, error) {
	s.mu.Lock()
	fresh, err := s.set.Add(sums, fresh)
	s.account.Set(s.set.Bytes())
	s.mu.Unlock()
	if err != nil {
		return fresh, err
	}
	return fresh, s.store.Relieve()
}

func (s *Scratch) evict() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.store.Over() {
		return nil
	}
	err := s.set.space.Write(func(b *spill.Batch) ([]byte, error) { return nil, s.set.Flush(b) })
	if err := cmp.Or(err, s.set.Wait()); err != nil {
		return err
	}
	s.account.Set(s.set.Bytes())
	return s.set.space.Prune(s.set.Runs())
}

// Close frees the set's memory and disk.
func (s *Scratch) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.account.Close()
	s.set.Close()
	_ = s.set.space.Prune(nil) // or else it goes with the temporary store
}
