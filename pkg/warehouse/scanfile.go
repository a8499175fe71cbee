package warehouse

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/storage"
)

// scanFile is a file in a scan.
type scanFile struct {
	number    int64 // in source order
	partition *hive.Partition
	fs        storage.FS
	entry     storage.Entry

	content []byte       // of a small file, once fetched
	handle  storage.File // of any other, while it is open
	users   atomic.Int32 // its reader, and the chunks not yet decoded
}

func (f *scanFile) url() string { return f.fs.URL(f.entry.Path) }

func (s *scanner) listFiles(ctx context.Context) ([]*scanFile, error) {
	listings := make([]Listing, len(s.Partitions))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(storage.Fetchers)
	for i, p := range s.Partitions {
		group.Go(func() (err error) {
			listings[i], err = s.table.Files(ctx, p)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var files []*scanFile
	for i, l := range listings {
		if !s.SkipUploads && len(l.Uploads) > 0 {
			l.Files = slices.SortedFunc(slices.Values(slices.Concat(l.Files, l.Uploads)), byPath)
		}
		for _, entry := range l.Files {
			files = append(files, &scanFile{number: int64(len(files)), partition: &s.Partitions[i], fs: l.FS, entry: entry})
			s.total += entry.Size
		}
	}
	s.Report.Files = len(files)
	return files, nil
}

// explain words a failure to open or to fetch the file.
func (f *scanFile) explain(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s was removed or replaced while the table was being read; run the command again", f.url())
	}
	return err
}

// fetch reads the file whole if it is small.
func (f *scanFile) fetch(ctx context.Context) (err error) {
	f.content, err = storage.ReadIfSmall(ctx, f.fs, f.entry)
	return f.explain(err)
}

// cut emits a file's chunks for as long as running is not done.
func (s *scanner) cut(ctx, running context.Context, f *scanFile, emit func(piece) error) error {
	if err := running.Err(); err != nil {
		return err // no row may follow a file that failed
	}
	input := format.Input{ReaderAt: bytes.NewReader(f.content), Path: f.url(), Size: int64(len(f.content))}
	if f.content == nil {
		handle, err := f.fs.Open(ctx, f.entry)
		if err != nil {
			return f.explain(err)
		}
		input.ReaderAt, input.Size = handle, handle.Size()
		s.mu.Lock()
		f.handle, s.open[f] = handle, true
		s.mu.Unlock()
	}
	f.content = nil
	f.users.Add(1)
	defer s.release(f)

	options := s.table.Options(*f.partition)
	options.Select, options.Clean, options.ChunkBytes = s.stored, s.Clean, func() int { return s.chunkBytes(f.partition.Storage) }
	reader, err := NewReader(f.partition.Storage, input, options)
	if err != nil {
		return err
	}
	for seq := f.number << 32; err == nil; seq++ {
		var chunk format.Chunk
		if chunk, err = reader.Next(); err == io.EOF { //nolint:errorlint // a wrapped EOF is a file cut short
			return reader.Close()
		}
		if err == nil {
			f.users.Add(1)
			err = cmp.Or(emit(piece{file: f, chunk: chunk, seq: seq}), running.Err())
		}
	}
	return errors.Join(err, reader.Close())
}

// release closes a file after its last use. A failure to close what was only read loses nothing.
func (s *scanner) release(f *scanFile) {
	if f.users.Add(-1) == 0 && f.handle != nil {
		s.mu.Lock()
		delete(s.open, f)
		s.mu.Unlock()
		_ = f.handle.Close()
		f.handle = nil
	}
}

// closeAll closes the files whose chunks a failed scan left undecoded.
func (s *scanner) closeAll() {
	for f := range s.open {
		_ = f.handle.Close()
	}
}
