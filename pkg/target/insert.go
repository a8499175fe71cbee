package target

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/fault"
)

// Insert streams records into one statement. Any part of a failed one may have landed.
type Insert struct {
	writer  *Writer
	stage   *Generation
	fields  []arrow.Field // of the records
	pipe    *io.PipeWriter
	encoder *encoder
	cancel  context.CancelFunc

	done chan struct{}
	err  error
	took time.Duration
}

var errEndedEarly = errors.New("ClickHouse answered an insert before it had all the rows")

// Insert starts a statement for rows like first. They go to the staging table of stage or, if that
// is nil, to the target. The caller must call Wait or Abort.
func (w *Writer) Insert(ctx context.Context, stage *Generation, first *Rows) (*Insert, error) {
	fields := first.values.Fields()
	if slices.ContainsFunc(fields, func(f arrow.Field) bool { return w.shape.find(f.Name) == nil }) {
		if err := w.refresh(ctx); err != nil {
			return nil, err
		}
		for o := range w.staged {
			w.staged[o] = false
		}
	}
	table := w.table
	if stage != nil {
		table = w.stageOf(w.own(*stage))
		if err := w.ensureStage(ctx, w.own(*stage)); err != nil {
			return nil, err
		}
	}
	structure, columns, err := w.structure(fields)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	from, to := io.Pipe()
	in := &Insert{writer: w, stage: stage, fields: fields, pipe: to, cancel: cancel, done: make(chan struct{})}
	in.encoder = &encoder{to: clickhouse.NewNative(to), columns: columns, sortKey: w.shape.sortKey, allowance: w.allowance}
	sql := fmt.Sprintf("%s FROM input(%s) WHERE %s AND %s FORMAT Native", insertInto(table, fields, columns), clickhouse.String(structure), w.guard, w.unaltered(columns))
	settings := []clickhouse.Settings{inserting(), reading(), w.named()}
	go func() {
		defer close(in.done)
		// A request cannot end while it waits for the pipe.
		defer context.AfterFunc(ctx, func() { to.CloseWithError(context.Cause(ctx)) })()
		start := time.Now()
		in.err = sortGuard(w.client.Insert(ctx, sql, from, settings...))
		in.took = time.Since(start)
		from.CloseWithError(errEndedEarly)
	}()
	return in, nil
}

// structure declares the fields with the target's types, and the hidden columns. It also finds the target's columns.
func (t *Target) structure(fields []arrow.Field) (structure string, columns []*tableColumn, err error) {
	var declared []string
	for _, f := range fields {
		c := t.shape.find(f.Name)
		if c == nil {
			return "", nil, fault.Usagef("%s has no column %q, for which rows are waiting: add it", t.table, f.Name)
		}
		declared, columns = append(declared, clickhouse.Ident(f.Name)+" "+c.Type), append(columns, c)
	}
	return strings.Join(declared, ", ") + hiddenStructure, columns, nil
}

func insertInto(table clickhouse.Table, fields []arrow.Field, columns []*tableColumn) string {
	into, selected := []string{sourceColumn, rowColumn}, []string{sourceColumn, rowColumn}
	for i, c := range columns {
		into, selected = append(into, clickhouse.Ident(c.Name)), append(selected, clickhouse.Ident(fields[i].Name))
	}
	return fmt.Sprintf("INSERT INTO %s (%s) SELECT %s", table.SQL(), strings.Join(into, ", "), strings.Join(selected, ", "))
}

// unaltered guards against a change of table or type, since ClickHouse would cast without a word.
func (w *Writer) unaltered(columns []*tableColumn) string {
	var typed []string
	for _, c := range columns {
		typed = append(typed, "("+clickhouse.String(c.Name)+", "+clickhouse.String(c.Type)+")")
	}
	sameTypes := fmt.Sprintf("countIf((name, type) IN [%s]) != %d", strings.Join(typed, ", "), len(columns))
	return guardOf(sameTypes, "system.columns WHERE "+named(w.table, "table"), alteredMessage) + " AND " +
		guardOf("toString(any(uuid)) != "+clickhouse.String(w.shape.uuid), "system.tables WHERE "+named(w.table, "name"), alteredMessage)
}

// Takes reports whether rows for a staging table, or for the target, can join this statement.
func (in *Insert) Takes(stage *Generation, rows *Rows) bool {
	sameTable := stage == nil && in.stage == nil || stage != nil && in.stage != nil && *stage == *in.stage
	return sameTable && rows.values.Fits(in.fields)
}

// HasRoom reports whether the statement can hold these rows too, and still go out as one sorted block.
func (in *Insert) HasRoom(rows *Rows) bool { return in.encoder.hasRoom(rows) }

// Write adds rows that the statement Takes. It blocks while ClickHouse is behind.
func (in *Insert) Write(rows *Rows) error {
	return in.explain(in.encoder.write(rows, in.writer.tag(in.writer.own(rows.generation))))
}

// Halve moves half of the held rows to a statement of their own, so that ClickHouse writes both at once.
// It returns nil if they are too few to be worth a part.
func (in *Insert) Halve(ctx context.Context) (*Insert, error) {
	e := in.encoder
	if e.expanded < partBytes/2 || len(e.held) < 2 {
		return nil, nil
	}
	other, err := in.writer.Insert(ctx, in.stage, e.held[0].Rows)
	if err == nil {
		e.giveHalf(other.encoder)
	}
	return other, err
}

// End sends the rows that are held, and says that no more come. It does not wait for ClickHouse to store them.
func (in *Insert) End() error {
	if err := in.encoder.close(); err != nil {
		return in.explain(err)
	}
	return in.pipe.Close()
}

// explain prefers the statement's own error to that of the pipe.
func (in *Insert) explain(err error) error {
	if err == nil {
		return nil
	}
	in.pipe.CloseWithError(err)
	if <-in.done; in.err != nil && (errors.Is(err, errEndedEarly) || errors.Is(err, io.ErrClosedPipe)) {
		return in.err
	}
	return err
}

// Done is closed when ClickHouse has answered.
func (in *Insert) Done() <-chan struct{} { return in.done }

// Wait follows End, and returns once the rows are stored.
func (in *Insert) Wait() (took time.Duration, err error) {
	<-in.done
	in.cancel()
	return in.took, in.err
}

// Abort cuts the statement off, unless it has ended.
func (in *Insert) Abort() {
	in.encoder.abandon()
	in.cancel()
	<-in.done
}
