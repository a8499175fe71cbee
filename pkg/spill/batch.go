package spill

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// tableBytes bounds a table, whose file stays on disk while any of its runs does.
const tableBytes = 64 << 20

// Batch writes runs, one after the other.
type Batch struct {
	space   *Space
	paths   []string
	table   *sstable.Writer
	written int // to table
	key     []byte
}

// Write adds the runs that fill writes, together with the manifest that it returns unless that is
// nil: all of it or, after an error or a crash, none.
func (s *Space) Write(fill func(*Batch) (manifest []byte, err error)) error {
	b := &Batch{space: s}
	manifest, err := fill(b)
	err = cmp.Or(err, b.endTable()) // closing a table repeats the error of its last write
	if err == nil && manifest != nil {
		// In a table of its own, since one that held runs too would span all the runs between.
		err = cmp.Or(b.set(s.manifestKey(), manifest), b.endTable())
	}
	if err == nil && len(b.paths) > 0 {
		err = b.ingest()
	}
	if err != nil {
		for _, path := range b.paths {
			_ = os.Remove(path) // the store's next start removes what this cannot
		}
	}
	return err
}

// NewRun starts a run, and ends the one before.
func (b *Batch) NewRun() Run {
	b.space.lastID++
	return Run{ID: b.space.lastID}
}

// Add appends a page to the newest run. last is the highest key in the page.
func (b *Batch) Add(run *Run, last, page []byte) error {
	b.key = append(b.space.appendRunKey(b.key[:0], run.ID), last...)
	run.Bytes += int64(len(page))
	if err := b.set(b.key, page); err != nil {
		return err
	}
	if b.written >= tableBytes {
		return b.endTable()
	}
	return nil
}

func (b *Batch) set(key, value []byte) error {
	store := b.space.store
	if b.table == nil {
		db, err := store.open()
		if err != nil {
			return err
		}
		path := filepath.Join(store.incoming(), fmt.Sprintf("%d.sst", store.files.Add(1)))
		file, err := vfs.Default.Create(path, vfs.WriteCategoryUnspecified)
		if err != nil {
			return store.failure(err)
		}
		b.paths = append(b.paths, path)
		if store.temporary {
			file = unsynced{file}
		}
		b.written = 0
		// A page is found by its last key. An index that named a higher one, as it does by default to save
		// bytes, would send most lookups to the page before theirs first.
		exact := *sstable.DefaultComparer
		exact.Separator = func(dst, last, _ []byte) []byte { return append(dst, last...) }
		b.table = sstable.NewWriter(objstorageprovider.NewFileWritable(file), sstable.WriterOptions{
			TableFormat: db.TableFormat(), Compression: sstable.NoCompression, Comparer: &exact,
		})
	}
	b.written += len(value)
	return store.failure(b.table.Set(key, value))
}

func (b *Batch) endTable() error {
	if b.table == nil {
		return nil
	}
	table := b.table
	b.table = nil
	return b.space.store.failure(table.Close())
}

func (b *Batch) ingest() error {
	db, err := b.space.store.open()
	if err != nil {
		return err
	}
	return b.space.store.failure(db.Ingest(context.Background(), b.paths))
}

// unsynced is a file that need not outlive its process.
type unsynced struct{ vfs.File }

func (unsynced) Sync() error { return nil }
