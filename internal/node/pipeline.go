package node

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/delay"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/status"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/topics"
	"github.com/hivetail/hivetail/services/dedup"
	"github.com/hivetail/hivetail/services/ingest"
)

// Pipeline is one pipeline in one process.
type Pipeline struct {
	Config *config.Pipeline
	Topics topics.Set
	Status *status.Tracker // once the node has connected

	node    *Node
	logger  *slog.Logger
	tally   tally
	trouble trouble
	load    *load    // for a Loader
	only    []string // as given to RunOnce

	ingest atomic.Pointer[ingest.Service]
	dedup  atomic.Pointer[dedup.Service] // nil without a manifest, or without that stage
	target atomic.Pointer[target.Target] // as ingest last prepared it
}

func (p *Pipeline) connected() { p.Status = status.NewTracker(p.node.log, p.Topics, p.Config) }

// open makes the pipeline's topics if they are missing, and reads its control topic.
func (p *Pipeline) open(ctx context.Context) (*control.View, error) {
	l := p.node.log
	// A changed setting is best explained by the manifest, so that is read before the topics are checked.
	view, unread := control.Open(ctx, l, p.Topics.Control)
	// Topics that another process has made afresh are refused too, until Ensure has taken them in.
	if unread != nil && !errors.Is(unread, log.ErrNoTopic) && !fault.IsUsage(unread) {
		return nil, unread
	}
	if manifest := view.State().Manifest; manifest != nil {
		if err := manifest.Check(p.Config); err != nil {
			return nil, err
		}
		if err := p.checkTopics(ctx); err != nil {
			return nil, err
		}
	}
	if err := l.Ensure(ctx, p.Topics.Specs(p.Config.Shards, p.Config.HasDedupStage())...); err != nil || unread == nil {
		return view, err
	}
	return view, view.Refresh(ctx)
}

// checkTopics refuses a pipeline that has lost some of its topics, since the others would then lie.
func (p *Pipeline) checkTopics(ctx context.Context) error {
	for _, topic := range p.Topics.Specs(p.Config.Shards, p.Config.HasDedupStage()) {
		if _, err := p.node.log.Bounds(ctx, topic.Name, 0); errors.Is(err, log.ErrNoTopic) && !topic.Capped {
			return fault.Usagef("topic %s has been deleted, but not %s: stop the pipeline and run `hivetail reset %s`, and it will go on from what ClickHouse holds", topic.Name, p.Topics.Control, p.Config.Name)
		} else if err != nil && !errors.Is(err, log.ErrNoTopic) {
			return err
		}
	}
	return nil
}

// live runs the pipeline until ctx ends, or its topics can no longer be used.
func (p *Pipeline) live(ctx context.Context) error {
	view, err := p.open(ctx)
	if err != nil {
		return err
	}
	if p.node.Patience > 0 && view.State().Paused {
		return fault.Usagef("pipeline %s is paused: run `hivetail resume %[1]s` first", p.Config.Name)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return p.follow(ctx, view) })
	if p.node.Role.Runs(Ingest) {
		service := ingest.New(p.ingestOptions(view))
		p.ingest.Store(service)
		group.Go(func() error { return p.own(ctx, view, topics.Ingest, service.Work) })
	}
	group.Go(func() error {
		state, err := view.Wait(ctx, func(s control.State) bool { return s.Manifest != nil })
		if err != nil {
			return err
		}
		if err := state.Manifest.Check(p.Config); err != nil {
			return err
		}
		if p.node.Role.Runs(Sink) {
			group.Go(func() error { return p.own(ctx, view, topics.Sink, p.sinkWork(view)) })
		}
		if !p.Config.HasDedupStage() {
			return nil
		}
		return p.runDedup(ctx, view)
	})
	if err = group.Wait(); errors.Is(err, log.ErrNoTopic) && view.State().Paused {
		return errReset
	}
	return err
}

// errReset says that the topics went while the pipeline was paused, which is how a running one is reset.
var errReset = errors.New("the pipeline has been reset")

// follow keeps the view current. A one-shot run's patience starts afresh with each outage.
func (p *Pipeline) follow(ctx context.Context, view *control.View) error {
	for {
		if err := view.Follow(ctx); !fault.IsUnavailable(err) {
			return err
		}
		if err := delay.For(ctx, firstPause); err != nil {
			return err
		}
		if err := p.node.persist(ctx, view.Refresh); err != nil {
			return err
		}
	}
}

type work = func(context.Context, log.Shard) error

// own does a stage's work on this process's share of the shards, except while the pipeline is paused.
func (p *Pipeline) own(ctx context.Context, view *control.View, stage topics.Stage, do work) error {
	for ctx.Err() == nil {
		if _, err := view.Wait(ctx, func(s control.State) bool { return !s.Paused }); err != nil {
			return err
		}
		running, stop := context.WithCancel(ctx)
		var watching sync.WaitGroup
		watching.Go(func() {
			defer stop()
			if _, err := view.Wait(running, func(s control.State) bool { return s.Paused }); err == nil {
				p.logger.Info("paused", "stage", stage)
			}
		})
		err := p.node.log.Own(running, p.Topics.Group(stage), p.Topics.Input(stage), p.watched(view, stage, do))
		stop()
		if watching.Wait(); err != nil {
			return err
		}
	}
	return ctx.Err()
}
