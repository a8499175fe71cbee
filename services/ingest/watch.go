package ingest

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/warehouse"
)

// A directory's time changes when a child is created, renamed or removed, and its parent's listing
// shows that time. So the watcher lists the table's directory and the few branches that changed
// last, and goes further down only where a time has moved. What moves no time that it sees, such as
// an append to a closed file, is left to a slow sweep over all directories.
const (
	hotBranches   = 3
	leastSweep    = 2 * time.Second // between two listings of a directory by the sweep
	namesPoll     = 2 * time.Second // of the metastore, for new and dropped partitions
	locationsPoll = time.Minute     // likewise, for changed locations and formats
)

// directoryPoll is the time between listings of a directory that is watched closely.
func directoryPoll(entries int, quiet time.Duration) time.Duration {
	base := 250 * time.Millisecond
	if quiet > time.Minute {
		base = time.Second
	}
	return max(base, time.Duration(entries)*300*time.Microsecond)
}

// branch is a directory above partitions.
type branch struct {
	fs     storage.FS
	dir    string
	level  warehouse.Level
	stamps map[string]stamp // of its subdirectories, by path
	listed time.Time
	moved  time.Time // the latest time among them
	due    bool
}

type stamp struct {
	id   storage.FileID
	time int64
}

type watcher struct {
	branches   []*branch // the table's own directory first
	byURL      map[string]*branch
	leaves     map[string]*partition // by the URL of their directory
	nextBranch int                   // of the sweep
	nextLeaf   int

	names               map[string]bool // that the metastore has
	named, locationsSet time.Time
}

func (t *watcher) branch(fs storage.FS, dir string, level warehouse.Level) *branch {
	b := t.byURL[fs.URL(dir)]
	if b == nil {
		b = &branch{fs: fs, dir: dir, level: level, due: true}
		t.byURL[fs.URL(dir)], t.branches = b, append(t.branches, b)
	}
	return b
}

