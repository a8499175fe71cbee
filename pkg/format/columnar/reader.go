// Package columnar is what the ORC and Parquet readers share: the loop that cuts groups of rows
// into chunks, bounded reads of a group's bytes, and the building of Arrow arrays.
package columnar

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/format"
)

// Column decodes one selected column. Different columns are used concurrently.
type Column interface {
	// Prepare says how many of the next rows rows decode to about bytes or less. It may answer 0;
	// one row is taken regardless.
	Prepare(rows, bytes int) (int, error)
	// Take decodes the next rows, which are at most those prepared.
	Take(rows int) (arrow.Array, error)
}

// File is a run of groups of rows: ORC's stripes or Parquet's row groups.
type File struct {
	GroupName string  // for messages
	Groups    []int64 // the rows in each, none negative
	Columns   []Column
	// Start points the columns at the first row of a group, whose bytes it gets from Sections.
	Start func(group int, sections *Sections) error
}

const (
	maxChunkRows  = 1 << 16
	maxChunkBytes = 16 << 20 // so that only a single row can reach MaxRowBytes
	// growth is how many times larger than expected a column may be before it ends the chunk.
	growth = 4
	// minParallelValues is the least work that is worth waking other goroutines for.
	minParallelValues = 1 << 13
)

type reader struct {
	in       format.Input
	options  format.Options
	file     File
	sections Sections
	tasks    []*task // the slowest first, so that the workers end together

	total int64
	at    format.Position
	group int   // the one being read
	left  int64 // rows of that group not yet decoded
	skip  int64 // rows to decode and drop before at
	err   error
}

// task is a column's part in the current chunk, and what the last chunk showed of it.
type task struct {
	Column
	index    int
	rowBytes float64
	spent    time.Duration
	prepared int
	err      error
}

// Open makes a reader of the file that parse describes. A file of no bytes has no rows, as in Hive.
func Open(in format.Input, o format.Options, parse func(format.Input, format.Options) (File, error)) (format.Reader, error) {
	r := &reader{options: o, at: o.From, skip: o.From.Row, group: -1}
	err := guard(func() (err error) {
		if r.in, err = withTail(in); err != nil {
			return err
		}
		if in.Size > 0 {
			r.file, err = parse(r.in, o)
		}
		return err
	})
	if err == nil {
		err = r.seek()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Path, err)
	}
	r.sections.in = r.in
	for i, c := range r.file.Columns {
		guess := growth * SlotBytes(o.Columns[o.Select[i]].Type.Arrow())
		r.tasks = append(r.tasks, &task{Column: c, index: i, rowBytes: float64(guess)})
	}
	return r, nil
}

// seek passes over the groups that lie wholly before the first row wanted.
func (r *reader) seek() error {
	for i, rows := range r.file.Groups {
		if rows > math.MaxInt64-r.total {
			return Damagedf("its row count overflows")
		}
		if r.total += rows; r.total <= r.at.Row {
			r.group, r.skip = i, r.at.Row-r.total
		}
	}
	if r.at.Row > r.total {
		return fmt.Errorf("cannot resume at row %d of a file of %d rows: the file has changed", r.at.Row, r.total)
	}
	return nil
}

func (r *reader) Next() (format.Chunk, error) {
	if r.err != nil {
		return format.Chunk{}, r.err
	}
	if r.at.Row == r.total && r.at.Offset >= r.in.Size {
		return format.Chunk{}, io.EOF
	}
	batch, err := r.nextBatch()
	if err != nil {
		r.err = fmt.Errorf("%s: %s %d: %w", r.in.Path, r.file.GroupName, r.group+1, err)
		return format.Chunk{}, r.err
	}
	start := r.at
	r.at = format.Position{Row: start.Row + int64(batch.Rows), Offset: r.in.Size}
	if r.at.Row < r.total {
		r.at.Offset = min(int64(float64(r.in.Size)*float64(r.at.Row)/float64(r.total)), r.in.Size-1)
	}
	// A column's streams can only be read in order, so the work is done by now, column by column.
	return format.Chunk{Start: start, End: r.at, Decode: func() (*format.Batch, error) { return batch, nil }}, nil
}

func (r *reader) nextBatch() (*format.Batch, error) {
	if r.at.Row == r.total {
		batch := &format.Batch{}
		for _, i := range r.options.Select {
			batch.Columns = append(batch.Columns, Nulls(r.options.Columns[i].Type.Arrow(), 0))
		}
		return batch, nil
	}
	if r.left == 0 {
		for r.left == 0 {
			r.group++
			r.left = r.file.Groups[r.group]
		}
		r.sections.release()
		if err := guard(func() error { return r.file.Start(r.group, &r.sections) }); err != nil {
			return nil, err
		}
	}
	for r.skip > 0 {
		batch, err := r.decode(r.skip)
		if err != nil {
			return nil, err
		}
		r.skip -= int64(batch.Rows)
		batch.Release()
	}
	return r.decode(r.left)
}

// decode reads a chunk of at least one and at most limit rows.
func (r *reader) decode(limit int64) (*format.Batch, error) {
	target := min(max(r.options.ChunkBytes(), 1), maxChunkBytes)
	rowBytes := 1.0
	for _, t := range r.tasks {
		rowBytes += t.rowBytes
	}
	rows := int(max(min(int64(float64(target)/rowBytes), limit, maxChunkRows), 1))
	err := r.each(rows, func(t *task) (err error) {
		t.spent = 0
		t.prepared, err = t.Prepare(rows, target/len(r.tasks)+int(growth*t.rowBytes*float64(rows))+1)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, t := range r.tasks {
		rows = max(min(rows, t.prepared), 1)
	}
	batch := &format.Batch{Rows: rows, Columns: make([]arrow.Array, len(r.tasks))}
	err = r.each(rows, func(t *task) error {
		a, err := t.Take(rows)
		if err != nil {
			return err
		}
		batch.Columns[t.index] = a
		t.rowBytes = float64(decodedBytes(a.Data())) / float64(rows)
		return nil
	})
	if err != nil {
		return nil, err
	}
	r.left -= int64(rows)
	slices.SortFunc(r.tasks, func(a, b *task) int { return cmp.Compare(b.spent, a.spent) })
	return batch, nil
}

// each runs step for every column, on all cores, and waits.
func (r *reader) each(rows int, step func(*task) error) error {
	var next atomic.Int64
	work := func() {
		for i := next.Add(1); i <= int64(len(r.tasks)); i = next.Add(1) {
			t, start := r.tasks[i-1], time.Now()
			t.err = guard(func() error { return step(t) })
			t.spent += time.Since(start)
		}
	}
	var workers sync.WaitGroup
	if len(r.tasks) > 1 && (rows*len(r.tasks) >= minParallelValues || r.tasks[1].spent > time.Millisecond) {
		for range min(runtime.GOMAXPROCS(0), len(r.tasks)) - 1 {
			workers.Go(work)
		}
	}
	work()
	workers.Wait()
	for _, t := range r.tasks {
		if t.err != nil {
			return fmt.Errorf("column %q: %w", r.options.Columns[r.options.Select[t.index]].Name, t.err)
		}
	}
	return nil
}

func (r *reader) Close() error {
	r.sections.release()
	r.err = fmt.Errorf("%s: the reader is closed", r.in.Path)
	return nil
}
