package linejob

import (
	"context"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/format/codec"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/ordered"
	"github.com/hivetail/hivetail/pkg/outdir"
	"github.com/hivetail/hivetail/pkg/storage"
)

// openFiles is how many output files may be under way, since on HDFS creating, closing and checking
// one is mostly waiting.
const openFiles = 4

// Partition is a partition with its files, in order of name.
type Partition struct {
	hive.Partition
	FS    storage.FS
	Files []storage.Entry
}

// Number copies a table's files with a new first column that counts their rows.
type Number struct {
	Table      *hive.Table
	Partitions []Partition
	// Flat leaves out the partition's directory and keys. It is for a single partition.
	Flat     bool
	Output   Place
	Column   string // the new column's name; if empty, id or the first of id_1, id_2... that is free
	Start    int64
	Memory   int64
	Progress Progress
}

// Numbered is what was written and checked.
type Numbered struct {
	Table           *hive.Table
	Files           int
	Rows, HighestID int64 // HighestID means nothing if there are no rows
}

// Run does the job.
func (n Number) Run(ctx context.Context) (Numbered, error) {
	if n.Start < 0 {
		return Numbered{}, fault.Usagef("--start is %d; give 0 or more", n.Start)
	}
	layout, err := n.layout()
	if err != nil {
		return Numbered{}, err
	}
	result := Numbered{}
	if result.Table, err = n.newTable(); err != nil {
		return Numbered{}, err
	}
	inputs, names := n.files()
	err = outdir.Write(ctx, n.Output.FS, n.Output.Path, func(dir outdir.Dir) error {
		files, err := n.copyFiles(ctx, dir, layout, inputs, names)
		if err != nil {
			return err
		}
		for _, f := range files {
			if f.firstID != n.Start+result.Rows {
				return fmt.Errorf("the check failed: %s starts with ID %d after %d rows; nothing was kept", f.name, f.firstID, result.Rows)
			}
			result.Files, result.Rows, result.HighestID = result.Files+1, result.Rows+f.rows, f.lastID
		}
		if id, err := strconv.ParseInt(layout.null, 10, 64); err == nil && strconv.FormatInt(id, 10) == layout.null && n.Start <= id && id-n.Start < result.Rows {
			return fault.Usagef("the ID %d is this table's text for NULL; give a higher --start", id)
		}
		return nil
	})
	return result, err
}

// copyFiles writes one file for each input that has rows.
func (n Number) copyFiles(ctx context.Context, dir outdir.Dir, layout layout, inputs []input, names []string) ([]*numberedFile, error) {
	var files []*numberedFile
	writers, ctx := errgroup.WithContext(ctx)
	writers.SetLimit(1 + openFiles)
	ahead := newLead(max(n.Memory/4, blockBytes))
	writers.Go(func() error {
		var current *numberedFile
		var queue chan numberedPiece // of current
		err := ordered.Map(ctx, workers(n.Memory),
			func(ctx context.Context, emit func(piece) error) error {
				return readPieces(ctx, inputs, n.Progress, emit)
			},
			func(_ int, p piece) (numberedPiece, error) {
				if p.before+int64(p.Rows())-1 > math.MaxInt64-n.Start {
					return numberedPiece{}, fault.Usagef("the IDs pass the largest bigint; give a lower --start")
				}
				return layout.number(p, n.Start+p.before), nil
			},
			func(p numberedPiece) error {
				if current == nil || current.name != names[p.input] {
					if current != nil {
						close(queue)
					}
					file, pieces := &numberedFile{name: names[p.input]}, make(chan numberedPiece, ahead.bytes/blockBytes+1)
					current, queue, files = file, pieces, append(files, file)
					writers.Go(func() error { return file.write(ctx, dir, pieces, ahead) })
				}
				if err := ahead.add(ctx, p); err != nil {
					return err
				}
				return ordered.Send(ctx, queue, p)
			})
		if err == nil && current != nil {
			close(queue)
		}
		return err
	})
	err := writers.Wait()
	return files, err
}

// lead bounds how far numbering runs ahead of writing. A file's IDs are known only once the file
// before it has been read, so this is what lets DataNodes work on two files at once.
type lead struct {
	bytes int64
	taken *semaphore.Weighted
}

func newLead(bytes int64) lead { return lead{bytes, semaphore.NewWeighted(bytes)} }

func (l lead) weight(p numberedPiece) int64 { return min(int64(cap(p.text)), l.bytes) }

func (l lead) add(ctx context.Context, p numberedPiece) error {
	return l.taken.Acquire(ctx, l.weight(p))
}

func (l lead) release(p numberedPiece) {
	p.buffer.Release()
	l.taken.Release(l.weight(p))
}

// files lists the inputs, and the path of each one's copy.
func (n Number) files() (inputs []input, names []string) {
	taken := map[string]bool{}
	for _, p := range n.Partitions {
		dir := p.Name
		if n.Flat {
			dir = ""
		}
		for _, entry := range p.Files {
			base := path.Base(entry.Path)
			for codec.Compressed(base) { // the copy is plain
				base = strings.TrimSuffix(base, path.Ext(base))
			}
			if base == "" || hidden(base) {
				base = "part" + base
			}
			name := freeName(path.Join(dir, base), func(name string) bool { return taken[name] })
			taken[name] = true
			inputs, names = append(inputs, input{fs: p.FS, entry: entry, properties: p.Storage.Properties}), append(names, name)
		}
	}
	return inputs, names
}

// freeName returns the first of name, name_1, name_2 and so on that is not taken.
func freeName(name string, taken func(string) bool) string {
	free := name
	for i := 1; taken(free); i++ {
		free = name + "_" + strconv.Itoa(i)
	}
	return free
}

// lineProperties are those that say how a line is read. Others, such as statistics and header
// counts, are not true of the copy.
func lineProperties(all map[string]string) map[string]string {
	kept := map[string]string{}
	for _, name := range []string{
		"field.delim", "collection.delim", "colelction.delim", "mapkey.delim", "escape.delim",
		"serialization.format", "serialization.null.format", "serialization.encoding", "serialization.escape.crlf",
		"serialization.last.column.takes.rest", "timestamp.formats", "separatorChar", "quoteChar", "escapeChar",
		"hive.serialization.extend.nesting.levels", "hive.serialization.extend.additional.nesting.levels",
	} {
		if value, ok := all[name]; ok {
			kept[name] = value
		}
	}
	return kept
}

func (n Number) newTable() (*hive.Table, error) {
	t := *n.Table
	t.Name += "_numbered"
	t.Storage = n.storage()
	t.Storage.Location = n.Output.String()
	if strings.HasPrefix(t.Storage.Location, "/") { // Hive would look for a bare path on HDFS
		t.Storage.Location = "file://" + t.Storage.Location
	}
	if n.Flat {
		t.PartitionKeys = nil
	}
	taken := func(name string) bool { return hive.IndexOf(n.Table.AllColumns(), name) >= 0 }
	name := strings.ToLower(n.Column)
	if name == "" {
		name = freeName("id", taken)
	} else if taken(name) {
		return nil, fault.Usagef("the table already has a column %q; give another --column", name)
	}
	t.Columns = slices.Concat([]hive.Column{{Name: name, Type: hive.Type{Kind: hive.BigInt}}}, t.Columns)
	return &t, nil
}

// storage is the format of the copy. A partition's own overrides the table's.
func (n Number) storage() hive.Storage {
	s := n.Table.Storage
	if len(n.Partitions) > 0 {
		s = n.Partitions[0].Storage
	}
	s.Properties = lineProperties(s.Properties)
	return s
}
