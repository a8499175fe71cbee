package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/sequence"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/topics"
	"github.com/hivetail/hivetail/services/dedup"
	"github.com/hivetail/hivetail/services/ingest"
	"github.com/hivetail/hivetail/services/sink"
)

func (n *Node) targetOptions(p *config.Pipeline, source *hive.Table) target.Options {
	return target.Options{Client: n.clickhouse, Pipeline: p, Table: source, Location: source.Storage.Location, Allowance: n.allowance}
}

// targetOf prepares the table that a manifest was written for.
func (n *Node) targetOf(ctx context.Context, p *config.Pipeline, manifest *control.Manifest) (*target.Target, error) {
	source, err := manifest.Table()
	if err != nil {
		return nil, err
	}
	t, err := target.Prepare(ctx, n.targetOptions(p, source))
	if err != nil {
		return nil, err
	}
	return t, manifest.CheckTarget(t.Identity(), t.Columns())
}

// sequenceOf names the sequence that numbers a pipeline's rows.
func (n *Node) sequenceOf(p *config.Pipeline) string {
	if p.ID == nil {
		return ""
	}
	table, err := n.clickhouse.Table(p.Sink.Table)
	if err != nil {
		return cmp.Or(p.ID.Sequence, p.Sink.Table) // preparing the table reports it
	}
	return cmp.Or(p.ID.Sequence, table.String())
}

func (p *Pipeline) claimant(incarnation string) target.Claimant {
	who := target.Claimant{Incarnation: incarnation, Waiting: func(reason string) { p.logger.Log(context.Background(), Notice, "waiting: "+reason) }}
	if n := p.node; p.load == nil {
		// Ingest and the sink may not talk to NATS themselves, so it is named by the configuration.
		place := n.home.name
		if n.Config.NATS != nil {
			place = n.Config.TopicPrefix() + "\t" + n.Config.NATS.Bucket
		}
		who.Counter = place + "\t" + n.sequenceOf(p.Config)
	}
	return who
}

func (p *Pipeline) ingestOptions(view *control.View) ingest.Options {
	n := p.node
	o := ingest.Options{
		Log: n.log, Topics: p.Topics, Pipeline: p.Config, Control: view, Env: n.env, Target: ingestTarget{p},
		Shared: n.shared, Meter: &p.tally, Logger: p.logger, Once: n.Patience > 0, Only: p.only,
		Outage: func(ctx context.Context, shard int, err error) {
			p.report(ctx, view, control.Worker{Stage: topics.Ingest, Shard: shard}, err)
		},
	}
	if p.load != nil {
		o.Load = &p.load.Load
	}
	return o
}

// ingestTarget is ClickHouse as ingest needs it.
type ingestTarget struct{ *Pipeline }

func (p ingestTarget) Prepare(ctx context.Context, source *hive.Table, incarnation string) (string, []chtype.Column, error) {
	if p.load != nil {
		return p.load.target.Identity(), p.load.target.Columns(), nil
	}
	t, err := target.Prepare(ctx, p.node.targetOptions(p.Config, source))
	if err != nil {
		return "", nil, err
	}
	if incarnation != "" {
		if err := t.ClaimPipeline(ctx, p.claimant(incarnation)); err != nil {
			return "", nil, err
		}
	}
	p.target.Store(t)
	return t.Identity(), t.Columns(), nil
}

func (p ingestTarget) Past(ctx context.Context, source *hive.Table) (map[string]ingest.Past, error) {
	var names []string
	t := p.target.Load()
	var err error
	if p.load != nil {
		t, names = p.load.target, p.load.names()
	} else if t == nil {
		if t, err = target.Prepare(ctx, p.node.targetOptions(p.Config, source)); err != nil {
			return nil, err
		}
	}
	history, err := t.History(ctx, names...)
	past := make(map[string]ingest.Past, len(history))
	for partition, loaded := range history {
		past[partition] = ingest.Past{Files: loaded.Files, Exact: loaded.Exact(), Rows: loaded.Rows}
	}
	return past, err
}

// sinkWork looks at the table afresh at each start, which is how it learns of an added column.
func (p *Pipeline) sinkWork(view *control.View) work {
	return func(ctx context.Context, shard log.Shard) error {
		manifest := view.State().Manifest
		o := sink.Options{Log: p.node.log, Topics: p.Topics, Pipeline: p.Config, Incarnation: manifest.Incarnation, Meter: &p.tally, Backlog: storedBacklog}
		if p.load != nil {
			o.Target, o.Backlog = p.load.target, p.node.loadBacklog()
			return sink.New(o).Work(ctx, shard)
		}
		var err error
		if o.Target, err = p.node.targetOf(ctx, p.Config, manifest); err != nil {
			return err
		}
		if err := o.Target.ClaimPipeline(ctx, p.claimant(manifest.Incarnation)); err != nil {
			return err
		}
		return sink.New(o).Work(ctx, shard)
	}
}

