package target

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/hivetail/hivetail/pkg/clickhouse"
)

// presenceWindow is how many offsets one query asks about.
const presenceWindow = 256

// Presence tells which of a shard's rows are in ClickHouse already. Ask in order of offset, and
// about each record before sending it.
type Presence struct {
	writer *Writer
	shard  int
	last   int64 // no row has a later offset
	end    int64 // of the window in held
	held   map[int64][]heldRows
}

// heldRows is the rows of one record that one table has. No user's column has these names.
type heldRows struct {
	Record uint64   `json:"_hivetail_record"`
	Rows   int      `json:"_hivetail_rows"`
	Listed []uint32 `json:"_hivetail_listed"`
}

// Presence looks for the deployment's rows from an offset on.
func (w *Writer) Presence(ctx context.Context, shard int, from int64) (*Presence, error) {
	p := &Presence{writer: w, shard: shard, last: -1, end: from}
	found, err := p.ask(ctx, fmt.Sprintf("max(%s) AS _hivetail_record, count() AS _hivetail_rows", rowColumn), from, maxOffset, "")
	for _, h := range found {
		if h.Rows > 0 {
			p.last = max(p.last, offsetOf(h.Record))
		}
	}
	return p, err
}

// Subtract makes the rows that are present unwanted.
func (p *Presence) Subtract(ctx context.Context, rows *Rows) error {
	if rows.offset > p.last {
		p.held = nil
		return nil
	}
	if rows.offset >= p.end {
		index := fmt.Sprintf("toUInt32(bitAnd(%s, %d))", rowColumn, 1<<indexBits-1)
		found, err := p.ask(ctx, fmt.Sprintf("bitAnd(%s, %d) AS _hivetail_record, count() AS _hivetail_rows, groupArray(%s) AS _hivetail_listed", rowColumn, ^uint64(1<<indexBits-1), index),
			rows.offset, rows.offset+presenceWindow-1, " GROUP BY _hivetail_record")
		if err != nil {
			return err
		}
		p.end, p.held = rows.offset+presenceWindow, map[int64][]heldRows{}
		for _, h := range found {
			p.held[offsetOf(h.Record)] = append(p.held[offsetOf(h.Record)], h)
		}
	}
	for _, h := range p.held[rows.offset] {
		for _, index := range h.Listed {
			if int(index) >= rows.values.Rows() {
				return fmt.Errorf("%s has a row %d from shard %d offset %d, and the record there has only %d: the topic is not the one that was loaded, so load afresh with new state",
					p.writer.table, index, p.shard, rows.offset, rows.values.Rows())
			}
			bitutil.ClearBit(rows.wanted, int(index))
		}
	}
	return nil
}

// ask queries the staging tables and then the target, so that a swap in between hides no row.
func (p *Presence) ask(ctx context.Context, columns string, first, last int64, grouping string) ([]heldRows, error) {
	w := p.writer
	var tables []clickhouse.Table
	for o := range w.staged {
		tables = append(tables, w.stageOf(o))
	}
	var all []heldRows
	for _, table := range append(tables, w.table) {
		found, err := clickhouse.Select[heldRows](ctx, w.client, fmt.Sprintf("SELECT %s FROM %s WHERE %s AND %s AND %s%s",
			columns, table.SQL(), inOffsets(p.shard, first, last), w.ofSource(sourceColumn), ofDeployment(sourceColumn, w.deployment), grouping), everyShard())
		if err != nil && (table == w.table || !clickhouse.Is(err, clickhouse.UnknownTable)) {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}
