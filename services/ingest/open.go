package ingest

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/progress"
	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/warehouse"
)

const (
	// sampleBytes at each end of what was read show whether a file is still the same.
	sampleBytes = 32 << 10
	// A new file up to wholeBytes long is fetched in one read, ahead of its turn.
	wholeBytes = 256 << 10
)

// task is the reading of one file in a round. Nothing changes it once its file is open.
type task struct {
	partition *partition
	entry     storage.Entry
	before    progress.File // its progress when the round began; zero for a new file
	only      []int64       // in a retry, the rows to read, from 0

	input    format.Input
	sample   uint64
	tailable bool
	growing  bool
	idle     bool // the file has nothing new
	unready  bool // it is to be left as it is for now
	err      error
	close    func()
}

func newTask(p *partition, entry storage.Entry) *task {
	return &task{partition: p, entry: entry, close: func() {}}
}

// openFile opens a task's file, and checks that what was read of it is still there.
func (w *worker) openFile(ctx context.Context, t *task) {
	listing := t.partition.listing
	file, err := listing.FS.Open(ctx, t.entry)
	if err != nil {
		t.err = err
		return
	}
	// A round may end before it gets to a file that it has opened ahead.
	closeFile := func() { _ = file.Close() } // nothing was written
	stop := context.AfterFunc(ctx, closeFile)
	t.close = func() {
		if stop() {
			closeFile()
		}
	}
	t.input = format.Input{ReaderAt: file, Path: listing.FS.URL(t.entry.Path), Size: file.Size()}
	t.growing, t.tailable = file.Growing(), warehouse.Tailable(t.partition.place.Storage, t.entry.Path)
	// A local file only seems to grow for a while after its last write, which a one-shot run need
	// not wait for: a compressed or columnar file that is not whole shows itself as damaged.
	if t.unready = t.growing && !t.tailable && (!w.Once || !listing.isLocal()); !t.unready {
		t.err = t.check(listing.isLocal())
	}
}

func (t *task) check(local bool) (err error) {
	f, in := &t.before, &t.input
	if !hasRows(f) && (f.Checked != in.Size || !listedAs(f, t.entry)) {
		// Nothing depends on what the file held.
		f.Position, f.Checked, f.Done = format.Position{}, 0, false
	}
	if in.Size < f.Checked {
		// The replicas of an open file's last block are not all equally far.
		if t.unready = t.growing && !local; t.unready {
			return nil
		}
		return changedError{fmt.Errorf("%s has shrunk from %d to %d bytes", in.Path, f.Checked, in.Size)}
	}
	t.sample = f.Sample
	sameSize := in.Size == f.Checked && f.Checked > 0
	t.idle = sameSize && (f.Done || t.growing && f.Position.Offset == in.Size)
	if t.idle && t.growing && listedAs(f, t.entry) {
		return nil
	}
	if f.Position.Offset == 0 && in.Size <= wholeBytes {
		whole := make([]byte, in.Size)
		if err := readFull(in, whole, 0); err != nil {
			return err
		}
		in.ReaderAt = bytes.NewReader(whole)
	}
	if f.Checked > 0 {
		sample, err := sampleOf(in, f.Checked)
		if err != nil {
			return err
		}
		// Only a local file can be edited in the middle, where the sample would not show it. While a
		// writer is at work, the new time may also just be ahead of the new size.
		edited := local && sameSize && in.Size > 2*sampleBytes && f.ListedSize == in.Size && t.entry.Size == in.Size && !listedAs(f, t.entry)
		if sample != f.Sample || edited && (f.Done || !t.growing) || !sameSize && !t.tailable {
			return changedError{fmt.Errorf("%s has been changed since it was read", in.Path)}
		}
		t.unready = edited
	}
	if !sameSize {
		t.sample, err = sampleOf(in, in.Size)
	}
	return err
}

// sampleOf hashes both ends of a file's first size bytes.
func sampleOf(in *format.Input, size int64) (uint64, error) {
	sample := make([]byte, min(size, 2*sampleBytes))
	head, tail := sample[:len(sample)/2], sample[len(sample)/2:]
	if err := readFull(in, head, 0); err != nil {
		return 0, err
	}
	err := readFull(in, tail, size-int64(len(tail)))
	return xxh3.Hash(sample), err
}

func readFull(in *format.Input, into []byte, offset int64) error {
	_, err := io.ReadFull(io.NewSectionReader(in, offset, int64(len(into))), into)
	if err != nil {
		return fmt.Errorf("reading %s: %w", in.Path, err)
	}
	return nil
}
