package ingest

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/control"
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
	reload := w.requested(control.Reload, p, p.Reloaded)
	if reload != "" && !w.Pipeline.TableScoped() {
		p.Reloaded = reload
		p.start()
	}
	kept, gone := p.compare()
	rewritten := p.changed != "" || len(gone) > 0 && (w.Pipeline.Source.Rewrites != config.RewritesAppend || w.needsOldFiles(p))
	// A replacement that has read nothing yet has no file whose loss would show a second overwrite.
	if rewritten || p.Replaces && kept == 0 && reload == "" {
		p.setBacklog(p.listing.Files)
		obstacle, err := w.unsettled(ctx, p)
		if err != nil {
			return err
		}
		if obstacle != "" {
			return w.await(ctx, p, obstacle)
		}
	}
	if rewritten {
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
	if id := w.requested(control.Retry, p, p.Retried); id != "" && !p.unannounced && p.past == pastIrrelevant {
		return w.startRetry(ctx, p, id)
	}
	if p.Expired {
		return w.rest(ctx, p)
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
		t := newTask(p, entry)
		t.before = *f
		w.openFile(ctx, t)
		t.close()
		if t.err != nil {
			return true, w.fail(ctx, p, t.err)
		}
		work = work || t.input.Size > loadedBytes(f)
	}
	// Reading the old files again would take a rejected row that fits now for one in the table, and
	// drop its next copy as a duplicate.
	misleading := w.Pipeline.Dedup != nil && p.RejectedUnder != 0 && p.RejectedUnder != w.plan.Strictness()
	switch _, gone := p.compare(); {
	case !work || len(gone) > 0 && w.Pipeline.Stateful():
	case misleading && w.Pipeline.TableScoped():
		return true, w.hold(ctx, p, "it has new files, but its state has expired and the target's types have changed since it had rows rejected", w.rewriteRemedy(p))
	case misleading:
		p.start()
	default:
		p.extend(w.Pipeline.Stateful())
	}
	return false, nil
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
