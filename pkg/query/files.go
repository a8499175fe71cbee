package query

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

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
	dir    outdir.Dir
	lines  *lineWriter
	opened int // the number of files so far
	file   io.WriteCloser
	empty  bool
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
	err := eachBlock(ctx, r, w.spell, func(runs []lineRun) error { return w.write(ctx, runs) })
	if err != nil {
		return err
	}
	return w.advance(ctx, w.Files-1)
}

// lineRun is some lines of one file.
type lineRun struct {
	file  int
	rows  int64
	lines []byte
}

// spell is safe to call from many goroutines. The lines take the place of the block.
func (w *fileWriter) spell(p *parser, block []byte) (runs []lineRun, err error) {
	batch, err := p.parse(block)
	if err != nil {
		return nil, err
	}
	defer release(batch)
	values, text := batch[:len(w.Table.Columns)], block[:0]
	var files []int64
	if w.Files > 1 {
		files = column.Values[int64](batch[len(values)].Data())
	}
	for row, rows := 0, batch[0].Len(); row < rows; {
		run, start := lineRun{}, len(text)
		if files != nil {
			run.file = int(files[row])
		}
		for ; row < rows && (files == nil || int(files[row]) == run.file); row, run.rows = row+1, run.rows+1 {
			if text, err = w.lines.appendLine(text, values, w.Table.Columns, row); err != nil {
				return nil, err
			}
		}
		run.lines = text[start:]
		runs = append(runs, run)
	}
	return runs, nil
}

func (w *fileWriter) write(ctx context.Context, runs []lineRun) error {
	for _, run := range runs {
		if err := w.advance(ctx, run.file); err != nil {
			return err
		}
		if w.empty && bytes.HasPrefix(run.lines, []byte(byteOrderMark)) { // Hive drops one from a file's start
			run.lines = append([]byte(byteOrderMark), run.lines...)
		}
		if _, err := w.file.Write(run.lines); err != nil {
			return err
		}
		w.Rows, w.empty = w.Rows+run.rows, false
	}
	return nil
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

func (w *fileWriter) close() error {
	if w.file == nil {
		return nil
	}
	err := w.file.Close()
	w.file = nil
	return err
}
