package ingest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/warehouse"
)

const (
	// A directory's time does not show a second change within the same tick of its clock, so one
	// that has changed is listed once more after this long.
	secondLook = time.Second
	// successSettle replaces source.settle when a _SUCCESS marker is newer than every file.
	successSettle = time.Second
	// A staging directory or an upload untouched for this long belongs to a job that died.
	abandoned = time.Hour
)

// listing is a partition's directory as last listed.
type listing struct {
	warehouse.Listing
	at     time.Time
	since  time.Time // when it was first listed like this
	first  bool      // it has never been listed otherwise
	newest time.Time // the latest time of any file
}

func (l *listing) isLocal() bool { return strings.HasPrefix(l.FS.URL("/"), "/") }

func (l *listing) isFresh() bool { return time.Since(l.newest) < time.Minute }

func sameEntry(a, b storage.Entry) bool {
	return a.ID == b.ID && a.Size == b.Size && a.ModTime.Equal(b.ModTime) && a.Path == b.Path
}

// checkLinks refuses a file with two names. Hive reads it twice, but it can have only one progress.
func checkLinks(l warehouse.Listing) error {
	paths := make(map[storage.FileID]string, len(l.Files))
	for _, entry := range l.Files {
		if other, linked := paths[entry.ID]; linked {
			return fmt.Errorf("%s and %s are links to one file, and one of them has to be a copy", l.FS.URL(other), path.Base(entry.Path))
		}
		paths[entry.ID] = entry.Path
	}
	return nil
}

// takeListing stores a partition's new listing, and reports whether there is anything to judge.
func (w *worker) takeListing(ctx context.Context, p *partition, listed warehouse.Listing, failure error) (usable bool, err error) {
	now := time.Now()
	if failure == nil {
		failure = checkLinks(listed)
	}
	switch {
	case ctx.Err() != nil || fault.IsUnavailable(failure):
		return false, errors.Join(failure, ctx.Err())
	case failure != nil:
		p.listing = nil
		return false, w.hold(ctx, p, failure.Error(), "correct that, or leave the partition out with source.partitions")
	case listed.Missing && p.Name == "" && p.Generation == "":
		return false, fault.Usagef("the directory of table %s, %s, does not exist; check the location", w.table.FullName(), w.table.Storage.Location)
	}
	if p.Name == "" && !w.Once {
		p.listAt(now.Add(directoryPoll(len(listed.Files), time.Since(p.Active))))
	}
	if listed.Missing {
		p.listing = &listing{Listing: listed, at: now, since: now}
		if p.Backlog, p.seen = 0, (time.Time{}); p.missing.IsZero() {
			p.missing = now
		}
		return false, nil
	}

	l := &listing{Listing: listed, at: now, since: now, first: p.listing == nil}
	for _, entry := range slices.Concat(l.Files, l.Uploads) {
		if entry.ModTime.After(l.newest) {
			l.newest = entry.ModTime
		}
	}
	old := p.listing
	p.listing, p.missing = l, time.Time{}
	if old != nil && !old.Missing && slices.EqualFunc(old.Files, l.Files, sameEntry) && slices.EqualFunc(old.Uploads, l.Uploads, sameEntry) {
		l.since, l.first = old.since, old.first
		if p.Hold != nil && p.changed == "" && now.Before(p.heldUntil) && !w.hasRequest(p) {
			p.listAt(p.heldUntil)
			return false, nil
		}
	} else if !w.Once && (l.isFresh() || !l.first || len(l.Files) == 0) {
		p.listAt(now.Add(secondLook))
	}
	p.heldUntil = time.Time{} // a look that comes to no end must not have to wait for it
	if !w.table.FromMetastore() {
		p.place.Storage.Properties, p.place.Storage.SerDe, p.place.Storage.InputFormat = w.table.Storage.Properties, w.table.Storage.SerDe, w.table.Storage.InputFormat
	}
	return true, nil
}

// unsettled says why a partition's rewrite may not be over, or nothing if it seems to be.
func (w *worker) unsettled(ctx context.Context, p *partition) (string, error) {
	l := p.listing
	above, err := w.stagingAbove(ctx, l)
	if err != nil {
		return "", err
	}
	finished := l.Success != nil && !l.Success.ModTime.Before(l.newest) && len(l.Files) > 0
	// A job that came after the partition's last change is writing something else.
	above = slices.DeleteFunc(above, func(e storage.Entry) bool { return finished || e.ModTime.After(l.since.Add(w.Pipeline.Source.Settle)) })
	for _, entry := range slices.Concat(l.Staging, l.Uploads, above) {
		leftOver := finished && entry.Dir && entry.ModTime.Before(l.Success.ModTime) && l.at.Sub(l.since) > w.Pipeline.Source.Settle
		if time.Since(entry.ModTime) < abandoned && !leftOver {
			return l.FS.URL(entry.Path) + " is still there", nil
		}
	}

	quiet := l.at.Sub(l.since)
	if l.first {
		// The change was not seen happening, so the directory's own time is the only evidence.
		dir, err := l.FS.Stat(ctx, l.Dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		if err == nil {
			quiet = max(quiet, min(l.at.Sub(dir.ModTime), l.at.Sub(l.newest)))
		}
	}
	settle := w.Pipeline.Source.Settle
	if finished {
		settle = min(settle, successSettle)
	}
	if quiet < settle {
		return fmt.Sprintf("they changed less than %s ago", settle), nil
	}
	return "", nil
}

// stagingCache spares the directories above many rewritten partitions a listing for each.
type stagingCache struct {
	at      time.Time
	entries map[string][]storage.Entry
}

// stagingAbove lists the staging directories between a partition and its table's directory.
func (w *worker) stagingAbove(ctx context.Context, l *listing) ([]storage.Entry, error) {
	if time.Since(w.staging.at) > settlePoll {
		w.staging = stagingCache{time.Now(), map[string][]storage.Entry{}}
	}
	var found []storage.Entry
	for dir := l.Dir; l.FS == w.table.FS && strings.HasPrefix(dir, w.table.Dir+"/"); {
		dir = path.Dir(dir)
		entries, cached := w.staging.entries[dir]
		if !cached {
			all, err := l.FS.List(ctx, dir)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			entries = slices.DeleteFunc(all, func(e storage.Entry) bool { return !warehouse.IsStaging(e) })
			w.staging.entries[dir] = entries
		}
		found = append(found, entries...)
	}
	return found, nil
}

var plainWord = regexp.MustCompile(`^[\pL\pN_=/.:%+-]+$`)

// shellWord quotes a partition's name for a command that an operator may paste.
func shellWord(name string) string {
	if plainWord.MatchString(name) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}
