package target

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/semaphore"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/record"
)

// Allowance is the memory in which a process's inserts hold rows back, to send them sorted.
type Allowance struct {
	size int64
	free *semaphore.Weighted
}

// NewAllowance allows so many bytes.
func NewAllowance(bytes int64) *Allowance { return &Allowance{bytes, semaphore.NewWeighted(bytes)} }

// These are sizes in the server's memory.
const (
	// partBytes is the size from which ClickHouse writes a block as a part of its own.
	partBytes     = 256 << 20
	maxBlockBytes = 640 << 20
)

// nativeEncoder holds records, and sends their wanted rows as one block in the table's order. Then
// ClickHouse has neither to join blocks nor to sort them, which is more than half of its work on an
// insert. It still checks the order, so a key that is not understood here costs only time.
type nativeEncoder struct {
	to        *clickhouse.Native
	sortKey   []string
	allowance *Allowance

	held     []tagged
	rows     int   // in the held records, wanted or not
	taken    int64 // from the allowance
	expanded int64
}

type tagged struct {
	*Rows
	tag string
}

func (*nativeEncoder) tail(structure, guard string) string {
	return "input(" + clickhouse.String(structure+hiddenStructure) + ") WHERE " + guard + " FORMAT Native"
}

func (e *nativeEncoder) fits(w weight) bool {
	return e.taken+w.held <= e.allowance.size && e.expanded+w.expanded <= maxBlockBytes
}

// hasRoom ends an insert with a large block, since what followed would make a small part.
func (e *nativeEncoder) hasRoom(rows *Rows) bool {
	return e.expanded < partBytes || e.fits(rows.weigh())
}

func (e *nativeEncoder) write(rows *Rows, tag string) error {
	if rows.Wanted() == 0 {
		return nil
	}
	w := rows.weigh()
	allowed := e.fits(w) && e.allowance.free.TryAcquire(w.held)
	if !allowed {
		if err := e.close(); err != nil {
			return err
		}
		allowed = e.allowance.free.TryAcquire(w.held)
	}
	e.held, e.rows, e.expanded = append(e.held, tagged{rows, tag}), e.rows+rows.values.Rows(), e.expanded+w.expanded
	if !allowed {
		return e.close()
	}
	e.taken += w.held
	return nil
}

func (e *nativeEncoder) abandon() {
	e.allowance.free.Release(e.taken)
	e.held, e.rows, e.taken, e.expanded = nil, 0, 0, 0
}

// close sends the held rows. It unpacks one column at a time, so that each stays in the cache.
func (e *nativeEncoder) close() error {
	if len(e.held) == 0 {
		return nil
	}
	defer e.abandon()
	var rows column.Vector[int32]
	defer rows.Release()
	rows.Reserve(e.rows)
	first := 0
	for _, h := range e.held {
		rows.Items = h.appendWanted(rows.Items, first)
		first += h.values.Rows()
	}
	if err := e.sort(rows.Items); err != nil {
		return err
	}
	columns := e.held[0].values
	e.to.Begin(len(columns)+2, len(rows.Items))
	send := func(name string, a arrow.Array) {
		e.to.Column(name, a, rows.Items)
		a.Release()
	}
	for i := range columns {
		values, err := e.unpack(i)
		if err != nil {
			return err
		}
		send(columns[i].Field.Name, values)
	}
	send(sourceColumn, e.label(column.DictionaryType, func(h tagged) arrow.Array { return repeated(h.tag, h.values.Rows()) }))
	send(rowColumn, e.label(arrow.PrimitiveTypes.Uint64, tagged.places))
	return e.to.End()
}

// sort goes by the sort key for as long as that names columns of the records.
func (e *nativeEncoder) sort(rows []int32) error {
	order := column.NewOrder(rows)
	for _, name := range e.sortKey {
		i := slices.IndexFunc(e.held[0].values, func(c record.Column) bool { return strings.EqualFold(c.Field.Name, name) })
		if i < 0 || order.Settled() {
			break
		}
		key, err := e.unpack(i)
		if err != nil {
			return err
		}
		order.Refine(key)
		key.Release()
	}
	return nil
}

// unpack joins column i of the held records.
func (e *nativeEncoder) unpack(i int) (arrow.Array, error) {
	of, bytes := e.held[0].values[i].Field.Type, 0
	for _, h := range e.held {
		if bytes += h.values[i].PlainBytes(); h.values[i].IsDictionary() {
			of = column.DictionaryType
		}
	}
	joiner := column.NewJoiner(of, e.rows, bytes)
	for _, h := range e.held {
		values, err := h.values[i].Unpack()
		if err != nil {
			return nil, h.locate(err)
		}
		joiner.Add(values)
		values.Release()
	}
	return joiner.Finish(), nil
}

func (e *nativeEncoder) label(of arrow.DataType, build func(tagged) arrow.Array) arrow.Array {
	joiner := column.NewJoiner(of, e.rows, 0)
	for _, h := range e.held {
		values := build(h)
		joiner.Add(values)
		values.Release()
	}
	return joiner.Finish()
}
