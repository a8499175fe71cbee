package ingest

import (
	"context"
	"slices"

	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/rejects"
	"github.com/hivetail/hivetail/pkg/storage"
)

// retry is a pass that reads a generation's rejected rows from their files again. Each row that is
// sent in is noted on the rejects topic in the same transaction, so none is sent twice.
type retry struct {
	request string
	rows    map[storage.FileID][]int64 // in order, from 0
}

func (w *worker) startRetry(ctx context.Context, p *partition, request string) error {
	// The list must have every row that this worker has sent in, and the plan the target's new types.
	if err := w.txn.commit(ctx); err != nil {
		return err
	}
	if err := w.prepare(ctx, true); err != nil {
		return err
	}
	rows := map[storage.FileID][]int64{}
	err := rejects.Each(ctx, w.Log, w.Topics.Rejects,
		func(o rejects.Origin) bool { return o.Generation == p.Generation },
		func(e rejects.Entry) error {
			if !e.Cleaned {
				rows[e.FileID] = append(rows[e.FileID], e.Row.Row-1)
			}
			return nil
		})
	if err != nil {
		return err
	}
	p.retrying, p.passing = &retry{request, rows}, true
	p.setBacklog(nil)
	p.pending = slices.DeleteFunc(slices.Clone(p.listing.Files), func(e storage.Entry) bool { return rows[e.ID] == nil })
	return nil
}

// rowsWithin gives the indexes in a chunk of those rows that it holds.
func rowsWithin(rows []int64, chunk *format.Chunk) []int32 {
	first, _ := slices.BinarySearch(rows, chunk.Start.Row)
	end, _ := slices.BinarySearch(rows, chunk.End.Row)
	indexes := make([]int32, end-first)
	for i, row := range rows[first:end] {
		indexes[i] = int32(row - chunk.Start.Row)
	}
	return indexes
}
