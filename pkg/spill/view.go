package spill

import (
	"bytes"

	"github.com/cockroachdb/pebble/v2"
)

// View reads the runs that a space held when the view was made, from one goroutine at a time.
type View struct {
	space      *Space
	pages      *pebble.Iterator
	key, limit []byte
}

// View is for a space that has runs.
func (s *Space) View() (*View, error) {
	db, err := s.store.open()
	if err != nil {
		return nil, err
	}
	pages, err := db.NewIter(nil)
	if err != nil {
		return nil, s.store.failure(err)
	}
	return &View{space: s, pages: pages}, nil
}

// Page returns the run's first page whose last key is at least from, and that key; or nil. Both are
// valid until the view's next use.
func (v *View) Page(run Run, from []byte) (page, last []byte, err error) {
	v.key = v.space.appendRunKey(v.key[:0], run.ID)
	prefix := len(v.key)
	v.key = append(v.key, from...)
	// Without a limit, Pebble would step through the next few pages before it tried its index.
	v.limit = v.space.appendRunKey(v.limit[:0], run.ID+1)
	if v.pages.SeekGEWithLimit(v.key, v.limit) != pebble.IterValid || !bytes.HasPrefix(v.pages.Key(), v.key[:prefix]) {
		return nil, nil, v.space.store.failure(v.pages.Error())
	}
	page, err = v.pages.ValueAndErr()
	return page, v.pages.Key()[prefix:], v.space.store.failure(err)
}

// Pages returns a function that gives the run's pages one by one, starting as Page does, and then
// nil. A page is valid until that function's next call, whatever else the view is used for.
func (v *View) Pages(run Run, from []byte) func() ([]byte, error) {
	next := bytes.Clone(from)
	var kept []byte
	return func() ([]byte, error) {
		page, last, err := v.Page(run, next)
		if page == nil || err != nil {
			return nil, err
		}
		next = append(append(next[:0], last...), 0)
		kept = append(kept[:0], page...)
		return kept, nil
	}
}

// Close frees the view. The errors that it met have all been returned before.
func (v *View) Close() { _ = v.pages.Close() }
