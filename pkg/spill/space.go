package spill

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// PageBytes is the size at which a run's writer should end a page.
const PageBytes = 4096

// Run names a sorted sequence of pages on disk. It never changes.
type Run struct {
	ID    uint64 `json:"id"`
	Bytes int64  `json:"bytes"`
}

// Space is the part of a store that one user writes, from one goroutine at a time.
//
// A page's key is the space's name, NUL, 'r', the run's ID and the page's last key. So runs never
// overlap and Pebble has nothing to compact. The manifest's key ends in 'm'.
type Space struct {
	store  *Store
	prefix []byte
	lastID uint64
	held   []uint64 // see Hold
}

// Space returns the space of that name, which holds no NUL. A user of a store that is not
// temporary calls Prune before its first write.
func (s *Store) Space(name string) *Space {
	return &Space{store: s, prefix: []byte(name + "\x00")}
}

// Limit is the store's memory budget.
func (s *Space) Limit() int64 { return s.store.limit }

// Room is what is left of it.
func (s *Space) Room() int64 { return s.store.limit - s.store.used.Load() }

// AddFiltered counts keys that want a filter in memory, and returns their number in the whole store.
func (s *Space) AddFiltered(keys int64) int64 { return s.store.filtered.Add(keys) }

// Hold starts a run that another goroutine may Write while the space is in use. Prune spares it
// until Release.
func (s *Space) Hold() Run {
	s.lastID++
	s.held = append(s.held, s.lastID)
	return Run{ID: s.lastID}
}

// Release ends a Hold.
func (s *Space) Release(run Run) {
	s.held = slices.DeleteFunc(s.held, func(id uint64) bool { return id == run.ID })
}

func (s *Space) manifestKey() []byte { return append(slices.Clip(s.prefix), 'm') }

func (s *Space) appendRunKey(dst []byte, id uint64) []byte {
	return binary.BigEndian.AppendUint64(append(append(dst, s.prefix...), 'r'), id)
}

// Manifest returns what the last Batch committed as its manifest, or nil.
func (s *Space) Manifest() ([]byte, error) {
	db, err := s.store.existing()
	if db == nil {
		return nil, err
	}
	value, closer, err := db.Get(s.manifestKey())
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, s.store.failure(err)
	}
	return bytes.Clone(value), closer.Close()
}

// Clear deletes the manifest and every run.
func (s *Space) Clear() error {
	db, err := s.store.existing()
	if db == nil {
		return err
	}
	span := pebble.KeyRange{Start: s.manifestKey(), End: s.appendRunKey(nil, math.MaxUint64)}
	return s.store.failure(db.Excise(context.Background(), span))
}

// Retain clears each space whose name is not wanted. None of those may be in use.
func (s *Store) Retain(wanted func(name string) bool) (err error) {
	db, err := s.existing()
	if db == nil {
		return err
	}
	keys, err := db.NewIter(nil)
	if err != nil {
		return s.failure(err)
	}
	defer func() { err = errors.Join(err, s.failure(keys.Close())) }()
	for found := keys.First(); found; {
		prefix, _, _ := bytes.Cut(keys.Key(), []byte{0})
		name := string(prefix)
		if !wanted(name) {
			if err := s.Space(name).Clear(); err != nil {
				return err
			}
		}
		found = keys.SeekGE([]byte(name + "\x01"))
	}
	return nil
}

// Prune deletes every run but the live ones. Views that are open still see them all.
func (s *Space) Prune(live []Run) (err error) {
	db, err := s.store.existing()
	if db == nil {
		return err
	}
	pages, err := db.NewIter(nil)
	if err != nil {
		return s.store.failure(err)
	}
	defer func() { err = s.store.failure(errors.Join(err, pages.Close())) }()

	ids := append([]uint64{math.MaxUint64}, s.held...)
	for _, r := range live {
		ids = append(ids, r.ID)
		s.lastID = max(s.lastID, r.ID)
	}
	slices.Sort(ids)
	next := uint64(0)
	for _, id := range ids {
		gap := pebble.KeyRange{Start: s.appendRunKey(nil, next), End: s.appendRunKey(nil, id)}
		if next < id && pages.SeekGE(gap.Start) && bytes.Compare(pages.Key(), gap.End) < 0 {
			if err := db.Excise(context.Background(), gap); err != nil {
				return err
			}
		}
		next = id + 1
	}
	return nil
}

// MergeFrom says which runs to merge, given their sizes from oldest to newest: those from the
// returned index on. Runs are merged about fanIn at a time with others of their size, so that both
// their number and the times that a key is rewritten grow with the logarithm of the total.
func MergeFrom(sizes []int64, fanIn int64) int {
	from, later := len(sizes)-1, int64(0)
	for i, size := range slices.Backward(sizes) {
		if later >= (fanIn-1)*size {
			from = i
		}
		later += size
	}
	return from
}
