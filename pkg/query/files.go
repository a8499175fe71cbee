package query

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/outdir"
	"github.com/hivetail/hivetail/pkg/storage"
)

// MaxFiles bounds Output.Files.
const MaxFiles = 100_000

// Output says where and how to write a result.
type Output struct {
	FS        storage.FS
	Dir       string
	Files     int    // an ORDER BY always gives one, as in Hive
	Delimiter string // between columns; empty means Hive's own, \001
	Escape    bool   // write for a table that is ESCAPED BY '\\'
}

// Written tells what Write wrote.
type Written struct {
	Rows  int64
	Files int
	Table *hive.Table // reads the files back; it has no name or location yet
}

// Write runs the query and writes its rows as Hive text. The directory appears whole or not at all.
func Write(ctx context.Context, c *clickhouse.Client, q Query, o Output) (Written, error) {
	if o.Files < 1 || o.Files > MaxFiles {
		return Written{}, fault.Usagef("--files %d is out of range; give a number from 1 to %d", o.Files, MaxFiles)
	}
	if q.OrderBy != "" {
		o.Files = 1
	}
	lines, err := newLineWriter(o.Delimiter, o.Escape)
	if err != nil {
		return Written{}, err
	}
	sql, err := q.statement(ctx, c, o.Files)
	if err != nil {
		return Written{}, err
	}
	w := &fileWriter{lines: lines, Written: Written{Files: o.Files, Table: &hive.Table{
		Storage: hive.Storage{InputFormat: hive.TextInputFormat, SerDe: hive.LazySimpleSerDe, Properties: lines.properties},
	}}}
	err = outdir.Write(ctx, o.FS, o.Dir, func(dir outdir.Dir) error {
		w.dir = dir
		err := run(ctx, c, sql, func(r *result) error { return w.writeAll(ctx, r) })
		return errors.Join(err, w.close())
	})
	return w.Written, err
}

// fileWriter takes rows in order of file, so it has only one open at a time.
type fileWriter struct {
	Written
	dir     outdir.Dir
	lines   *lineWriter
	opened  int // the number of files so far
	file    io.WriteCloser
	empty   bool
	pending []byte
}

func (w *fileWriter) writeAll(ctx context.Context, r *result) error {
	if len(r.columns) == 0 {
		return fault.Usagef("the statement ran, but has no result to write; give a SELECT, or leave out --output")
	}
	columns := r.columns
	if w.Files > 1 {
		columns = columns[:len(columns)-1]
	}
	w.Table.Columns = hiveColumns(columns)
	if err := checkNesting(w.Table.Columns); err != nil {
		return err
	}
	if err := r.each(func(batch []arrow.Array) error { return w.write(ctx, batch) }); err != nil {
		return err
	}
	return w.advance(ctx, w.Files-1)
}

func (w *fileWriter) write(ctx context.Context, batch []arrow.Array) (err error) {
	values := batch[:len(w.Table.Columns)]
	for row := range batch[0].Len() {
		file := 0
		if w.Files > 1 {
			file = int(column.Values[int64](batch[len(values)].Data())[row])
		}
		if err := w.advance(ctx, file); err != nil {
			return err
		}
		if w.pending, err = w.lines.appendLine(w.pending, values, w.Table.Columns, row, w.empty); err != nil {
			return err
		}
		w.Rows, w.empty = w.Rows+1, false
	}
	return w.flush()
}

// advance makes the file with this number the open one. As in Hive, files with no rows exist too.
func (w *fileWriter) advance(ctx context.Context, file int) error {
	if file < w.opened-1 || file >= w.Files {
		return fmt.Errorf("ClickHouse sent a row of file %d out of turn", file)
	}
	for ; w.opened <= file; w.opened++ {
		if err := w.close(); err != nil {
			return err
		}
		next, err := w.dir.Create(ctx, fmt.Sprintf("%06d_0", w.opened))
		if err != nil {
			return err
		}
		w.file, w.empty = next, true
	}
	return nil
}

func (w *fileWriter) flush() error {
	if len(w.pending) == 0 {
		return nil
	}
	_, err := w.file.Write(w.pending)
	w.pending = w.pending[:0]
	return err
}

func (w *fileWriter) close() error {
	if w.file == nil {
		return nil
	}
	err := errors.Join(w.flush(), w.file.Close())
	w.file = nil
	return err
}
