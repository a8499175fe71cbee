package keyset

import (
	"encoding/binary"
	"sort"

	"github.com/hivetail/hivetail/pkg/spill"
)

// keyBytes is the size of a key in a page: high, then low, both big-endian.
const keyBytes = 16

func (k key) append(dst []byte) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, k.high), k.low)
}

func keyAt(page []byte, i int) key {
	b := page[i*keyBytes:][:keyBytes]
	return key{binary.BigEndian.Uint64(b), binary.BigEndian.Uint64(b[8:])}
}

func pageHas(page []byte, k key) bool {
	n := len(page) / keyBytes
	i := sort.Search(n, func(i int) bool { return !keyAt(page, i).less(k) })
	return i < n && keyAt(page, i) == k
}

// run is sorted keys on disk. No key is in two runs.
type run struct {
	spill.Run
	filter filter
	// reads counts the keys looked up on disk since the filter was last built or dropped.
	reads int64
}

func (r *run) keys() int64 { return r.Bytes / keyBytes }

// cursor passes over sorted keys, in memory or on disk.
type cursor struct {
	keys     []key
	nextPage func() ([]byte, error) // nil in memory
	decoded  []key
}

// fill reports whether any keys are left.
func (c *cursor) fill() (bool, error) {
	if len(c.keys) > 0 || c.nextPage == nil {
		return len(c.keys) > 0, nil
	}
	page, err := c.nextPage()
	c.decoded = c.decoded[:0]
	for i := range len(page) / keyBytes {
		c.decoded = append(c.decoded, keyAt(page, i))
	}
	c.keys = c.decoded
	return len(c.keys) > 0, err
}

// merge visits the cursors' keys in order.
func merge(cursors []*cursor, visit func(key) error) error {
	for {
		live := cursors[:0]
		for _, c := range cursors {
			more, err := c.fill()
			if err != nil {
				return err
			}
			if more {
				live = append(live, c)
			}
		}
		if cursors = live; len(cursors) == 0 {
			return nil
		}
		for emptied := false; !emptied; {
			least := cursors[0]
			for _, c := range cursors[1:] {
				if c.keys[0].less(least.keys[0]) {
					least = c
				}
			}
			if err := visit(least.keys[0]); err != nil {
				return err
			}
			least.keys = least.keys[1:]
			emptied = len(least.keys) == 0
		}
	}
}

// write fills the run, and its filter if it has one, with the cursors' keys.
func (r *run) write(batch *spill.Batch, cursors []*cursor) error {
	page := make([]byte, 0, spill.PageBytes)
	endPage := func() error {
		full := page
		page = page[:0]
		return batch.Add(&r.Run, full[len(full)-keyBytes:], full)
	}
	err := merge(cursors, func(k key) error {
		if r.filter.built() {
			r.filter.add(k)
		}
		if page = k.append(page); len(page) == cap(page) {
			return endPage()
		}
		return nil
	})
	if err != nil || len(page) == 0 {
		return err
	}
	return endPage()
}
