package ingest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/progress"
	"github.com/hivetail/hivetail/pkg/storage"
)

// await looks at the partition again shortly. A one-shot run waits only so long.
func (w *worker) await(ctx context.Context, p *partition, obstacle string) error {
	if w.Once && !w.mayWait(p) {
		return w.hold(ctx, p, "its files are being rewritten: "+obstacle, "run again when the job that writes them has finished")
	}
	p.listAt(time.Now().Add(settlePoll))
	return nil
}

func (w *worker) mayWait(p *partition) bool {
	if p.waiting.IsZero() {
		p.waiting = time.Now()
	}
	return time.Since(p.waiting) < w.Pipeline.Source.Settle+2*storage.LocalQuietPeriod
}

// changedError says that a file differs from what was read of it.
type changedError struct{ error }

// unfinishedError is damage to a file that may still be being written.
type unfinishedError struct{ error }

// fail ends a partition's pass after an error in one of its files.
func (w *worker) fail(ctx context.Context, p *partition, cause error) error {
	p.endPass()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case (errors.Is(cause, fs.ErrNotExist) || errors.As(cause, new(unfinishedError))) && (!w.Once || w.mayWait(p)):
		p.listAt(time.Now().Add(fastestPoll))
	case errors.As(cause, new(changedError)):
		p.changed = cause.Error()
		p.listAt(time.Now())
	case fault.IsUnavailable(cause) && w.Once:
		return cause
	case fault.IsUnavailable(cause):
		w.outage, w.outageAt = cause, time.Now()
		p.listAt(time.Now().Add(outagePoll))
	default:
		remedy := "correct the file or the table's definition, or leave the file out with source.exclude"
		if p.Read > 0 && w.Load == nil && !w.Pipeline.TableScoped() {
			remedy += fmt.Sprintf("; then run `%s` if the hold stays", w.reloadCommand(p))
		}
		return w.hold(ctx, p, cause.Error(), remedy)
	}
	return nil
}

// hold stops reading a partition. A hold is only what the latest look at the files showed: they
// are looked at again when they change, and now and then.
func (w *worker) hold(ctx context.Context, p *partition, reason, remedy string) error {
	p.endPass()
	p.seen, p.Dropped = time.Time{}, false
	if !w.Once {
		p.backoff = min(max(2*p.backoff, firstHoldPoll), lastHoldPoll)
		p.heldUntil = time.Now().Add(p.backoff)
		p.listAt(p.heldUntil)
	}
	if p.Hold != nil && p.Hold.Reason == reason {
		return nil
	}
	p.Hold = &progress.Hold{Reason: reason, Remedy: remedy, Since: time.Now()}
	w.Logger.Warn("holding a partition", "partition", p.Name, "reason", reason, "remedy", remedy)
	return w.txn.touch(ctx, p)
}

// finish ends a pass that read all its files, and seals the generation if that was its first.
func (w *worker) finish(ctx context.Context, p *partition) error {
	if p.retrying != nil {
		p.Retried = p.retrying.request
		p.endPass()
		p.wake(time.Now())
		return w.txn.touch(ctx, p)
	}
	if !p.Sealed {
		if open := p.stillAwaited(); open != "" {
			p.endPass()
			return w.await(ctx, p, open+" is still open")
		}
		limit := float64(w.Pipeline.Sink.MaxRejects)
		if rejected := p.Rejected - p.Cleaned; p.Replaces && float64(rejected) > limit*float64(p.Read) {
			return w.hold(ctx, p,
				fmt.Sprintf("the new files have %d rejected rows in %d, more than sink.max_rejects (%g%%), so the old rows stay", rejected, p.Read, 100*limit),
				"look at the rejected rows; then write the partition again, or raise sink.max_rejects")
		}
		if err := w.txn.seal(ctx, p); err != nil {
			return err
		}
	}
	return w.rest(ctx, p)
}

// stillAwaited names a file that a replacement must not be sealed without, and that could not be
// read yet. Files that came after its first pass do not count, or a rolling writer would keep it
// unsealed for ever.
func (p *partition) stillAwaited() (url string) {
	if !p.Replaces {
		return ""
	}
	awaited := map[storage.FileID]bool{}
	for _, entry := range p.unready {
		if p.awaited == nil || p.awaited[entry.ID] {
			awaited[entry.ID], url = true, p.listing.FS.URL(entry.Path)
		}
	}
	p.awaited = awaited
	return url
}

// rest notes that nothing is left to read, and plans the next look at files that are still open.
func (w *worker) rest(ctx context.Context, p *partition) error {
	stale := p.Hold != nil || p.Dropped || p.storedBacklog > 0
	p.endPass()
	p.Backlog, p.seen, p.Hold, p.Dropped, p.backoff = 0, time.Time{}, nil, false, 0
	open := p.toOpen()
	switch {
	case p.Expired:
	case w.requested(control.Retry, p, p.Retried) != "":
		p.wake(time.Now())
	case len(open) == 0:
	case !w.Once:
		p.wake(time.Now().Add(tailPoll(time.Since(p.Active))))
	case p.listing.isLocal() && slices.ContainsFunc(open, func(e storage.Entry) bool { return p.unread(e) > 0 }) && w.mayWait(p):
		p.listAt(time.Now().Add(fastestPoll)) // for the quiet period that ends a last line
	}
	if stale {
		return w.txn.touch(ctx, p)
	}
	return nil
}