// newDedup makes the dedup service. Every process has one, to answer questions with its peers' help.
func (p *Pipeline) newDedup(view *control.View) (*dedup.Service, error) {
	n, manifest := p.node, view.State().Manifest
	source, err := manifest.Table()
	if err != nil {
		return nil, err
	}
	o := dedup.Options{
		Log: n.log, Topics: p.Topics, Pipeline: p.Config, Incarnation: manifest.Incarnation, Columns: source.AllColumns(),
		Store: n.store, Meter: &p.tally, Throwaway: p.load != nil, Client: n.peerClient(),
		Peer: func(_ context.Context, shard int) (string, bool) {
			owner := view.State().Health[control.Worker{Stage: topics.Dedup, Shard: shard}].Owner
			return owner, owner != "" && owner != n.url
		},
	}
	if n.Role.Runs(Dedup) {
		o.IDs = dedup.IDs{Leaser: n.leaser, Sequence: n.sequenceOf(p.Config), Survey: p.survey}
	}
	return dedup.New(o)
}

func (p *Pipeline) runDedup(ctx context.Context, view *control.View) error {
	service, err := p.newDedup(view)
	if err != nil {
		return err
	}
	defer service.Close()
	p.dedup.Store(service)
	defer p.dedup.Store(nil)
	if !p.node.Role.Runs(Dedup) {
		<-ctx.Done()
		return ctx.Err()
	}
	group, ctx := errgroup.WithContext(ctx)
	if c := p.node.Config; p.Config.ID != nil && c.NATS == nil && c.Kafka != nil && p.load == nil {
		if err := p.takeCounter(ctx, view); err != nil {
			return err
		}
		group.Go(func() error { return p.watchCounter(ctx, view) })
	}
	group.Go(func() error { return p.own(ctx, view, topics.Dedup, service.Work) })
	return group.Wait()
}

// takeCounter makes this process's embedded NATS the only one that numbers the pipeline. Two would
// each count on their own.
func (p *Pipeline) takeCounter(ctx context.Context, view *control.View) error {
	if view.State().Counter == p.node.home.name {
		return nil
	}
	if err := p.node.log.Put(ctx, control.CounterRecord(p.Topics.Control, p.node.home.name)); err != nil {
		return err
	}
	return view.Refresh(ctx)
}

// errCounterLost is final: taking the counter back would only take it from the other again.
var errCounterLost = errors.New("another process now numbers this pipeline from its own embedded NATS; to run more than one, set nats.url")

func (p *Pipeline) watchCounter(ctx context.Context, view *control.View) error {
	if _, err := view.Wait(ctx, func(s control.State) bool { return s.Counter != p.node.home.name }); err != nil {
		return err
	}
	return fault.Usagef("%w", errCounterLost)
}

// survey asks the logs and tables of every pipeline that shares the sequence how far it has come.
func (p *Pipeline) survey(ctx context.Context) (sequence.Survey, error) {
	var s sequence.Survey
	for _, other := range p.node.Config.Pipelines {
		if other != p.Config && (p.load != nil || p.node.sequenceOf(other) != p.node.sequenceOf(p.Config)) {
			continue
		}
		if err := p.surveyOne(ctx, other, &s); err != nil {
			return s, fmt.Errorf("finding the highest ID of pipeline %s: %w", other.Name, err)
		}
	}
	return s, nil
}

func (p *Pipeline) surveyOne(ctx context.Context, of *config.Pipeline, s *sequence.Survey) error {
	n := p.node
	set := topics.Of(n.Config.TopicPrefix(), of.Name)
	for shard := range of.Shards {
		position, err := n.log.Position(ctx, set.Group(topics.Dedup), set.Raw, shard)
		if err != nil && !errors.Is(err, log.ErrNoTopic) {
			return err
		}
		s.Notes = append(s.Notes, position.Note)
	}
	t := p.target.Load()
	switch {
	case p.load != nil:
		t = p.load.target
	case of != p.Config || t == nil:
		view, err := control.Open(ctx, n.log, set.Control)
		if errors.Is(err, log.ErrNoTopic) || err == nil && view.State().Manifest == nil {
			return nil // it raises the counter above its own table when it joins
		}
		if err != nil {
			return err
		}
		if t, err = n.targetOf(ctx, of, view.State().Manifest); err != nil {
			return err
		}
	}
	highest, err := t.HighestID(ctx)
	s.Loaded = max(s.Loaded, highest)
	return err
}
