package intake

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/conform"
	"github.com/hivetail/hivetail/pkg/fingerprint"
	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/progress"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/rejects"
	"github.com/hivetail/hivetail/pkg/render"
)

// headerBytes is the room in a record for headers with the longest path that HDFS allows.
const headerBytes = 20_000

// MaxBodyBytes is the most that a stored record's value takes, and so any one row.
const MaxBodyBytes = log.MaxRecordBytes - headerBytes

// AnyShard is the shard of rows that have no key.
const AnyShard = -1

// Input is a batch and where it comes from.
type Input struct {
	*format.Batch
	Partition *hive.Partition
	FirstRow  int64
	// Only, unless nil, lists in order the batch's rows to take.
	Only []int32
	// Known says that the rows are in the target already, so only dedup's columns are wanted.
	Known bool
}

// Body is the value of one record.
type Body struct {
	Shard int
	Rows  int
	Value []byte
}

// Output is what became of a batch.
type Output struct {
	Bodies  []Body
	Rejects []rejects.Row // in order
	Counts  progress.Counts
}

// packing is the work on one batch.
type packing struct {
	*Plan
	in     Input
	out    Output
	source []arrow.Array // by column number; nil unless needed
	names  []string      // of the body's columns
	arrays []arrow.Array
	owned  []arrow.Array // to release at the end

	limit      int // of a body
	packColumn func(name string, a arrow.Array) record.Column
}

// Pack checks, routes and packs a batch, which it does not release.
func (p *Plan) Pack(in Input) (Output, error) {
	if in.Rows == 0 {
		return Output{}, nil
	}
	k := &packing{Plan: p, in: in, source: make([]arrow.Array, len(p.columns)), limit: MaxBodyBytes, packColumn: record.Pack}
	defer func() {
		for _, a := range k.owned {
			a.Release()
		}
	}()
	for i, number := range p.needed {
		if i < p.decoded {
			k.source[number] = in.Columns[i]
		} else {
			k.source[number] = k.own(hive.Constant(p.columns[number].Type, in.Partition.Values[number-len(p.table.Columns)], in.Rows))
		}
	}
	rows, err := k.check()
	if err != nil {
		return Output{}, err
	}
	sums := k.addDedupColumns()
	// A row that a stored record cannot hold is rejected by a load too, and must not hide in a larger one.
	if p.FleetingBytes > 0 && k.rowsAreSmall() {
		k.limit, k.packColumn = p.BodyBytes(), record.PackLightly
	}
	switch {
	case sums == nil:
		k.pack(AnyShard, rows)
	case p.pipeline.Shards == 1:
		k.pack(0, rows)
	default:
		routed := make([][]int32, p.pipeline.Shards)
		for _, row := range rows {
			shard := shardOf(sums[row], p.pipeline.Shards)
			routed[shard] = append(routed[shard], row)
		}
		for shard, rows := range routed {
			k.pack(shard, rows)
		}
	}
	slices.SortFunc(k.out.Rejects, func(a, b rejects.Row) int { return cmp.Compare(a.Row, b.Row) })
	k.out.Counts.Rejected = int64(len(k.out.Rejects))
	return k.out, nil
}

// shardOf mixes both halves, so that either stays evenly spread within a shard.
func shardOf(sum fingerprint.Sum, shards int) int {
	shard, _ := bits.Mul64(sum[0]+sum[1], uint64(shards))
	return int(shard)
}

func (k *packing) own(a arrow.Array) arrow.Array {
	k.owned = append(k.owned, a)
	return a
}

func (k *packing) add(name string, a arrow.Array) {
	k.names, k.arrays = append(k.names, name), append(k.arrays, a)
}

func (k *packing) pick(numbers []int) []arrow.Array {
	picked := make([]arrow.Array, len(numbers))
	for i, number := range numbers {
		picked[i] = k.source[number]
	}
	return picked
}

// check adds the target's columns to the body, and returns the rows that it accepts.
func (k *packing) check() ([]int32, error) {
	fitted, err := k.Fit.Apply(k.pick(k.Fit.Sources))
	if err != nil {
		return nil, err
	}
	for i, a := range fitted.Columns {
		if k.own(a); !k.in.Known {
			k.add(k.Fit.Fields[i].Name, a)
		}
	}
	for i, n := range k.in.Unparsed {
		k.out.Counts.Note("read as NULL because the text does not parse", k.columns[k.needed[i]].Name, n)
	}
	rows := k.sift(fitted.Rejects)
	if fitted.Changed != nil && len(k.in.Dropped) > 0 {
		// Changes to rows that a rule has dropped must not count.
		kept := k.pick(k.Fit.Sources)
		for i := range kept {
			kept[i] = k.own(column.Take(kept[i], rows))
		}
		if fitted, err = k.Fit.Apply(kept); err != nil {
			return nil, err
		}
		defer fitted.Release()
	}
	for i, changed := range fitted.Changed {
		name := k.columns[k.Fit.Sources[i]].Name
		k.out.Counts.Note("NULL loaded as the default", name, changed.Defaulted)
		k.out.Counts.Note("clamped to fit", name, changed.Clamped)
		k.out.Counts.Note("NULL loaded as empty", name, changed.Emptied)
		k.out.Counts.Note("blank text loaded as NULL", name, changed.Nulled)
	}
	return rows, nil
}

