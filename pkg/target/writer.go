package target

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/fault"
)

// Writer changes the table until another takes its lane, or its claim is taken over. It keeps to
// one server, and is for one goroutine. After any error it is useless.
type Writer struct {
	*Target
	deployment string
	holder     string
	lane       lane
	guard      string
	scope      []string        // the partitions that it may write, if they are known
	staged     map[origin]bool // its deployment's staging tables, true once they have every column
}

// Fence takes over a shard of a deployment. When it returns, nothing that the shard's earlier
// writers sent can still land.
func (t *Target) Fence(ctx context.Context, incarnation string, shard int) (*Writer, error) {
	deployment := deploymentOf(incarnation)
	c := t.load.Load()
	if c == nil {
		c = &claim{holder: deployment}
	}
	return t.fence(ctx, deployment, c, lane{deployment, shard})
}

func (t *Target) fence(ctx context.Context, deployment string, c *claim, l lane) (*Writer, error) {
	pinned, err := t.pin(ctx)
	if err != nil {
		return nil, err
	}
	w := &Writer{Target: pinned, deployment: deployment, holder: c.holder, lane: l, scope: c.Partitions, staged: map[origin]bool{}}
	claimed := w.claimGuard(c.holder)
	epoch, err := w.takeLane(ctx, w.shape, l, claimed)
	if errors.Is(err, ErrFenced) {
		return nil, w.errTakenOver()
	}
	if err != nil {
		return nil, err
	}
	w.guard = guardOf(fmt.Sprintf("max(version) != %d", epoch), w.epochs(l), fencedMessage) + " AND " + claimed
	if err := w.sync(ctx, w.shape); err != nil {
		return nil, err
	}
	stages, err := w.stages(ctx)
	for _, o := range stages {
		if o.deployment == deployment {
			w.staged[o] = false
		}
	}
	return w, err
}

// pin returns the target as it is now on one server, if it is still the one that was prepared.
func (t *Target) pin(ctx context.Context) (*Target, error) {
	pinned := &Target{site: t.site, shape: t.shape}
	var err error
	if pinned.client, err = t.client.Pin(ctx); err != nil {
		return nil, err
	}
	return pinned, pinned.refresh(ctx)
}

// refresh takes in added columns. It is only for a target that pin made.
func (t *Target) refresh(ctx context.Context) error {
	now, err := t.describe(ctx)
	if err != nil {
		return err
	}
	if now == nil || now.identity != t.identity {
		return fault.Usagef("%s was dropped or replaced, or this server has another table of that name: put it back, or load it afresh with new state", t.table)
	}
	if hidden, err := t.hasHidden(now); err != nil || !hidden {
		return cmp.Or(err, fault.Usagef("%s has lost its hidden columns, which tell what has been loaded: empty the table and load it afresh with new state", t.table))
	}
	if err := chtype.CheckWidened(t.Name(), t.Columns(), now.visible()); err != nil {
		return err
	}
	if t.pipeline.ID != nil {
		if err := t.checkID(now.find(t.pipeline.ID.Column)); err != nil {
			return err
		}
	}
	t.shape = now
	return nil
}

func (w *Writer) own(g Generation) origin { return origin{g, w.deployment} }

func (w *Writer) owned(generations []Generation) []origin {
	origins := make([]origin, len(generations))
	for i, g := range generations {
		origins[i] = w.own(g)
	}
	return origins
}

// named gives a statement the ID by which the next writer finds it.
func (w *Writer) named() clickhouse.Settings {
	return clickhouse.Settings{"query_id": "hivetail-" + w.holder + w.mark(w.lane) + rand.Text()}
}

func (w *Writer) write(ctx context.Context, entries []entry) error {
	return w.put(ctx, w.guard, entries, w.named())
}

func (w *Writer) exec(ctx context.Context, sql string, settings ...clickhouse.Settings) error {
	return sortGuard(w.client.Exec(ctx, sql, append(settings, w.named())...))
}

// Partitioned reports whether an insert makes a part for each table partition that it touches.
func (w *Writer) Partitioned() bool { return len(w.shape.partitionKey) > 0 }
