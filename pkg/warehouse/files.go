package warehouse

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/storage"
)

// MaxSubdirectoryDepth bounds the nesting of directories inside a partition.
const MaxSubdirectoryDepth = 16

// Listing is what a partition's directory holds. Every list is in order of path.
type Listing struct {
	FS      storage.FS
	Dir     string
	Missing bool // the directory does not exist

	Files   []storage.Entry // the data files, those in Subdirs included
	Uploads []storage.Entry // ._COPYING_ files, which would be data files under their final names
	Subdirs []storage.Entry // the visible directories, at any depth
	Staging []storage.Entry // where a job that is running, or that died, writes
	Success *storage.Entry  // the _SUCCESS marker, if there is one
}

// Directory finds a partition's directory.
func (t *Table) Directory(p hive.Partition) (storage.FS, string, error) {
	if dir := path.Join(t.Dir, p.Name); p.Storage.Location == t.FS.URL(dir) {
		return t.FS, dir, nil
	}
	return t.resolver.ResolveHive(p.Storage.Location)
}

// Files lists a partition, and refuses one that is laid out as a transactional table's is.
func (t *Table) Files(ctx context.Context, p hive.Partition) (Listing, error) {
	var l Listing
	var err error
	if l.FS, l.Dir, err = t.Directory(p); err != nil {
		return l, fmt.Errorf("partition %s: %w", p.Name, err)
	}
	err = t.list(ctx, &l, l.Dir, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return Listing{FS: l.FS, Dir: l.Dir, Missing: true}, nil
	}
	for _, entries := range [][]storage.Entry{l.Files, l.Uploads, l.Subdirs, l.Staging} {
		slices.SortFunc(entries, byPath)
	}
	return l, err
}

func byPath(a, b storage.Entry) int { return strings.Compare(a.Path, b.Path) }

var transactionalPattern = regexp.MustCompile(`^(base_\d+|(delete_)?delta_\d+_\d+)(_v?\d+)*$`)

func (t *Table) list(ctx context.Context, l *Listing, dir string, depth int) error {
	if depth > MaxSubdirectoryDepth {
		return fmt.Errorf("%s lies more than %d directories deep in its partition; exclude it", l.FS.URL(dir), MaxSubdirectoryDepth)
	}
	entries, err := l.FS.List(ctx, dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Base(entry.Path)
		final, uploading := strings.CutSuffix(name, "._COPYING_")
		switch {
		case name == "_SUCCESS":
			if depth == 0 {
				l.Success = &entry
			}
		case entry.Dir && transactionalPattern.MatchString(name):
			return fmt.Errorf("%s belongs to a transactional (ACID) table, which is not supported; copy the table into a plain external one", l.FS.URL(entry.Path))
		case IsStaging(entry):
			l.Staging = append(l.Staging, entry)
		case entry.Dir && !isHidden(name) && !matchesAny(t.Source.Exclude, name):
			l.Subdirs = append(l.Subdirs, entry)
			if err := t.list(ctx, l, entry.Path, depth+1); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		case entry.Dir || !t.reads(final) || matchesAny(t.Source.Exclude, name):
		case uploading:
			l.Uploads = append(l.Uploads, entry)
		default:
			l.Files = append(l.Files, entry)
		}
	}
	return nil
}

var stagingPatterns = []string{".hive-staging*", ".spark-staging*", "_temporary", "_tmp*", "_task_tmp*"}

// IsStaging reports whether entry is a directory in which Hive, Spark or MapReduce prepares
// output. A job that writes several partitions has it in the table's directory.
func IsStaging(entry storage.Entry) bool {
	return entry.Dir && matchesAny(stagingPatterns, path.Base(entry.Path))
}

// reads applies include and exclude to a file's name. Hidden names are matched only by hidden
// patterns, as in a shell, and those patterns leave the visible files alone: a writer's open file
// must still be read once it has its final name.
func (t *Table) reads(name string) bool {
	if matchesAny(t.Source.Exclude, name) || strings.HasPrefix(name, ".") && strings.HasSuffix(name, ".crc") {
		return false
	}
	restricted := isHidden(name)
	for _, pattern := range t.Source.Include {
		if isHidden(pattern) == isHidden(name) {
			if matches(pattern, name) {
				return true
			}
			restricted = true
		}
	}
	return !restricted
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, name) })
}

func matches(pattern, name string) bool {
	ok, err := path.Match(pattern, name) // Open has refused malformed patterns
	return ok && err == nil
}
