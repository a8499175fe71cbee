package warehouse

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/storage"
)

// Select makes the selector for a command's PARTITION argument, which may be empty, within the
// ranges of the source.
func (t *Table) Select(partition string) (*hive.Selector, error) {
	return hive.NewSelector(t.PartitionKeys, partition, t.Source.Partitions)
}

// Partitions lists the selected partitions in order of name. A selector that matches nothing is
// an error that lists what exists.
func (t *Table) Partitions(ctx context.Context, selector *hive.Selector) ([]hive.Partition, error) {
	search := &search{Table: t, selector: selector}
	partitions, err := search.run(ctx)
	switch {
	case err != nil || len(partitions) > 0:
		return partitions, err
	case len(search.passed) > 0:
		return nil, fault.Usagef("table %s has no partition %s; it has %s", t.FullName(), selector, deepestFirst(search.passed))
	case len(search.strays) > 0:
		return nil, fault.Usagef("table %s is partitioned by (%s), but %s holds no such key=value directories, only %s; check the location and the keys",
			t.FullName(), strings.Join(hive.Names(t.PartitionKeys), ", "), t.Storage.Location, deepestFirst(search.strays))
	case !selector.All():
		return nil, fault.Usagef("table %s has no partition %s; it has none at all", t.FullName(), selector)
	default:
		return nil, nil
	}
}

// FindPartitions is Partitions for a caller that waits for more: finding none is no error.
func (t *Table) FindPartitions(ctx context.Context, selector *hive.Selector) ([]hive.Partition, error) {
	return (&search{Table: t, selector: selector}).run(ctx)
}

// FromMetastore reports whether the metastore, not the directory tree, lists the partitions.
func (t *Table) FromMetastore() bool {
	return t.Source.Discover == config.DiscoverMetastore && len(t.PartitionKeys) > 0
}

// Level is a directory on the way to partitions. The zero Level is the table's own directory.
type Level struct {
	Name   string // its path below the table's directory
	Values []string
}

// IsPartition reports whether a level has a value for every key.
func (t *Table) IsPartition(l Level) bool { return len(l.Values) == len(t.PartitionKeys) }

// Descend reports whether an entry of the directory parent is a level for the next key. Pass that
// level's Values to Selector.Admits to learn whether it is worth listing.
func (t *Table) Descend(parent Level, entry storage.Entry) (Level, bool) {
	if !entry.Dir || t.IsPartition(parent) {
		return Level{}, false
	}
	name := path.Base(entry.Path)
	value, ok := hive.ParseLevel(t.PartitionKeys[len(parent.Values)], name)
	return Level{path.Join(parent.Name, name), append(slices.Clip(parent.Values), value)}, ok
}

// Partition makes the partition whose directory, below the table's, has this name.
func (t *Table) Partition(name string) (hive.Partition, error) {
	values, err := hive.ParsePartitionName(t.PartitionKeys, name)
	return t.PartitionAt(Level{name, values}), err
}

// PartitionAt makes the partition of a level that has a value for every key.
func (t *Table) PartitionAt(l Level) hive.Partition {
	p := hive.Partition{Name: l.Name, Values: l.Values, Storage: t.Storage}
	p.Storage.Location = t.FS.URL(path.Join(t.Dir, l.Name))
	return p
}

// RegisteredNames lists the selected partitions of a table that is FromMetastore, in one cheap call.
func (t *Table) RegisteredNames(ctx context.Context, selector *hive.Selector) ([]string, error) {
	return (&search{Table: t, selector: selector}).names(ctx)
}

// Registered fetches partitions of a table that is FromMetastore, each with its own location and
// format. One that has been dropped is left out.
func (t *Table) Registered(ctx context.Context, names []string) ([]hive.Partition, error) {
	partitions, err := t.registered.Partitions(ctx, names)
	for i := range partitions {
		own := &partitions[i].Storage
		if below, ok := strings.CutPrefix(own.Location, t.registeredAt+"/"); ok && t.registeredAt != "" {
			own.Location = t.FS.URL(path.Join(t.Dir, below))
		}
		if own.Columns == nil && own.SerDe != t.Storage.SerDe {
			own.Columns = t.registered.Columns // as declared, whatever the table's SerDe makes of them
		}
	}
	return partitions, err
}

// search finds partitions, and remembers what it saw instead.
type search struct {
	*Table
	selector *hive.Selector
	passed   []string // partitions and levels that the selector refused
	strays   []string // entries that are no levels
}

func (s *search) run(ctx context.Context) ([]hive.Partition, error) {
	if s.FromMetastore() {
		names, err := s.names(ctx)
		if err != nil {
			return nil, err
		}
		return s.Registered(ctx, names)
	}
	root, err := s.FS.Stat(ctx, s.Dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.Usagef("the directory of table %s, %s: %w; check the location", s.FullName(), s.Storage.Location, fs.ErrNotExist)
	case err != nil:
		return nil, err
	case !root.Dir:
		return nil, fault.Usagef("the location of table %s, %s, is a file; give its directory", s.FullName(), s.Storage.Location)
	}
	partitions, err := s.walk(ctx, Level{}, nil)
	slices.SortFunc(partitions, func(a, b hive.Partition) int { return strings.Compare(a.Name, b.Name) })
	return partitions, err
}

func (s *search) names(ctx context.Context) ([]string, error) {
	all, err := s.registered.PartitionNames(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, name := range all {
		values, err := hive.ParsePartitionName(s.PartitionKeys, name)
		if err != nil {
			return nil, err
		}
		if s.selector.Admits(values) {
			names = append(names, name)
		} else {
			s.passed = append(s.passed, name)
		}
	}
	return names, nil
}

func (s *search) walk(ctx context.Context, l Level, found []hive.Partition) ([]hive.Partition, error) {
	if s.IsPartition(l) {
		return append(found, s.PartitionAt(l)), nil
	}
	entries, err := s.FS.List(ctx, path.Join(s.Dir, l.Name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // if it is gone, it was dropped just now
		return nil, err
	}
	for _, entry := range entries {
		switch child, ok := s.Descend(l, entry); {
		case !ok:
			if name := path.Base(entry.Path); !isHidden(name) {
				s.strays = append(s.strays, path.Join(l.Name, name))
			}
		case !s.selector.Admits(child.Values):
			s.passed = append(s.passed, child.Name)
		default:
			if found, err = s.walk(ctx, child, found); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

// deepestFirst lists paths for a message. The deepest are the nearest misses.
func deepestFirst(names []string) string {
	return fault.List(slices.SortedStableFunc(slices.Values(names), func(a, b string) int { return strings.Count(b, "/") - strings.Count(a, "/") }))
}
