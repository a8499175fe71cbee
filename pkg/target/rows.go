package target

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/record"
)

// Rows is a data record on its way to the table.
type Rows struct {
	generation Generation
	topic      string
	shard      int
	offset     int64
	values     record.Body // still packed
	wanted     []byte      // a bit for each row
	bytes      int         // of the record
	weight     weight      // zero until asked for
}

// weight is the memory that a record takes while it is held and sorted, and then in the server.
type weight struct{ held, expanded int64 }

// RowsOf reads a data record. The rows that it marks as duplicates are not wanted.
func RowsOf(r log.Record, g Generation) (*Rows, error) {
	rows := &Rows{generation: g, topic: r.Topic, shard: r.Shard, offset: r.Offset, bytes: len(r.Value)}
	if r.Offset > maxOffset {
		return nil, rows.locate(fmt.Errorf("%s holds offsets up to %d: load afresh with new topics", rowColumn, maxOffset))
	}
	body, err := record.Parse(r.Value)
	if err == nil {
		err = rows.fill(body)
	}
	if err != nil {
		return nil, rows.locate(err)
	}
	return rows, nil
}

func (r *Rows) fill(body record.Body) error {
	r.values, r.wanted = body, bytes.Repeat([]byte{0xff}, (body.Rows()+7)/8)
	keep := body.Find(record.KeepColumn)
	if keep == nil {
		return nil
	}
	if keep.Field.Type.ID() != arrow.BOOL || len(body) == 1 {
		return fmt.Errorf("the record's column %s is damaged", record.KeepColumn)
	}
	marks, err := keep.Unpack()
	if err != nil {
		return err
	}
	defer marks.Release()
	if marks.Len() > 0 {
		copy(r.wanted, marks.Data().Buffers()[1].Bytes())
	}
	r.values = slices.DeleteFunc(slices.Clone(body), func(c record.Column) bool { return c.Field.Name == keep.Field.Name })
	return nil
}

// Wanted counts the rows that are to be inserted.
func (r *Rows) Wanted() int { return bitutil.CountSetBits(r.wanted, 0, r.values.Rows()) }

func (r *Rows) weigh() weight {
	if r.weight.held > 0 {
		return r.weight
	}
	// Sorting takes a few words a row, and one column at a time is unpacked. Neither adds much more
	// than half to what is counted here.
	const sorting = 64
	r.weight.held = int64(max(r.bytes, sorting*r.values.Rows()))
	for i := range r.values {
		r.weight.held = max(r.weight.held, 2*int64(r.values[i].PlainBytes()))
		r.weight.expanded += r.values[i].ExpandedBytes()
	}
	return r.weight
}

// Cut takes the first n wanted rows, or all if there are fewer. They are then no longer wanted in r.
func (r *Rows) Cut(n int) *Rows {
	head := *r
	r.wanted = make([]byte, len(head.wanted))
	if head.Wanted() <= n {
		return &head
	}
	for i := range r.values.Rows() {
		if !bitutil.BitIsSet(head.wanted, i) {
			continue
		}
		if n--; n < 0 {
			bitutil.ClearBit(head.wanted, i)
			bitutil.SetBit(r.wanted, i)
		}
	}
	return &head
}

func (r *Rows) appendWanted(rows []int32) []int32 {
	for i := range r.values.Rows() {
		if bitutil.BitIsSet(r.wanted, i) {
			rows = append(rows, int32(i))
		}
	}
	return rows
}

func (r *Rows) places() arrow.Array {
	buffer, places := column.NewValues[uint64](r.values.Rows())
	first := place(r.shard, r.offset)
	for i := range places {
		places[i] = first + uint64(i)
	}
	return column.New(arrow.PrimitiveTypes.Uint64, len(places), buffer)
}

func (r *Rows) locate(err error) error {
	return fmt.Errorf("topic %s shard %d offset %d: %w", r.topic, r.shard, r.offset, err)
}

func repeated(text string, n int) arrow.Array {
	return hive.Constant(hive.Type{Kind: hive.String}, text, n)
}
