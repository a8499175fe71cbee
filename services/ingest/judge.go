package ingest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/progress"
	"github.com/hivetail/hivetail/pkg/storage"
)

// judge compares a partition's listing with the files read so far, and starts a pass over the
// files, waits for a rewrite to settle, starts a new generation or holds the partition.
func (w *worker) judge(ctx context.Context, p *partition) error {
	if p.past == pastUnknown {
		if err := w.recall(ctx, p); err != nil {
			return err
		}
	}
	if id := w.requested(control.Reload, p, p.Reloaded); id != "" && !w.Pipeline.TableScoped() {
		p.Reloaded = id
		p.start()
	}
	kept, gone := p.compare()
	if p.changed != "" || len(gone) > 0 && (w.Pipeline.Source.Rewrites != config.RewritesAppend || w.needsOldFiles(p)) {
		p.setBacklog(p.listing.Files)
		obstacle, err := w.unsettled(ctx, p)
		if err != nil {
			return err
		}
		if obstacle != "" {
			p.heldUntil = time.Time{}
			return w.await(ctx, p, obstacle)
		}
		if reason := w.refusal(p, kept, gone); reason != "" {
			// A changed file is looked at again later, since it may have been put back.
			p.changed = ""
			return w.hold(ctx, p, reason, w.rewriteRemedy(p))
		}
		p.start()
	}
	switch {
	case p.past == pastUnproven || p.Generation == "" && p.past == pastIrrelevant:
		p.start()
	case p.Expired:
		if again, err := w.revive(ctx, p); err != nil || again {
			return err
		}
	}
	if p.Expired {
		return w.rest(ctx, p)
	}
	if id := w.requested(control.Retry, p, p.Retried); id != "" && !p.unannounced {
		return w.startRetry(ctx, p, id)
	}
	p.pending, p.passing = p.toOpen(), true
	p.setBacklog(p.pending)
	if p.Sealed && len(p.pending) == 0 {
		return w.rest(ctx, p)
	}
	return nil
}

// compare counts the files that gave rows and are still listed, and lists those that are not.
func (p *partition) compare() (kept int, gone []*progress.File) {
	listed := make(map[storage.FileID]bool, len(p.listing.Files))
	for _, entry := range p.listing.Files {
		listed[entry.ID] = true
	}
	for id, f := range p.files {
		switch {
		case hasRows(f) && listed[id]:
			kept++
		case hasRows(f):
			gone = append(gone, f)
		case !listed[id]:
			p.forget(id)
		}
	}
	slices.SortFunc(gone, byOrder)
	return kept, gone
}

// needsOldFiles reports whether going on means reading the files of an earlier generation again.
func (w *worker) needsOldFiles(p *partition) bool {
	return p.past == pastUnproven || p.Expired && w.Pipeline.Stateful() && len(p.toOpen()) > 0
}

// refusal says why a settled rewrite may not replace the old rows, or nothing if it may.
func (w *worker) refusal(p *partition, kept int, gone []*progress.File) string {
	what := p.changed
	if what == "" {
		what = fmt.Sprintf("%d of the %d files already loaded are gone", len(gone), len(gone)+kept)
		if gone[0].Path != "" {
			what += ", such as " + path.Base(gone[0].Path)
		}
	}
	switch mode := w.Pipeline.Source.Rewrites; {
	case w.Pipeline.TableScoped() && p.past == pastIrrelevant:
		return what + ", and under dedup.scope: table their keys cannot be taken back"
	case mode == config.RewritesReplace:
		return ""
	case mode == config.RewritesAppend && p.changed == "":
		return what + ", so new rows cannot be told from those in the table"
	case mode == config.RewritesAppend:
		return what
	case p.Replaces && !p.Sealed:
		return "" // its rewrite has been accepted already
	case p.changed != "" || kept > 0:
		return what
	case p.Name == "":
		return what + ", and the table has no partitions, so this would replace all of its rows"
	default:
		return ""
	}
}

func (w *worker) rewriteRemedy(p *partition) string {
	switch {
	case w.Pipeline.TableScoped():
		return "put the files back, or stop the pipeline and run `hivetail reset` on it to load the whole table again"
	case w.Load != nil:
		return "run again with --rewrites replace to replace the rows with those now in the files"
	default:
		return fmt.Sprintf("run `%s` to replace the rows with those now in the files, or set source.rewrites", w.reloadCommand(p))
	}
}

func (w *worker) reloadCommand(p *partition) string {
	if p.Name == "" {
		return "hivetail reload " + w.Pipeline.Name
	}
	return fmt.Sprintf("hivetail reload %s %s", w.Pipeline.Name, shellWord(p.Name))
}

// revive extends a generation that has no state if there is work for it. It reports whether the
// partition is to be judged again first.
func (w *worker) revive(ctx context.Context, p *partition) (again bool, err error) {
	// A pipeline adopts what it finds at once, so that it has progress and counts of its own.
	work := p.past == pastAdopted && w.Load == nil
	for _, entry := range p.toOpen() {
		f := p.files[entry.ID]
		if f == nil {
			work = true
			continue
		}
		t := w.openFile(ctx, &task{partition: p, entry: entry, before: *f})
		t.close()
		if t.err != nil {
			return true, w.fail(ctx, p, t.err)
		}
		work = work || t.input.Size > loadedBytes(f)
	}
	if _, gone := p.compare(); work && (len(gone) == 0 || !w.Pipeline.Stateful()) {
		p.extend(w.Pipeline.Stateful())
	}
	return false, nil
}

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
	p.pending, p.passing, p.retrying = nil, false, nil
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
	p.pending, p.passing, p.seen = nil, false, time.Time{}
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
		p.Retried, p.retrying, p.passing = p.retrying.request, nil, false
		p.wake(time.Now())
		return w.txn.touch(ctx, p)
	}
	if !p.Sealed {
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

// rest notes that nothing is left to read, and plans the next look at files that are still open.
func (w *worker) rest(ctx context.Context, p *partition) error {
	stale := p.Hold != nil || p.Dropped
	p.pending, p.passing, p.Backlog, p.seen, p.Hold, p.Dropped, p.backoff = nil, false, 0, time.Time{}, nil, false, 0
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

func (w *worker) hasRequest(p *partition) bool {
	return w.requested(control.Reload, p, p.Reloaded) != "" || w.requested(control.Retry, p, p.Retried) != ""
}

// requested returns the ID of a request for the partition, unless it is the one already taken up.
func (w *worker) requested(action control.Action, p *partition, taken string) string {
	if id := w.Control.State().Requests[control.Task{Action: action, Partition: p.Name}]; id != taken {
		return id
	}
	return ""
}