// sift rejects the rows that a rule has dropped or that are unfit, and returns the others.
func (k *packing) sift(unfit []conform.Reject) []int32 {
	rows := slices.Clone(k.in.Only)
	if rows == nil {
		rows = column.Range(0, k.in.Rows)
	}
	k.out.Counts.Read = int64(len(rows))
	if len(k.in.Dropped)+len(unfit) == 0 {
		return rows
	}
	dropped := k.in.Dropped
	return slices.DeleteFunc(rows, func(row int32) bool {
		for len(dropped) > 0 && dropped[0].Row < int(row) {
			dropped = dropped[1:]
		}
		for len(unfit) > 0 && unfit[0].Row < int(row) {
			unfit = unfit[1:]
		}
		switch {
		case len(dropped) > 0 && dropped[0].Row == int(row):
			k.out.Counts.Cleaned++
			k.reject(row, rejects.Row{Reason: dropped[0].Reason, Text: dropped[0].Text, Cleaned: true})
		case len(unfit) > 0 && unfit[0].Row == int(row):
			k.reject(row, rejects.Row{Column: unfit[0].Column, Reason: unfit[0].Reason, Text: k.spell(row)})
		default:
			return false
		}
		return true
	})
}

func (k *packing) reject(row int32, r rejects.Row) {
	r.Row, r.Reason, r.Text = k.in.FirstRow+int64(row)+1, rejects.Cut(r.Reason), rejects.Cut(r.Text)
	k.out.Rejects = append(k.out.Rejects, r)
}

func (k *packing) spell(row int32) string {
	var text []byte
	for _, number := range k.needed {
		text = append(render.AppendJSONString(append(text, ','), k.columns[number].Name), ':')
		text = render.AppendJSON(text, k.source[number], int(row))
	}
	text[0] = '{'
	return string(append(text, '}'))
}

// addDedupColumns adds what the dedup service reads, and returns the fingerprints if there are any.
func (k *packing) addDedupColumns() []fingerprint.Sum {
	for _, number := range k.tallied {
		name, values := k.columns[number].Name, k.source[number]
		i := slices.IndexFunc(k.names, func(n string) bool { return strings.EqualFold(n, name) })
		if i < 0 || k.arrays[i] != values {
			k.add(record.HivePrefix+name, values)
		}
	}
	if len(k.pipeline.Collect) > 0 {
		places := memory.NewBufferBytes(arrow.GetBytes(column.Range(0, k.in.Rows)))
		k.add(record.PlaceColumn, column.New(arrow.PrimitiveTypes.Int32, k.in.Rows, places))
	}
	if k.keyed == nil {
		return nil
	}
	sums := k.own(k.key.Column(k.pick(k.keyed), k.in.Rows))
	k.add(record.FingerprintColumn, sums)
	return fingerprint.View(column.Fixed(sums.Data(), fingerprint.Size))
}

func (k *packing) rowsAreSmall() bool {
	bytes := 0.0
	for i, a := range k.arrays {
		bytes += float64(len(k.names[i])) + column.LargestRow(a.Data())
	}
	return bytes < MaxBodyBytes
}

// pack packs rows into as few bodies as hold them.
func (k *packing) pack(shard int, rows []int32) {
	if len(rows) == 0 {
		return
	}
	parts := (len(rows) + record.MaxRows - 1) / record.MaxRows
	if parts == 1 {
		value := k.body(rows)
		size := len(value) + record.ReservedRowBytes*len(rows)
		if size <= k.limit {
			k.out.Bodies = append(k.out.Bodies, Body{shard, len(rows), value})
			return
		}
		if len(rows) == 1 {
			reason := fmt.Sprintf("the row takes %d bytes after compression, and a record holds %d", size, MaxBodyBytes)
			k.reject(rows[0], rejects.Row{Reason: reason, Text: k.spell(rows[0])})
			return
		}
		parts = size/(k.limit*9/10) + 1
	}
	for part := range slices.Chunk(rows, (len(rows)+parts-1)/parts) {
		k.pack(shard, part)
	}
}

func (k *packing) body(rows []int32) []byte {
	body := make(record.Body, len(k.arrays))
	defer body.Release()
	for i, a := range k.arrays {
		if len(rows) < k.in.Rows {
			a = column.Take(a, rows)
			defer a.Release()
		}
		body[i] = k.packColumn(k.names[i], a)
	}
	return body.Bytes()
}
