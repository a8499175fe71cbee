package ingest

import (
	"context"
	"slices"

	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/rejects"
	"github.com/hivetail/hivetail/pkg/storage"
)

// retry is a pass that reads a generation's rejected rows from their files again. Each row that is
// sent in is noted on the rejects topic in the same transaction, so none is sent twice.
type retry struct {
	request    string
	generation string
	rows       map[storage.FileID][]int64 // in order, from 0
}

func (w *worker) startRetry(ctx context.Context, p *partition, request string) error {
	if p.Expired || p.Extends && p.Rejected > p.Cleaned {
		// Reading the files again for their keys takes in the rows that fit now, so they would be duplicates.
		w.Logger.Warn("any rows that were rejected before the partition's keys expired are not retried", "partition", p.Name, "remedy", "run `"+w.reloadCommand(p)+"`")
	}
	if p.Expired {
		p.retrying = &retry{request: request}
		return w.finish(ctx, p)
	}
	if r := w.retries[p]; r == nil || r.request != request || r.generation != p.Generation {
		if err := w.planRetries(ctx, p, request); err != nil {
			return err
		}
	}
	// A plan is good only once, since its rows may have been sent in afterwards.
	p.retrying, p.passing = w.retries[p], true
	delete(w.retries, p)
	p.setBacklog(nil)
	p.pending = slices.DeleteFunc(slices.Clone(p.listing.Files), func(e storage.Entry) bool { return p.retrying.rows[e.ID] == nil })
	return nil
}

// planRetries plans a partition's retry, and those of all others that wait for one, so that the
// rejects topic is not read again for each.
func (w *worker) planRetries(ctx context.Context, first *partition, request string) error {
	w.retries = map[*partition]*retry{}
	byGeneration := map[string]*retry{}
	for _, p := range w.partitions {
		id := request
		if p != first {
			id = w.requested(control.Retry, p, p.Retried)
		}
		if id != "" && p.retrying == nil {
			r := &retry{id, p.Generation, map[storage.FileID][]int64{}}
			w.retries[p], byGeneration[p.Generation] = r, r
		}
	}
	// The lists must have every row that this worker has sent in, and the plan the target's new types.
	if err := w.txn.commit(ctx); err != nil {
		return err
	}
	if err := w.prepare(ctx, true); err != nil {
		return err
	}
	return rejects.Each(ctx, w.Log, w.Topics.Rejects,
		func(o rejects.Origin) bool { return byGeneration[o.Generation] != nil },
		func(e rejects.Entry) error {
			if rows := byGeneration[e.Generation].rows; !e.Cleaned {
				rows[e.FileID] = append(rows[e.FileID], e.Row.Row-1)
			}
			return nil
		})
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
