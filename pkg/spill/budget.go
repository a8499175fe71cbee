package spill

import (
	"cmp"
	"slices"
	"sync/atomic"
)

// Account is one user's part of the memory budget.
type Account struct {
	store *Store
	bytes atomic.Int64
	evict func() error
}

// Limit is the memory that the accounts share.
func (s *Store) Limit() int64 { return s.limit }

// Over reports whether the accounts together exceed the budget.
func (s *Store) Over() bool { return s.used.Load() > s.limit }

// AddInFlight counts bytes that cannot be evicted and will soon be gone, such as those of an open
// transaction. It reports whether all users together hold too many: a quarter on top of the budget.
func (s *Store) AddInFlight(bytes int64) (full bool) { return s.inFlight.Add(bytes) > s.limit/4 }

// Join opens an account. Any goroutine's Relieve may call evict, even just after Close. It should
// move the user's state to disk and call Set, or return at once if the user is busy.
func (s *Store) Join(evict func() error) *Account {
	a := &Account{store: s, evict: evict}
	s.accountsMu.Lock()
	defer s.accountsMu.Unlock()
	s.accounts[a] = struct{}{}
	return a
}

// Set states how much memory the user holds.
func (a *Account) Set(bytes int64) { a.store.used.Add(bytes - a.bytes.Swap(bytes)) }

// Close gives the account's memory back.
func (a *Account) Close() {
	a.Set(0)
	a.store.accountsMu.Lock()
	defer a.store.accountsMu.Unlock()
	delete(a.store.accounts, a)
}

// Relieve evicts the largest users until the budget is kept. Each user calls it after it has grown,
// at a moment when it could be evicted itself.
func (s *Store) Relieve() error { return s.relieve(func(a *Account) error { return a.evict() }) }

// Relieve is Store.Relieve for a user that is busy, and that is evicted by own if its turn comes.
func (a *Account) Relieve(own func() error) error {
	return a.store.relieve(func(victim *Account) error {
		if victim == a {
			return own()
		}
		return victim.evict()
	})
}

func (s *Store) relieve(evict func(*Account) error) error {
	// A user may keep what is dearest to it until it is asked a second time.
	for range 2 {
		if !s.Over() {
			return nil
		}
		for _, a := range s.largest() {
			if err := evict(a); err != nil {
				return err
			}
			if !s.Over() {
				return nil
			}
		}
	}
	return nil
}

// largest lists the accounts that hold at least half of an even share, largest first. Evicting the
// others would cost a write each and could free no more than half of the budget.
func (s *Store) largest() []*Account {
	s.accountsMu.Lock()
	defer s.accountsMu.Unlock()
	sizes := map[*Account]int64{}
	var accounts []*Account
	for a := range s.accounts {
		if size := a.bytes.Load(); size > s.limit/int64(2*len(s.accounts)) {
			sizes[a] = size
			accounts = append(accounts, a)
		}
	}
	slices.SortFunc(accounts, func(a, b *Account) int { return cmp.Compare(sizes[b], sizes[a]) })
	return accounts
}
