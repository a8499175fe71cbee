package ingest

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/progress"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/storage"
)

// partition is a Hive partition's stored progress, and what the worker has seen of it since it
// started. The progress runs ahead of the log by at most the open transaction, and an unannounced
// generation.
type partition struct {
	progress.Partition
	files map[storage.FileID]*progress.File

	unannounced bool             // the generation's Begin has not been written
	forgotten   []storage.FileID // files whose stored progress is still to be deleted
	past        pastState
	// storedBacklog is the Backlog that status shows.
	storedBacklog int64

	place   *hive.Partition // nil while Hive does not have the partition
	missing time.Time       // since when
	listing *listing
	due     time.Time // when to judge the listing next; zero for never
	relist  time.Time // from when that needs a new listing; zero for never

	pending   []storage.Entry // the rest of the present pass over the listing
	passing   bool
	retrying  *retry
	served    time.Time               // when a round last got to it
	unready   []storage.Entry         // the files that this pass has had to leave for later
	awaited   map[storage.FileID]bool // those that a replacement's first pass left; nil until then
	seen      time.Time               // when the oldest unread bytes were first listed
	changed   string                  // how a file that was read has been found to differ
	backoff   time.Duration           // between looks at a held partition
	heldUntil time.Time               // when the next is due if nothing changes
	waiting   time.Time               // since when a one-shot run has waited for the partition
	failed    atomic.Bool             // in this round
}

// pastState says what the worker knows of rows that an earlier life of the pipeline loaded.
type pastState uint8

const (
	pastUnknown    pastState = iota // the target has not been asked
	pastIrrelevant                  // there are none, or this life has taken over
	pastAdopted                     // the progress is made from the target's record of them
	pastUnproven                    // likewise, but the target may hold other rows than that record says
)

func newPartition(name string) *partition {
	return &partition{Partition: progress.Partition{Name: name}, files: map[storage.FileID]*progress.File{}}
}

// wake has the partition judged at the given time, or earlier.
func (p *partition) wake(at time.Time) {
	if p.due.IsZero() || at.Before(p.due) {
		p.due = at
	}
}

// listAt has the partition listed again and judged at the given time, or earlier.
func (p *partition) listAt(at time.Time) {
	if p.relist.IsZero() || at.Before(p.relist) {
		p.relist = at
	}
	p.wake(at)
}

func (p *partition) endPass() { p.pending, p.passing, p.retrying, p.unready = nil, false, nil, nil }

// lose notes that Hive no longer has the partition.
func (p *partition) lose() {
	p.endPass()
	p.place, p.missing, p.Backlog, p.seen = nil, time.Now(), 0, time.Time{}
	if p.listing != nil {
		p.listing.Missing = true
	}
}

func hasRows(f *progress.File) bool { return f.Position.Row > 0 || f.Known > 0 }

func loadedBytes(f *progress.File) int64 { return max(f.Position.Offset, f.Known) }

func (p *partition) forget(id storage.FileID) {
	delete(p.files, id)
	p.forgotten = append(p.forgotten, id)
}

// start starts a generation that replaces the partition's rows.
func (p *partition) start() {
	replaces := p.Replaces || p.Extends || p.Read > 0 || p.past >= pastAdopted
	for id := range p.files {
		p.forget(id)
	}
	p.Partition = progress.Partition{
		Name: p.Name, Generation: control.NewToken(), Replaces: replaces,
		Active: time.Now(), Reloaded: p.Reloaded, Retried: p.Retried,
	}
	p.unannounced, p.past, p.changed, p.backoff, p.awaited = true, pastIrrelevant, "", 0, nil
}

// extend starts a generation that adds to the partition's rows. If dedup must learn those rows
// again, their files are read from the start.
func (p *partition) extend(again bool) {
	p.Generation, p.Extends, p.Replaces, p.Sealed, p.Expired = control.NewToken(), true, false, false, false
	p.unannounced, p.past, p.Active = true, pastIrrelevant, time.Now()
	if again {
		for _, f := range p.files {
			f.Known, f.Position, f.Done = loadedBytes(f), format.Position{}, false
		}
	}
}

// rejectsStamp is the size of the stamp that stands for no file, and carries RejectedUnder.
const rejectsStamp = -2

// adopt takes a seal's list of files as the progress of a generation whose state is gone.
func (p *partition) adopt(stamps []record.FileStamp) {
	p.Sealed, p.Expired = true, true
	for _, s := range stamps {
		if s.Size == rejectsStamp {
			p.RejectedUnder = s.Sample
			continue
		}
		p.files[storage.FileID(s.ID)] = &progress.File{
			ID: storage.FileID(s.ID), Order: p.NextOrder, Known: s.Size, Checked: s.Checked, Sample: s.Sample,
			ListedSize: s.Checked, ListedTime: s.ModTime, Done: s.ModTime != 0,
		}
		p.NextOrder++
	}
}

// stamps is the inverse of adopt.
func (p *partition) stamps() []record.FileStamp {
	stamps := make([]record.FileStamp, 0, len(p.files))
	for _, f := range slices.SortedFunc(maps.Values(p.files), byOrder) {
		s := record.FileStamp{ID: uint64(f.ID), Size: loadedBytes(f), Checked: f.Checked, Sample: f.Sample}
		// HDFS lists an open file with a stale time, which would hide its growth.
		if f.Done || p.listing.isLocal() && s.Size == s.Checked {
			s.ModTime = f.ListedTime
		}
		stamps = append(stamps, s)
	}
	if p.RejectedUnder != 0 {
		stamps = append(stamps, record.FileStamp{Size: rejectsStamp, Sample: p.RejectedUnder})
	}
	return stamps
}

func byOrder(a, b *progress.File) int { return cmp.Compare(a.Order, b.Order) }

func listedAs(f *progress.File, entry storage.Entry) bool {
	return f.ListedSize == entry.Size && f.ListedTime == entry.ModTime.UnixNano()
}

// toOpen lists the files that may have unread rows. Those already begun come first, so that a
// change to one of them is found before anything is added.
func (p *partition) toOpen() []storage.Entry {
	var begun, fresh []storage.Entry
	for _, entry := range p.listing.Files {
		switch f := p.files[entry.ID]; {
		case f == nil:
			fresh = append(fresh, entry)
		case !f.Done || !listedAs(f, entry):
			begun = append(begun, entry)
		}
	}
	slices.SortFunc(begun, func(a, b storage.Entry) int { return byOrder(p.files[a.ID], p.files[b.ID]) })
	return append(begun, fresh...)
}

// unread is the number of a listed file's bytes that have not been read.
func (p *partition) unread(entry storage.Entry) int64 {
	f := p.files[entry.ID]
	if f == nil {
		return entry.Size
	}
	return max(entry.Size-f.Position.Offset, 0)
}

// setBacklog notes the bytes that wait to be read.
func (p *partition) setBacklog(files []storage.Entry) {
	p.Backlog = 0
	for _, entry := range files {
		p.Backlog += p.unread(entry)
	}
	if p.seen.IsZero() {
		p.seen = time.Now()
	}
}
