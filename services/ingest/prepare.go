package ingest

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/intake"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/warehouse"
)

const (
	definitionPoll = 10 * time.Second
	targetPoll     = time.Minute
	// targetPatience bounds the wait for a ClickHouse whose answer ingest can do without.
	targetPatience = 5 * time.Second
)

// prepare reads the table's definition. If its columns have changed, or askTarget is set, it also
// asks the target for its own, and makes a new plan.
func (w *worker) prepare(ctx context.Context, askTarget bool) error {
	table, err := warehouse.Open(ctx, w.Pipeline.Source, w.Env)
	if err != nil {
		return err
	}
	old := w.table
	w.table, w.defined = table, time.Now()
	if old != nil && !reflect.DeepEqual(old.Table, table.Table) {
		w.retryHeld()
		askTarget = askTarget || old.Storage.Location != table.Storage.Location || !reflect.DeepEqual(old.AllColumns(), table.AllColumns())
	}
	if !askTarget {
		return nil
	}
	if w.selector, err = table.Select(""); err != nil {
		return err
	}
	// Nothing is created for a pipeline that cannot run.
	if _, _, err := intake.Resolve(table.Table, w.Pipeline); err != nil {
		return err
	}
	if err := w.txn.commitOpen(ctx); err != nil {
		return err
	}
	manifest, err := w.manifest(ctx)
	if err != nil {
		return err
	}
	w.plan, err = intake.NewPlan(table.Table, table.Zone, manifest.Target, w.Pipeline, manifest.Key)
	if err == nil && w.Load != nil {
		w.plan.FleetingBytes = w.Load.RecordBytes
	}
	return err
}

func (w *worker) retryHeld() {
	for _, p := range w.partitions {
		if p.Hold != nil {
			p.heldUntil = time.Time{}
			p.listAt(time.Now())
		}
	}
}

// manifest checks the stored manifest against the source and the target, and brings it up to date.
func (w *worker) manifest(ctx context.Context) (*control.Manifest, error) {
	first := w.shard.Index() == 0
	state, err := w.Control.Wait(ctx, func(s control.State) bool { return first || s.Manifest != nil })
	if err != nil {
		return nil, err
	}
	stored, m := state.Manifest, control.NewManifest(w.Pipeline, w.table.Table)
	if w.Load != nil {
		m.Incarnation = w.Load.Incarnation
	}
	// Only an incarnation that the log has committed may claim the table. That of a former owner,
	// which is about to be fenced, would take the claim from the true one for good.
	asking, optional, claimant := ctx, false, ""
	if stored != nil {
		if err := stored.Check(w.Pipeline); err != nil {
			return nil, err
		}
		if err := stored.CheckSource(&m, w.Pipeline.Stateful()); err != nil {
			return nil, err
		}
		m.Incarnation, m.Key, claimant = stored.Incarnation, stored.Key, stored.Incarnation
		if optional = slices.Equal(stored.Columns, m.Columns) && !w.Once; optional {
			var cancel context.CancelFunc
			asking, cancel = context.WithTimeout(ctx, targetPatience)
			defer cancel()
		}
	}
	m.TargetID, m.Target, err = w.Target.Prepare(asking, w.table.Table, claimant)
	w.prepared = time.Now()
	switch {
	case err != nil && optional && ctx.Err() == nil && (fault.IsUnavailable(err) || asking.Err() != nil):
		return stored, nil
	case err != nil:
		return nil, err
	case stored != nil && stored.CheckTarget(m.TargetID, m.Target) != nil:
		return nil, stored.CheckTarget(m.TargetID, m.Target)
	case !first || reflect.DeepEqual(stored, &m):
		return &m, nil
	}
	// The stages start on the manifest, so it must describe a mapping that works.
	if _, err := intake.NewPlan(w.table.Table, w.table.Zone, m.Target, w.Pipeline, m.Key); err != nil {
		return nil, err
	}
	if err := w.txn.append(ctx, m.Record(w.Topics.Control)); err != nil {
		return nil, err
	}
	if err := w.txn.commit(ctx); err != nil {
		return nil, err
	}
	if err := w.Control.Refresh(ctx); err != nil || stored != nil {
		return &m, err
	}
	_, _, err = w.Target.Prepare(ctx, w.table.Table, m.Incarnation)
	return &m, err
}

// memory is the target's record of what it holds, as last read.
type memory struct {
	past     map[string]Past
	at       time.Time
	answered bool
	// caughtUp says that an earlier owner had read all that it found, so any other partition is new.
	caughtUp bool
}

// tooManyFiles stands in a seal for a list that does not fit a record.
var tooManyFiles = record.FileStamp{Size: -1}

// recall finds out what an earlier life of the pipeline, or a load, left of a partition.
func (w *worker) recall(ctx context.Context, p *partition) error {
	// A generation replaces whatever is there, so going on without an answer doubles no row. But it
	// would lose those of files that are gone, which only a new partition is sure not to have.
	optional := !w.Once && w.Pipeline.Source.Rewrites != config.RewritesAppend && (w.memory.answered || w.memory.caughtUp && p.Hold == nil)
	if !w.memory.answered && !optional || !w.Once && time.Since(w.memory.at) > definitionPoll {
		if err := w.txn.commitOpen(ctx); err != nil {
			return err
		}
		asking := ctx
		if optional {
			var cancel context.CancelFunc
			asking, cancel = context.WithTimeout(ctx, targetPatience)
			defer cancel()
		}
		past, err := w.Target.Past(asking, w.table.Table)
		if err != nil && (!optional || ctx.Err() != nil || !fault.IsUnavailable(err) && asking.Err() == nil) {
			return err
		}
		if w.memory.at = time.Now(); err == nil {
			w.memory.past, w.memory.answered = past, true
		}
	}
	past, loaded := w.memory.past[p.Name]
	switch {
	case !loaded:
		p.past = pastIrrelevant
	case slices.Contains(past.Files, tooManyFiles):
		p.past = pastUnproven
	default:
		p.adopt(past.Files)
		p.Adopted = past.Rows
		// Keys of the whole table cannot be learnt again partition by partition.
		if p.past = pastAdopted; !past.Exact || w.Pipeline.TableScoped() {
			p.past = pastUnproven
		}
	}
	return nil
}
