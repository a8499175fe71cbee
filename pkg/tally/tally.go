package tally

import (
	"encoding/binary"
	"slices"

	"github.com/hivetail/hivetail/pkg/spill"
)

// Tally is the sum of the runs added to it. It is for one goroutine at a time, and after an error it
// is good for nothing.
type Tally struct {
	space  *spill.Space
	fanIn  int64
	memory []*Run      // oldest first
	disk   []spill.Run // likewise
}

// liveFanIn keeps runs few, for a tally that is read many times.
const liveFanIn = 4

// indexedBytes of a page's last key find it on disk. Whole keys of any length would make the store's
// index larger than its pages.
const indexedBytes = 512

// New returns a tally that holds the runs which an earlier tally's Runs listed, if any.
func New(space *spill.Space, runs []spill.Run) *Tally {
	return &Tally{space: space, fanIn: liveFanIn, disk: runs}
}

// Add takes in a run.
func (t *Tally) Add(run *Run) error {
	if run.bytes == 0 {
		return nil
	}
	t.memory = append(t.memory, run)
	sizes := make([]int64, len(t.memory))
	for i, r := range t.memory {
		sizes[i] = r.bytes
	}
	from := spill.MergeFrom(sizes, t.fanIn)
	// A merge holds its runs twice. Larger ones are left to Flush, which writes as it goes.
	for from < len(sizes)-1 && total(sizes[from:]) > t.space.Limit()/8 {
		from = max(from+1, from+1+spill.MergeFrom(sizes[from+1:], t.fanIn))
	}
	return t.mergeMemory(from)
}

func total(sizes []int64) (sum int64) {
	for _, size := range sizes {
		sum += size
	}
	return sum
}

// Settle merges the runs in memory, for a tally that will mostly be read from now on.
func (t *Tally) Settle() error {
	if t.Bytes() > t.space.Limit()/2 {
		return nil
	}
	return t.mergeMemory(0)
}

func (t *Tally) mergeMemory(from int) error {
	if len(t.memory)-from < 2 {
		return nil
	}
	merged := new(Run)
	err := merged.writer().copy(merge(Snapshot{memory: t.memory[from:]}.Pages(nil, nil), Filter{}))
	t.memory = append(slices.Delete(t.memory, from, len(t.memory)), merged)
	return err
}

// Bytes is the memory to set aside for the tally: its pages, and as much again for the garbage that
// the collector lets pile up beside them.
func (t *Tally) Bytes() (n int64) {
	for _, r := range t.memory {
		n += 2 * r.bytes
	}
	return n
}

// Size is that of all the tally's pages, in memory and on disk.
func (t *Tally) Size() int64 {
	size := t.Bytes() / 2
	for _, r := range t.disk {
		size += r.Bytes
	}
	return size
}

// Sum returns the whole tally as one run in memory, and leaves the tally as it is.
func (t *Tally) Sum() (*Run, error) {
	snapshot := t.Snapshot()
	var view *spill.View
	if snapshot.OnDisk() {
		var err error
		if view, err = t.space.View(); err != nil {
			return nil, err
		}
		defer view.Close()
	}
	sum := new(Run)
	return sum, sum.writer().copy(merge(snapshot.Pages(view, nil), Filter{}))
}

// Runs lists what the tally has on disk.
func (t *Tally) Runs() []spill.Run { return t.disk }

// Flush moves the runs in memory to one on disk, and may merge older runs into it.
func (t *Tally) Flush(batch *spill.Batch) error {
	if len(t.memory) == 0 {
		return nil
	}
	var sizes []int64
	for _, r := range t.disk {
		sizes = append(sizes, r.Bytes)
	}
	from := spill.MergeFrom(append(sizes, t.Bytes()/2), t.fanIn)
	var view *spill.View
	if from < len(t.disk) {
		var err error
		if view, err = t.space.View(); err != nil {
			return err
		}
		defer view.Close()
	}
	run := batch.NewRun()
	w := pageWriter{emit: func(last, page []byte) error {
		if len(last) >= indexedBytes { // the page's place keeps keys that start alike apart, and in order
			last = binary.BigEndian.AppendUint64(last[:indexedBytes:indexedBytes], uint64(run.Bytes))
		}
		return batch.Add(&run, last, page)
	}}
	if err := w.copy(merge(Snapshot{t.memory, t.disk[from:]}.Pages(view, nil), Filter{})); err != nil {
		return err
	}
	t.memory, t.disk = nil, append(t.disk[:from:from], run)
	return nil
}

// Snapshot is a tally's runs at one moment.
type Snapshot struct {
	memory []*Run
	disk   []spill.Run
}

// Snapshot is not changed by what happens to the tally later.
func (t *Tally) Snapshot() Snapshot { return Snapshot{slices.Clone(t.memory), t.disk} }

// OnDisk reports whether reading needs a view of the tally's space, made before its next Flush.
func (s Snapshot) OnDisk() bool { return len(s.disk) > 0 }

// Pages returns each run's pages, for a Merge whose filter has the same From.
func (s Snapshot) Pages(view *spill.View, from []byte) []Pages {
	var pages []Pages
	for _, r := range s.memory {
		pages = append(pages, r.Pages(from))
	}
	for _, r := range s.disk {
		pages = append(pages, view.Pages(r, from[:min(len(from), indexedBytes)]))
	}
	return pages
}
