// Package sample makes up Hive tables for the demo, tests and benchmarks. A row depends only on
// the seed and its position, so any part of a table can be written again, or added later.
package sample

import (
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/storage"
)

const bufferSize = 1 << 20

// Table is a tab-separated Hive text table.
type Table struct {
	Name      string // database.table
	Partition string // the directory of the benchmark's partition; empty if the table has none
	FullRows  int64  // the benchmark's size

	columns []column
	clauses string // of the DDL, after the columns
	// repeatsOneIn says how often a position repeats an earlier row; 0 means never.
	repeatsOneIn int
	// newOneIn, if not 0, stands in its place: only the positions that it divides have new rows.
	newOneIn  int
	appendRow func(line []byte, position int64, d *dice) []byte
}

type column struct{ name, hive, clickHouse string }

// Rows chooses the rows to write.
type Rows struct {
	Seed  uint64
	First int64 // the position to start at; to add to a partition, the number of rows in it
	Count int64
	Files int // at least 1 is written
}

// Written describes the files of one Write.
type Written struct {
	Files []string
	Bytes int64
	// New counts the rows that repeat no earlier position on purpose. In AdEvents these are
	// exactly the rows that survive de-duplication.
	New int64
}

// DDL is the table's CREATE TABLE for Hive.
func (t Table) DDL(location string) string {
	columns := t.listColumns(",\n  ", func(c column) string { return c.hive })
	location = strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(location)
	return fmt.Sprintf("CREATE EXTERNAL TABLE %s (\n  %s\n)\n%s\nLOCATION '%s';\n", t.Name, columns, t.clauses, location)
}

// Structure lists the columns as ClickHouse's file() and hdfs() need them to read the files as TSV.
func (t Table) Structure() string {
	return t.listColumns(", ", func(c column) string { return c.clickHouse })
}

func (t Table) listColumns(separator string, typeOf func(column) string) string {
	var columns []string
	for _, c := range t.columns {
		columns = append(columns, "`"+c.name+"` "+typeOf(c))
	}
	return strings.Join(columns, separator)
}

// Write writes rows into dir, a partition's directory. A file gets its name only once it is whole.
func (t Table) Write(ctx context.Context, fs storage.FS, dir string, rows Rows) (Written, error) {
	files := max(1, min(int64(rows.Files), rows.Count))
	parts := make([]Written, files)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range files {
		first, end := rows.First+rows.Count*i/files, rows.First+rows.Count*(i+1)/files
		group.Go(func() (err error) {
			parts[i], err = t.writeFile(ctx, fs, dir, Rows{Seed: rows.Seed, First: first, Count: end - first})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Written{}, err
	}
	var all Written
	for _, part := range parts {
		all = Written{Files: append(all.Files, part.Files...), Bytes: all.Bytes + part.Bytes, New: all.New + part.New}
	}
	return all, nil
}

func (t Table) writeFile(ctx context.Context, fs storage.FS, dir string, rows Rows) (Written, error) {
	name := fmt.Sprintf("part-%010d", rows.First)
	hidden := path.Join(dir, "."+name)
	file, err := fs.Create(ctx, hidden)
	if err != nil {
		return Written{}, err
	}
	written := Written{Files: []string{path.Join(dir, name)}}
	buffer := make([]byte, 0, bufferSize+4096)
	var d dice
	for position, end := rows.First, rows.First+rows.Count; position < end && err == nil; position++ {
		original := t.original(&d, rows.Seed, position)
		if original == position {
			written.New++
		}
		if buffer = t.appendRow(buffer, original, &d); len(buffer) >= bufferSize || position == end-1 {
			_, err = file.Write(buffer)
			written.Bytes += int64(len(buffer))
			buffer = buffer[:0]
		}
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return Written{}, err
	}
	return written, fs.Rename(ctx, hidden, written.Files[0])
}

// AppendLines appends rows to text, for a caller that writes a file in its own way.
func (t Table) AppendLines(text []byte, rows Rows) []byte {
	var d dice
	for position := rows.First; position < rows.First+rows.Count; position++ {
		text = t.appendRow(text, t.original(&d, rows.Seed, position), &d)
	}
	return text
}

// original returns the position whose row stands at position, and sets d to make that row.
func (t Table) original(d *dice, seed uint64, position int64) int64 {
	for {
		d.reset(seed, position)
		if step := int64(t.newOneIn); step != 0 {
			if position%step == 0 {
				return position
			}
			position = int64(d.below(int(position/step)+1)) * step
			continue
		}
		if t.repeatsOneIn == 0 || position == 0 || d.below(t.repeatsOneIn) != 0 {
			return position
		}
		position = int64(d.below(int(position)))
	}
}
