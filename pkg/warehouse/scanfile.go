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

	// These are set from begin until cut.
	reader format.Reader
	first  format.Chunk
	err    error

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

// fetch reads the file whole if it is small. ORC and Parquet are decoded as they are cut, so that
// starts here too, on several cores.
func (s *scanner) fetch(ctx context.Context, f *scanFile) (err error) {
	f.content, err = storage.ReadIfSmall(ctx, f.fs, f.entry)
	if err != nil || f.content == nil || IsText(f.partition.Storage) {
		return f.explain(err)
	}
	return s.begin(ctx, f)
}

// begin opens the file unless it has been fetched, and cuts its first chunk. An error in the content
// waits for the file's turn.
func (s *scanner) begin(ctx context.Context, f *scanFile) error {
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
	options := s.table.Options(*f.partition)
	options.Select, options.Clean, options.ChunkBytes = s.stored, s.Clean, func() int { return s.chunkBytes(f.partition.Storage) }
	f.reader, f.err = NewReader(f.partition.Storage, input, options)
	if f.err == nil {
		f.first, f.err = f.reader.Next()
	}
	return nil
}

// cut emits a file's chunks for as long as running is not done.
func (s *scanner) cut(ctx, running context.Context, f *scanFile, emit func(piece) error) error {
	if err := running.Err(); err != nil {
		return err // no row may follow a file that failed
	}
	f.users.Add(1)
	defer s.release(f)
	if f.reader == nil && f.err == nil {
		if err := s.begin(ctx, f); err != nil {
			return err
		}
	}
	reader, chunk, err := f.reader, f.first, f.err
	if f.reader, f.first = nil, (format.Chunk{}); reader == nil {
		return err
	}
	for seq := f.number << 32; err == nil; seq++ {
		f.users.Add(1)
		if err = cmp.Or(emit(piece{file: f, chunk: chunk, seq: seq}), running.Err()); err == nil {
			chunk, err = reader.Next()
		}
	}
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a file cut short
		err = nil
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
