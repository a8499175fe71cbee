package target

import (
	"golang.org/x/sync/semaphore"

	"github.com/hivetail/hivetail/pkg/clickhouse"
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

// encoder holds records, and sends their wanted rows as one block in the table's order. Then
// ClickHouse has neither to join blocks nor to sort them, which is more than half of its work on an
// insert. It still checks the order, so a key that is not understood here costs only time.
type encoder struct {
	to        *clickhouse.Native
	columns   []*tableColumn // for the records' own
	sortKey   []string
	allowance *Allowance

	held     block
	taken    int64 // from the allowance
	expanded int64
}

func (e *encoder) fits(w weight) bool {
	return e.taken+w.held <= e.allowance.size && e.expanded+w.expanded <= maxBlockBytes
}

// hasRoom ends an insert with a large block, since what followed would make a small part.
func (e *encoder) hasRoom(rows *Rows) bool {
	return e.expanded < partBytes || e.fits(rows.weigh())
}

func (e *encoder) write(rows *Rows, tag string) error {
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
	e.held, e.expanded = append(e.held, piece{Rows: rows, tag: tag}), e.expanded+w.expanded
	if !allowed {
		return e.close()
	}
	e.taken += w.held
	return nil
}

// giveHalf passes on the later half of the held records. Between calls, each has taken its weight.
func (e *encoder) giveHalf(to *encoder) {
	half := len(e.held) / 2
	e.held, to.held = e.held[:half:half], e.held[half:]
	for _, p := range to.held {
		w := p.weigh()
		e.taken, e.expanded = e.taken-w.held, e.expanded-w.expanded
		to.taken, to.expanded = to.taken+w.held, to.expanded+w.expanded
	}
}

// abandon gives up what has not been sent.
func (e *encoder) abandon() {
	e.allowance.free.Release(e.taken)
	e.held, e.taken, e.expanded = nil, 0, 0
}

// close sends the held rows.
func (e *encoder) close() error {
	if len(e.held) == 0 {
		return nil
	}
	defer e.abandon()
	return e.held.send(e.to, e.columns, e.sortKey)
}

const hiddenStructure = ", " + sourceColumn + " " + sourceType + ", " + rowColumn + " " + rowType

// reading makes ClickHouse cast a block's columns, and refuse one that it cannot match.
func reading() clickhouse.Settings {
	return clickhouse.Settings{
		"input_format_native_allow_types_conversion": 1, "input_format_skip_unknown_fields": 0, "input_format_defaults_for_omitted_fields": 0,
	}
}
