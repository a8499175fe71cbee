package target

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/delay"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/stored"
)

// The versions of a claim's entry.
const (
	claimHeld    uint64 = iota + 1
	claimRevoked        // its statements fail, but some may still be running
	claimGone
)

// A load beats while it lives. One that has been silent for deadAfter may be taken over.
const (
	beatInterval = 2 * time.Second
	deadAfter    = 6 * time.Second
)

// claim keeps deployments from loading the same partition, or numbering the same table, at once.
// ClickHouse has no locks, so a claimant writes its claim and then reads all the others: of two
// that clash, at least one sees the other.
type claim struct {
	Source     string   `json:"source"`
	Deployment string   `json:"deployment,omitempty"`
	Counter    string   `json:"counter,omitempty"`    // if it gives out IDs
	Pipeline   string   `json:"pipeline,omitempty"`   // of a pipeline, whose claim never lapses
	Ranges     []string `json:"ranges,omitempty"`     // of a pipeline
	Partitions []string `json:"partitions,omitempty"` // of a load
	Replay     bool     `json:"replay,omitempty"`

	holder string
	state  uint64
	silent bool
}

// Claimant says who wants the table.
type Claimant struct {
	// Incarnation names this life of the topics, as it does for the sink.
	Incarnation string
	// Counter names the place where IDs come from. Pipelines that share it may number one table
	// together. The default is the incarnation, which shares with nobody.
	Counter string
	// Waiting, if set, hears why the claim has to wait, once for each reason.
	Waiting func(reason string)
}

func (t *Target) newClaim(who Claimant) *claim {
	c := &claim{Source: t.source(), Deployment: deploymentOf(who.Incarnation)}
	if t.pipeline.ID != nil {
		c.Counter = digest(cmp.Or(who.Counter, who.Incarnation))
	}
	return c
}

func (c *claim) entry(state uint64) []entry {
	kept := *c
	if state == claimGone {
		kept.Partitions = nil
	}
	return []entry{{Kind: kindClaim, Key: c.holder, Version: state, Value: string(stored.Encode(valueVersion, kept))}}
}

func (s *site) claimGuard(holder string) string {
	return guardOf(fmt.Sprintf("max(version) > %d", claimHeld), s.entries(kindClaim)+" AND key = "+clickhouse.String(holder), fencedMessage)
}

func (s *site) errTakenOver() error {
	return fault.Usagef("another loader has taken over %s from this one: run a load again, or start a pipeline with new state", s.table)
}

// ClaimPipeline claims the source's partitions, and the numbering, for a pipeline. The claim lasts
// while the pipeline is down, and any of its processes may make it again. It waits for loads, takes
// over from an earlier incarnation for good, and is refused if it clashes with another pipeline.
func (t *Target) ClaimPipeline(ctx context.Context, who Claimant) error {
	c := t.newClaim(who)
	c.holder, c.Pipeline, c.Ranges = c.Deployment, t.pipeline.Name, t.pipeline.Source.Partitions
	state, err := t.versionOf(ctx, kindClaim, c.holder)
	if err != nil {
		return err
	}
	if state > claimHeld {
		return t.errTakenOver()
	}
	wait := waiter{tell: who.Waiting}
	if err := t.awaitTurn(ctx, c, &wait); err != nil {
		return err
	}
	if err := t.put(ctx, unguarded, c.entry(claimHeld)); err != nil {
		return err
	}
	return t.awaitTurn(ctx, c, &wait)
}

// waiter paces a claimant. Its pauses are random, so that two who withdrew do not meet again.
type waiter struct {
	tell   func(string)
	reason string
	pause  time.Duration
}

func (w *waiter) wait(ctx context.Context, reason string) error {
	if w.tell != nil && reason != w.reason {
		w.tell(reason)
	}
	w.reason, w.pause = reason, min(max(2*w.pause, 40*time.Millisecond), time.Second)
	return delay.For(ctx, rand.N(w.pause))
}

func (t *Target) awaitTurn(ctx context.Context, c *claim, wait *waiter) error {
	for {
		reason, err := t.obstacle(ctx, c)
		if err != nil || reason == "" {
			return err
		}
		if err := wait.wait(ctx, reason); err != nil {
			return err
		}
	}
}

