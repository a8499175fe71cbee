package dedup

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fingerprint"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/sequence"
	"github.com/hivetail/hivetail/pkg/tally"
)

// A transaction's rows wait in memory for their IDs, which are leased when it ends.
const (
	maxBytes = 32 << 20
	maxRows  = sequence.MaxLease / 2
)

// transaction is the work on a span of raw.
type transaction struct {
	*worker
	from  int64
	input int64 // just after the last record taken

	generations map[string][]generation // of the partitions that had a marker
	growths     []*growth
	byToken     map[string]*growth
	forwards    []*forward

	rows, survivors int
	duplicates      int64
	bytes           int64 // held; 0 until a record is taken
	full            bool
}

// growth is what a transaction adds to one generation.
type growth struct {
	partition, token string
	part             *part
	counters         []*tally.Counter // one for each of the service's tallies
	delta
}

func newTransaction(w *worker) *transaction {
	return &transaction{worker: w, from: w.next, input: w.state.input, generations: map[string][]generation{}, byToken: map[string]*growth{}}
}

func (t *transaction) close() { t.options.Store.AddInFlight(-t.bytes) }

func (t *transaction) hold(bytes int64) {
	t.bytes += bytes
	t.full = t.options.Store.AddInFlight(bytes) || t.bytes >= maxBytes || t.rows >= maxRows
}

func (t *transaction) generationsOf(partition string) []generation {
	if changed, ok := t.generations[partition]; ok {
		return changed
	}
	return t.state.generations(partition)
}

func (t *transaction) add(ctx context.Context, r log.Record) error {
	h, err := record.HeaderOf(r)
	if err != nil {
		return err
	}
	t.input = r.Offset + 1
	f := &forward{header: h, value: r.Value}
	switch {
	case !h.Kind.HasRows():
		t.generations[h.Partition] = afterMarker(t.generationsOf(h.Partition), h.Kind, h.Generation)
	case !hasState(t.generationsOf(h.Partition), h.Generation):
		return fmt.Errorf("rows of partition %q belong to generation %s, which has not begun or has ended, so their duplicates cannot be told", h.Partition, h.Generation)
	default:
		if err := t.addRows(ctx, f); err != nil {
			return err
		}
	}
	entry := t.book.note(&h, r.Offset)
	switch h.Kind {
	case record.Begin, record.Seal:
		t.forwards = append(t.forwards, f)
	case record.Data:
		survivors := f.survivors()
		duplicates := int64(f.body.Rows() - survivors)
		entry.Rows, entry.Duplicates = entry.Rows+int64(survivors), entry.Duplicates+duplicates
		t.survivors, t.duplicates = t.survivors+survivors, t.duplicates+duplicates
		if survivors > 0 {
			t.forwards = append(t.forwards, f)
		}
	}
	const overhead = 1024 // of a record and its ledger entry
	t.hold(int64(len(r.Value) + overhead))
	return nil
}

func (t *transaction) addRows(ctx context.Context, f *forward) (err error) {
	if f.body, err = record.Parse(f.value); err != nil {
		return err
	}
	t.rows += f.body.Rows()
	if !t.options.Pipeline.Stateful() || f.body.Rows() == 0 {
		return nil
	}
	g, err := t.growth(ctx, f.header.Partition, f.header.Generation)
	if err != nil {
		return err
	}
	columns := &unpacked{body: f.body}
	defer columns.release()
	for i := range t.service.tallies {
		before := g.counters[i].Bytes()
		if err := count(&t.service.tallies[i], g.counters[i], &f.header, columns); err != nil {
			return fmt.Errorf("%s: %w", t.service.tallies[i].name, err)
		}
		t.hold(g.counters[i].Bytes() - before)
	}
	switch dedup := t.options.Pipeline.Dedup; {
	case dedup == nil:
		return nil
	case dedup.Scope == config.ScopeTable:
		if g, err = t.growth(ctx, tablePartition, tableToken); err != nil {
			return err
		}
	}
	return t.dropDuplicates(g, f, columns)
}

func (t *transaction) growth(ctx context.Context, partition, token string) (*growth, error) {
	if g := t.byToken[token]; g != nil {
		return g, nil
	}
	g := &growth{partition: partition, token: token}
	for _, tallied := range t.service.tallies {
		g.counters = append(g.counters, tally.NewCounter(tallied.spec))
	}
	t.byToken[token], t.growths = g, append(t.growths, g)
	return g, t.guarded(ctx, func() error {
		g.part = t.state.part(partition, token)
		return nil
	})
}

func count(t *tallied, counter *tally.Counter, h *record.Header, from *unpacked) error {
	columns := make([]arrow.Array, len(t.columns))
	for i, name := range t.columns {
		if from.body.Find(record.HivePrefix+name) != nil {
			name = record.HivePrefix + name
		}
		var err error
		if columns[i], err = from.column(name, nil); err != nil {
			return err
		}
	}
	if t.spec.Value == nil {
		return counter.Add(columns, tally.Place{}, "")
	}
	places, err := from.column(record.PlaceColumn, arrow.PrimitiveTypes.Int32)
	if err != nil {
		return err
	}
	at := tally.Place{Partition: h.Partition, File: h.FileOrder, Row: h.FirstRow, Offsets: column.Values[int32](places.Data())}
	return counter.Add(columns, at, tally.List)
}

func (t *transaction) dropDuplicates(g *growth, f *forward, from *unpacked) error {
	fingerprints, err := from.column(record.FingerprintColumn, fingerprint.Type)
	if err != nil {
		return err
	}
	sums := fingerprint.View(column.Fixed(fingerprints.Data(), fingerprint.Size))
	fresh, err := g.part.keys.Add(sums, nil)
	if err != nil {
		return err
	}
	if len(fresh) < len(sums) {
		f.kept = fresh
	}
	if t.options.Throwaway {
		return nil
	}
	if cap(g.keys)-len(g.keys) < len(fresh) {
		g.keys = slices.Grow(g.keys, len(g.keys)+len(fresh))
	}
	for _, row := range fresh {
		g.keys = append(g.keys, sums[row])
	}
	t.hold(int64(len(fresh) * fingerprint.Size))
	return nil
}

// unpacked is the columns of a body that have been needed so far.
type unpacked struct {
	body    record.Body
	columns map[string]arrow.Array
}

// column checks the column's type unless want is nil.
func (u *unpacked) column(name string, want arrow.DataType) (arrow.Array, error) {
	if a, ok := u.columns[name]; ok {
		return a, nil
	}
	packed := u.body.Find(name)
	if packed == nil || want != nil && !arrow.TypeEqual(packed.Field.Type, want) {
		return nil, fmt.Errorf("the record lacks column %s: ingest and dedup must run with the same settings", name)
	}
	a, err := packed.Unpack()
	if err != nil {
		return nil, err
	}
	if u.columns == nil {
		u.columns = map[string]arrow.Array{}
	}
	u.columns[name] = a
	return a, nil
}

func (u *unpacked) release() {
	for _, a := range u.columns {
		a.Release()
	}
}
