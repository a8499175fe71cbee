package target

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/delay"
)

const releaseTimeout = 3 * time.Second

// ClaimLoad runs a one-shot load of partitions while holding their claim, and the numbering's.
// It waits for a live load that clashes, and takes over a dead one's claim within seconds; a clash
// with a pipeline is refused. If the claim is itself taken over, work's context ends. The Target's
// writers are bound to the claim, so it serves one load at a time.
func (t *Target) ClaimLoad(ctx context.Context, who Claimant, partitions []string, work func(context.Context) error) error {
	c := t.newClaim(who)
	c.Partitions = partitions
	return t.lease(ctx, c, who.Waiting, func(ctx context.Context) error {
		t.load.Store(c)
		return work(ctx)
	})
}

// ClaimReplay runs work as the source's only replay. fence takes the replays' lane, which a
// replacement takes back: work then gets ErrFenced, and may look again at what is still live.
func (t *Target) ClaimReplay(ctx context.Context, incarnation string, work func(ctx context.Context, fence func() (*Writer, error)) error) error {
	c := &claim{Source: t.source(), Deployment: deploymentOf(incarnation), Replay: true}
	return t.lease(ctx, c, nil, func(ctx context.Context) error {
		return work(ctx, func() (*Writer, error) { return t.fence(ctx, c.Deployment, c, t.replayLane()) })
	})
}

// Onlooker returns a writer that can only ask: it fences nobody, and its statements fail.
func (t *Target) Onlooker(ctx context.Context, incarnation string) (*Writer, error) {
	pinned, err := t.pin(ctx)
	if err != nil {
		return nil, err
	}
	return &Writer{Target: pinned, deployment: deploymentOf(incarnation), guard: guardOf("1", "system.one", fencedMessage)}, pinned.sync(ctx, pinned.shape)
}

func (t *Target) lease(ctx context.Context, c *claim, waiting func(string), work func(context.Context) error) error {
	wait := waiter{tell: waiting}
	for {
		if err := t.awaitTurn(ctx, c, &wait); err != nil {
			return err
		}
		c.holder = rand.Text()
		reason, err := t.hold(ctx, c, work)
		if err != nil || reason == "" {
			return err
		}
		if err := wait.wait(ctx, reason); err != nil {
			return err
		}
	}
}

// hold writes the claim and runs work, unless another claim that clashes was written meanwhile.
func (t *Target) hold(ctx context.Context, c *claim, work func(context.Context) error) (reason string, err error) {
	if err := t.put(ctx, unguarded, c.entry(claimHeld)); err != nil {
		return "", err
	}
	held, lose := context.WithCancelCause(ctx)
	var beating sync.WaitGroup
	beating.Go(func() { lose(t.beat(held, c)) })
	if reason, err = t.obstacle(held, c); err == nil && reason == "" {
		err = work(held)
	}
	if err != nil && ctx.Err() == nil && held.Err() != nil {
		err = context.Cause(held)
	}
	lose(nil)
	beating.Wait()
	t.release(ctx, c, err == nil)
	return reason, err
}

// beat returns when ctx ends or the claim is lost. An outage is for work to judge.
func (t *Target) beat(ctx context.Context, c *claim) error {
	for delay.For(ctx, beatInterval) == nil {
		if errors.Is(t.put(ctx, t.claimGuard(c.holder), []entry{{Kind: kindBeat, Key: c.holder}}), ErrFenced) {
			return t.errTakenOver()
		}
	}
	return nil
}

// release spares the next claimant a wait. If it fails, the claim lapses all the same. After failed
// work, statements may still be running, which the next claimant then waits for.
func (t *Target) release(ctx context.Context, c *claim, finished bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	state := claimRevoked
	if finished {
		state = claimGone
	}
	_ = t.put(ctx, unguarded, c.entry(state))
}

// DiscardUnsealed removes, within ClaimLoad, what dead loaders left unsealed in the claimed
// partitions. History and HighestID then no longer count those rows, so their IDs are used again.
func (t *Target) DiscardUnsealed(ctx context.Context) error {
	c := t.load.Load()
	if c == nil {
		return errors.New("discarding rows needs a load's claim")
	}
	// The rows of a deployment that the control table has never heard of may have lost their seals.
	writers, err := readControl[entry](ctx, &t.site, fmt.Sprintf("SELECT DISTINCT key FROM %s AND key != %s", t.entries(kindEpoch), clickhouse.String(c.Deployment)))
	if err != nil || len(writers) == 0 || len(c.Partitions) == 0 {
		return err
	}
	known := setOf(writers)
	inv, err := t.inventory(ctx, c.Partitions, "")
	if err != nil {
		return err
	}
	candidates, err := t.stages(ctx)
	if err != nil {
		return err
	}
	for _, origins := range inv.origins {
		candidates = append(candidates, origins...)
	}
	claimed := setOf(c.Partitions)
	// A sealed generation with rows in the table may have begun to replace its predecessors.
	unsealed := slices.DeleteFunc(candidates, func(o origin) bool {
		s := inv.standings[o]
		return !claimed[o.Partition] || !known[entry{Key: o.deployment}] || s.inForce() || s.allSealed() && len(inv.tallies[o]) > 0
	})
	if len(unsealed) == 0 {
		return nil
	}
	w, err := t.fence(ctx, c.Deployment, c, lane{key: "discard\t" + c.holder})
	if err != nil {
		return err
	}
	return w.remove(ctx, unsealed)
}