// obstacle takes over the dead claims that clash with c, and names a live one to wait for.
func (t *Target) obstacle(ctx context.Context, c *claim) (reason string, err error) {
	others, err := t.claims(ctx)
	if err != nil {
		return "", err
	}
	var dead []*claim
	for _, other := range others {
		clash := t.clash(c, other)
		samePipeline := c.Pipeline != "" && other.Pipeline == c.Pipeline && other.Source == c.Source
		switch {
		case other.holder == c.holder:
		case other.state == claimRevoked || samePipeline:
			dead = append(dead, other)
		case clash == "":
		case other.Pipeline != "":
			return "", fault.Usagef("pipeline %q %s, and keeps that claim while it is down: leave this to it or, if it is gone for good, run: INSERT INTO %s (target, kind, key, version) VALUES (%s, '%s', %s, %d)",
				other.Pipeline, clash, t.control.SQL(), clickhouse.String(t.identity), kindClaim, clickhouse.String(other.holder), claimRevoked)
		case other.silent || !c.Replay && other.Deployment == c.Deployment: // which has locked the state that the other had
			dead = append(dead, other)
		default:
			reason = "another run " + clash
		}
	}
	if reason != "" {
		return reason, nil
	}
	for _, other := range dead {
		if err := t.takeOver(ctx, c, other); err != nil {
			return "", err
		}
	}
	return "", nil
}

// clash says what other does that c wants to, if anything.
func (t *Target) clash(c, other *claim) string {
	switch {
	case c.Replay || other.Replay:
		if c.Replay && other.Replay && c.Source == other.Source {
			return "replays into " + t.table.String()
		}
	case c.Counter != "" && other.Counter != "" && c.Counter != other.Counter:
		return "numbers " + t.table.String()
	case c.Source != other.Source:
	case c.Pipeline != "" && other.Pipeline != "":
		return "loads this source into " + t.table.String()
	default:
		if other.Pipeline == "" && c.Pipeline != "" {
			c, other = other, c
		}
		if i := slices.IndexFunc(c.Partitions, t.covers(other)); i >= 0 {
			return fmt.Sprintf("loads %q into %s", cmp.Or(c.Partitions[i], t.hive.FullName()), t.table)
		}
	}
	return ""
}

// covers tells whether a claim is on a partition. In doubt, it is.
func (t *Target) covers(c *claim) func(partition string) bool {
	if c.Pipeline == "" {
		named := setOf(c.Partitions)
		return func(partition string) bool { return named[partition] }
	}
	selector, badRanges := hive.NewSelector(t.hive.PartitionKeys, "", c.Ranges)
	return func(partition string) bool {
		values, badName := hive.ParsePartitionName(t.hive.PartitionKeys, partition)
		return badRanges != nil || badName != nil || selector.Admits(values)
	}
}

func (s *site) claims(ctx context.Context) ([]*claim, error) {
	type row struct {
		Key, Text string
		State     uint64
		Silent    bool
	}
	// No load could beat while the server was down.
	rows, err := readControl[row](ctx, s, fmt.Sprintf(
		"SELECT key, maxIf(version, kind = '%s') AS state, argMaxIf(value, (version, at), kind = '%[1]s') AS text,"+
			" toBool(least(dateDiff('millisecond', max(at), now64()), 1000 * uptime()) > %d) AS silent"+
			" FROM %s WHERE target = %s AND kind IN ('%[1]s', '%[5]s') GROUP BY key HAVING state IN (%d, %d)",
		kindClaim, deadAfter.Milliseconds(), s.control.SQL(), clickhouse.String(s.identity), kindBeat, claimHeld, claimRevoked))
	if err != nil {
		return nil, err
	}
	claims := make([]*claim, len(rows))
	for i, r := range rows {
		claims[i] = &claim{holder: r.Key, state: r.State, silent: r.Silent}
		if r.Text == "" { // revoked by hand
			continue
		}
		if err := stored.Decode(valueVersion, []byte(r.Text), claims[i]); err != nil {
			return nil, fmt.Errorf("a claim in %s: %w", s.control, err)
		}
	}
	return claims, nil
}

// takeOver ends another's claim, so that nothing more of its can land.
func (t *Target) takeOver(ctx context.Context, c, other *claim) error {
	if err := t.revoke(ctx, other); err != nil {
		return err
	}
	// A delete outlives the statement that began it.
	deleting := fmt.Sprintf("SELECT count() FROM %s WHERE %s AND NOT is_done AND position(command, '%s') > 0",
		t.onEveryServer(t.shape, "system.mutations"), named(t.shape.local, "table"), sourceColumn)
	for {
		count, err := clickhouse.Value[int](ctx, t.client, deleting, runningServers(t.shape))
		if err != nil {
			return err
		}
		if count == 0 {
			break
		}
		if err := delay.For(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	if !c.Replay && !other.Replay && other.state == claimHeld && other.Deployment != c.Deployment {
		if err := t.dropStages(ctx, func(o origin) bool { return o.deployment == other.Deployment }); err != nil {
			return err
		}
	}
	return t.put(ctx, unguarded, other.entry(claimGone))
}

func (t *Target) revoke(ctx context.Context, c *claim) error {
	if err := t.put(ctx, unguarded, c.entry(claimRevoked)); err != nil {
		return err
	}
	return t.drain(ctx, t.shape, "-"+c.holder+"-")
}
