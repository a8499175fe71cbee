package target

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/record"
)

// Rows is a data record on its way to the table.
type Rows struct {
	generation Generation
	shard      int
	offset     int64
	values     record.Body // still packed
	wanted     []byte      // a bit for each row
}

// RowsOf reads a data record. The rows that it marks as duplicates are not wanted.
func RowsOf(r log.Record, g Generation) (*Rows, error) {
	body, err := record.Parse(r.Value)
	var rows *Rows
	if err == nil {
		rows, err = rowsOf(body)
	}
	if err == nil && r.Offset > maxOffset {
		err = fmt.Errorf("%s holds offsets up to %d: load afresh with new topics", rowColumn, maxOffset)
	}
	if err != nil {
		return nil, fmt.Errorf("topic %s shard %d offset %d: %w", r.Topic, r.Shard, r.Offset, err)
	}
	rows.generation, rows.shard, rows.offset = g, r.Shard, r.Offset
	return rows, nil
}

func rowsOf(body record.Body) (*Rows, error) {
	rows := &Rows{values: body, wanted: bytes.Repeat([]byte{0xff}, (body.Rows()+7)/8)}
	keep := body.Find(record.KeepColumn)
	if keep == nil {
		return rows, nil
	}
	if keep.Field.Type.ID() != arrow.BOOL || len(body) == 1 {
		return nil, fmt.Errorf("the record's column %s is damaged", record.KeepColumn)
	}
	marks, err := keep.Unpack()
	if err != nil {
		return nil, err
	}
	defer marks.Release()
	if marks.Len() > 0 {
		copy(rows.wanted, marks.Data().Buffers()[1].Bytes())
	}
	rows.values = slices.DeleteFunc(slices.Clone(body), func(c record.Column) bool { return c.Field.Name == keep.Field.Name })
	return rows, nil
}

// Wanted counts the rows that are to be inserted.
func (r *Rows) Wanted() int { return bitutil.CountSetBits(r.wanted, 0, r.values.Rows()) }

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

// labels makes the columns that an insert adds to the record's own.
func (r *Rows) labels(tag string) record.Body {
	n := r.values.Rows()
	buffer, places := column.NewValues[uint64](n)
	first := place(r.shard, r.offset)
	for i := range places {
		places[i] = first + uint64(i)
	}
	return record.Body{
		pack(sourceColumn, repeated(tag, n)),
		pack(rowColumn, column.New(arrow.PrimitiveTypes.Uint64, n, buffer)),
		r.marks(),
	}
}

func (r *Rows) marks() record.Column {
	return pack(record.KeepColumn, array.NewBoolean(r.values.Rows(), memory.NewBufferBytes(r.wanted), nil, 0))
}

func pack(name string, a arrow.Array) record.Column {
	defer a.Release()
	return record.Pack(name, a)
}

func repeated(text string, n int) arrow.Array {
	return hive.Constant(hive.Type{Kind: hive.String}, text, n)
}

// streamFields is the schema of an insert of records with these fields.
func streamFields(fields []arrow.Field) []arrow.Field {
	one := Rows{values: record.Body{pack("", repeated("", 1))}, wanted: []byte{1}}
	return slices.Concat(fields, one.labels("tag").Fields())
}
