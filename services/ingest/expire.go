package ingest

import (
	"context"
	"time"

	"github.com/hivetail/hivetail/pkg/record"
)

// expire lets dedup forget the partitions that have been dropped or have long been quiet.
func (w *worker) expire(ctx context.Context) error {
	var after time.Duration
	if w.Pipeline.Dedup != nil {
		after = w.Pipeline.Dedup.ExpireAfter
	}
	now := time.Now()
	for _, p := range w.partitions {
		if p.past != pastIrrelevant && p.Hold == nil || p.passing {
			continue
		}
		dropped := !p.Dropped && !p.missing.IsZero() && now.Sub(p.missing) > w.Pipeline.Source.Settle
		quiet := after > 0 && p.Sealed && !p.Expired && p.Hold == nil && p.listing != nil && p.seen.IsZero() &&
			now.Sub(p.Active) > after && len(p.toOpen()) == 0
		if !dropped && !quiet {
			continue
		}
		if dropped {
			p.Dropped, p.Hold, p.Backlog, p.seen = true, nil, 0, time.Time{}
		}
		if err := w.txn.touch(ctx, p); err != nil {
			return err
		}
		if p.Sealed && !p.Expired && w.Pipeline.Stateful() {
			p.Expired = true
			if err := w.txn.mark(ctx, p, record.Expire, nil); err != nil {
				return err
			}
		}
	}
	return nil
}
