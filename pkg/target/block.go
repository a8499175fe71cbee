package target

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/record"
)

// block is records that go to ClickHouse as one Native block. Only one column is unpacked at a time.
type block []piece

type piece struct {
	*Rows
	tag    string
	chosen []int32 // its wanted rows, in the order in which they are joined
}

// send sends the wanted rows, of which there is at least one, for the given columns of the table.
func (b block) send(to *clickhouse.Native, columns []*tableColumn, sortKey []string) error {
	var chosen column.Vector[int32]
	defer chosen.Release()
	total := 0
	for _, p := range b {
		total += p.Wanted()
	}
	chosen.Reserve(total)
	for i := range b {
		b[i].chosen = b[i].appendWanted(chosen.Extend(b[i].Wanted())[:0])
	}
	order := column.Range(0, total)
	if err := b.sort(order, sortKey); err != nil {
		return err
	}
	b.presort(order, chosen.Items)

	to.Begin(len(b[0].values)+2, total)
	send := func(name string, as chtype.Type, a arrow.Array) {
		to.Column(name, as, a, order)
		a.Release()
	}
	for i, c := range b[0].values {
		values, err := b.unpack(i)
		if err != nil {
			return err
		}
		as, err := chtype.Parse(columns[i].Type)
		if err != nil {
			return err
		}
		send(c.Field.Name, as, values)
	}
	tags, places := column.NewJoiner(column.DictionaryType, total, 0), column.NewJoiner(arrow.PrimitiveTypes.Uint64, total, 0)
	for _, p := range b {
		p.addTo(tags, repeated(p.tag, p.values.Rows()))
		p.addTo(places, p.places())
	}
	send(sourceColumn, chtype.Type{Kind: chtype.String}, tags.Finish())
	send(rowColumn, chtype.Type{Kind: chtype.UInt}, places.Finish())
	return to.End()
}

// sort goes by the sort key for as long as that names columns of the records.
func (b block) sort(rows []int32, sortKey []string) error {
	order := column.NewOrder(rows)
	for _, name := range sortKey {
		i := slices.IndexFunc(b[0].values, func(c record.Column) bool { return strings.EqualFold(c.Field.Name, name) })
		if i < 0 || order.Settled() {
			break
		}
		key, err := b.unpack(i)
		if err != nil {
			return err
		}
		order.Refine(key)
		key.Release()
	}
	return nil
}

// presort splits the order into two steps: each piece puts its own rows in order while it lies in the
// cache, and the order then only interleaves the pieces. Fetching values from all over a joined column
// takes several times as long. chosen is the pieces' rows end to end.
func (b block) presort(order, chosen []int32) {
	type origin struct{ piece, row int32 }
	var origins column.Vector[origin]
	defer origins.Release()
	origins.Resize(len(chosen))
	next, at := make([]int32, len(b)), int32(0)
	for i, p := range b {
		next[i] = at
		for _, row := range p.chosen {
			origins.Items[at] = origin{int32(i), row}
			at++
		}
	}
	for i, joined := range order {
		from := origins.Items[joined]
		chosen[next[from.piece]], order[i] = from.row, next[from.piece]
		next[from.piece]++
	}
}

// unpack joins the chosen rows of column i.
func (b block) unpack(i int) (arrow.Array, error) {
	of, rows, bytes := b[0].values[i].Field.Type, 0, 0
	for _, p := range b {
		if rows, bytes = rows+len(p.chosen), bytes+p.values[i].PlainBytes(); p.values[i].IsDictionary() {
			of = column.DictionaryType
		}
	}
	joiner := column.NewJoiner(of, rows, bytes)
	for _, p := range b {
		values, err := p.values[i].Unpack()
		if err != nil {
			return nil, p.locate(err)
		}
		p.addTo(joiner, values)
	}
	return joiner.Finish(), nil
}

// addTo adds the chosen rows of one of the piece's columns, and releases it.
func (p *piece) addTo(joiner *column.Joiner, values arrow.Array) {
	defer values.Release()
	chosen := column.Reorder(values, p.chosen)
	defer chosen.Release()
	joiner.Add(chosen)
}