// watch finds new partitions, and wakes those whose directories have changed.
func (w *worker) watch(ctx context.Context) error {
	t := &w.watcher
	if t.leaves == nil {
		t.byURL, t.leaves = map[string]*branch{}, map[string]*partition{}
		if len(w.table.PartitionKeys) == 0 {
			w.found(w.table.PartitionAt(warehouse.Level{}))
		} else {
			t.branch(w.table.FS, w.table.Dir, warehouse.Level{})
		}
	}
	if len(t.branches) == 0 {
		return nil
	}
	if w.table.FromMetastore() && time.Since(t.named) > max(namesPoll, directoryPoll(len(t.names), 0)) {
		if err := w.askMetastore(ctx); err != nil {
			return err
		}
	}
	w.markHot()
	w.sweep()
	for i := 0; i < len(t.branches); i++ { // a listing may add branches, and remove those beneath it
		if b := t.branches[i]; b.due {
			if err := w.listBranch(ctx, b); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *worker) markHot() {
	branches := w.watcher.branches
	hot := append(make([]*branch, 0, hotBranches+2), branches[0])
	for _, b := range branches[1:] {
		at := len(hot)
		for at > 1 && b.moved.After(hot[at-1].moved) {
			at--
		}
		hot = slices.Insert(hot, at, b)
		hot = hot[:min(len(hot), hotBranches+1)]
	}
	for _, b := range hot {
		b.due = b.due || time.Since(b.listed) > directoryPoll(len(b.stamps), time.Since(b.moved))
	}
}

// sweep takes branches and partitions in turn, as far as the process's rate allows.
func (w *worker) sweep() {
	t, now := &w.watcher, time.Now()
	for branches, leaves := len(t.branches), len(w.partitions); branches > 0 || leaves > 0; {
		if branches > 0 {
			branches--
			if b := t.branches[t.nextBranch%len(t.branches)]; !b.due && now.Sub(b.listed) > leastSweep {
				if b.due = w.Shared.sweep.Allow(); !b.due {
					return
				}
			}
			t.nextBranch++
		}
		if leaves > 0 {
			leaves--
			if p := w.partitions[t.nextLeaf%len(w.partitions)]; p.place != nil && p.listing != nil && !p.passing && now.Sub(p.listing.at) > leastSweep {
				if !w.Shared.sweep.Allow() {
					return
				}
				p.listAt(now)
			}
			t.nextLeaf++
		}
	}
}

func (w *worker) listBranch(ctx context.Context, b *branch) error {
	t := &w.watcher
	entries, err := b.fs.List(ctx, b.dir)
	switch gone := errors.Is(err, fs.ErrNotExist); {
	case gone && b == t.branches[0] && len(w.partitions) == 0 && !w.table.FromMetastore():
		return fault.Usagef("the directory of table %s, %s, does not exist; check the location", w.table.FullName(), w.table.Storage.Location)
	case gone:
	case err != nil && (fault.IsUnavailable(err) || !w.table.FromMetastore()):
		return err
	}
	before := b.stamps
	b.stamps, b.listed, b.due = make(map[string]stamp, len(entries)), time.Now(), false
	for _, entry := range entries {
		if !entry.Dir {
			continue
		}
		if entry.ModTime.After(b.moved) {
			b.moved = entry.ModTime
		}
		b.stamps[entry.Path] = stamp{entry.ID, entry.ModTime.UnixNano()}
		if old, ok := before[entry.Path]; !ok || old != b.stamps[entry.Path] {
			w.noticeChanged(b, entry)
		}
	}
	gone := map[string]bool{}
	for dir := range before {
		if _, ok := b.stamps[dir]; ok {
			continue
		}
		if url := b.fs.URL(dir); t.leaves[url] != nil || t.byURL[url] != nil {
			gone[url] = true
		}
	}
	if len(gone) > 0 {
		w.noticeGone(gone)
	}
	return nil
}

func (w *worker) noticeChanged(parent *branch, entry storage.Entry) {
	t, url := &w.watcher, parent.fs.URL(entry.Path)
	if p := t.leaves[url]; p != nil {
		p.listAt(time.Now())
		return
	}
	if w.table.FromMetastore() {
		if b := t.byURL[url]; b != nil {
			b.due = true
		}
		return
	}
	switch level, ok := w.table.Descend(parent.level, entry); {
	case !ok || !w.selector.Admits(level.Values):
	case !w.table.IsPartition(level):
		t.branch(parent.fs, entry.Path, level).due = true
	default:
		if p := w.found(w.table.PartitionAt(level)); p != nil {
			t.leaves[url] = p
		}
	}
}

// noticeGone takes all the URLs at once, since it goes through every partition.
func (w *worker) noticeGone(gone map[string]bool) {
	t := &w.watcher
	beneath := func(url string) bool {
		for end := len(url); end > 0; end = strings.LastIndexByte(url[:end], '/') {
			if gone[url[:end]] {
				return true
			}
		}
		return false
	}
	for other, p := range t.leaves {
		switch {
		case !beneath(other):
		case w.table.FromMetastore():
			p.listAt(time.Now())
		default:
			delete(t.leaves, other)
			p.lose()
		}
	}
	if !w.table.FromMetastore() {
		t.branches = slices.DeleteFunc(t.branches, func(b *branch) bool {
			other := b.fs.URL(b.dir)
			if beneath(other) {
				delete(t.byURL, other)
			}
			return beneath(other)
		})
	}
}

func (w *worker) askMetastore(ctx context.Context) error {
	t := &w.watcher
	names, err := w.table.RegisteredNames(ctx, w.selector)
	if err != nil {
		return err
	}
	before := t.names
	t.names, t.named = make(map[string]bool, len(names)), time.Now()
	for _, name := range names {
		t.names[name] = true
	}
	if time.Since(t.locationsSet) > locationsPoll {
		t.locationsSet = time.Now()
	} else {
		names = slices.DeleteFunc(names, func(name string) bool { return before[name] })
	}
	places, err := w.table.Registered(ctx, names)
	if err != nil {
		return err
	}
	for _, place := range places {
		if p := w.byName[place.Name]; p != nil && p.place != nil && reflect.DeepEqual(*p.place, place) {
			continue
		}
		p := w.found(place)
		if p == nil {
			continue
		}
		p.endPass()
		p.heldUntil = time.Time{}
		if fs, dir, err := w.table.Directory(place); err == nil { // else its listing holds it
			t.leaves[fs.URL(dir)] = p
			t.branch(fs, path.Dir(dir), warehouse.Level{})
		}
	}
	for name := range before {
		if p := w.byName[name]; p != nil && !t.names[name] {
			p.lose()
		}
	}
	return nil
}
