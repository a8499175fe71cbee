package target

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/fault"
)

// CheckNotWiped refuses to go on if rows that look missing are all in the table without their
// hidden columns, as they are in a table that was copied with SELECT *.
func (w *Writer) CheckNotWiped(ctx context.Context, missing *Rows) error {
	var sent sample
	if err := sent.add(w.Target, missing, "sample"); err != nil {
		return err
	}
	var ours, theirs []string
	for _, f := range missing.values.Fields() {
		ours, theirs = append(ours, f.Name), append(theirs, w.shape.find(f.Name).Name)
	}
	hashes := "SELECT DISTINCT " + rowHash(ours) + " FROM sent"
	verdict, err := clickhouse.SelectFrom[struct {
		Wiped bool `json:"_hivetail_wiped"`
	}](ctx, w.client, fmt.Sprintf("SELECT toBool(uniqExact(%s) = (SELECT count() FROM (%s))) AS _hivetail_wiped FROM %s WHERE (%s = '' OR %s = 0) AND %[1]s GLOBAL IN (%[2]s)",
		rowHash(theirs), hashes, w.table.SQL(), sourceColumn, rowColumn), sent.table(), reading(), everyShard())
	if err == nil && len(verdict) == 1 && verdict[0].Wiped {
		return fault.Usagef("%s has rows of %q whose hidden columns have been wiped, so a replay would double them: delete the rows WHERE %s = '' OR %s = 0 that came from this source, and replay again",
			w.table, cmp.Or(missing.generation.Partition, w.hive.FullName()), sourceColumn, rowColumn)
	}
	return err
}

// Count is how many rows from a shard the table has of each generation.
func (w *Writer) Count(ctx context.Context, shard int, generations []Generation) (map[Generation]int64, error) {
	origins := w.owned(generations)
	sums, err := clickhouse.Select[labelledSum](ctx, w.client, fmt.Sprintf("SELECT %s, count() AS _hivetail_rows FROM %s WHERE %s AND %s GROUP BY %[1]s",
		sourceColumn, w.table.SQL(), w.rowsOf(origins), inOffsets(shard, 0, maxOffset)), everyShard())
	counts := map[Generation]int64{}
	for _, s := range sums {
		o, err := parseTag(s.Label)
		if err != nil {
			return nil, err
		}
		counts[o.Generation] = s.Rows
	}
	return counts, err
}
