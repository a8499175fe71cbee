package keyset

import (
	"context"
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
	table  *table // has the keys until they are on disk
	// reads counts the keys looked up on disk since the filter was last built or dropped.
	reads int64
}

func (r *run) keys() int64 { return r.Bytes / keyBytes }

func (r *run) bytes() int64 {
	if r.table != nil {
		return r.table.bytes()
	}
	return r.filter.blocks.bytes()
}

func (r *run) free() {
	if r.filter.blocks.free(); r.table != nil {
		r.table.free()
	}
}

func (r *run) sorted(view *spill.View) source {
	nextPage := view.Pages(r.Run, nil)
	var keys []key
	return func() ([]key, error) {
		page, err := nextPage()
		keys = keys[:0]
		for i := range len(page) / keyBytes {
			keys = append(keys, keyAt(page, i))
		}
		return keys, err
	}
}

// write fills the run, and its filter if it has one, with the sources' keys.
func (r *run) write(ctx context.Context, batch *spill.Batch, sources []source) error {
	page := make([]byte, 0, spill.PageBytes)
	endPage := func() error {
		full := page
		page = page[:0]
		return batch.Add(&r.Run, full[len(full)-keyBytes:], full)
	}
	err := merge(sources, func(keys []key) error {
		if r.filter.built() {
			r.filter.add(keys)
		}
		for _, k := range keys {
			if page = k.append(page); len(page) == cap(page) {
				if err := endPage(); err != nil {
					return err
				}
			}
		}
		return ctx.Err()
	})
	if err != nil || len(page) == 0 {
		return err
	}
	return endPage()
}
