package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/delay"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/topics"
	"github.com/hivetail/hivetail/services/idgen"
)

// Serve runs the role's services until ctx ends. It waits out every outage, and a pipeline that
// fails stops only itself. It fails if the configuration keeps every pipeline from starting.
func (n *Node) Serve(ctx context.Context) error {
	server, err := n.listen()
	if err != nil {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return server.serve(running) })
	group.Go(func() error {
		if err := n.Connect(running); err != nil {
			return err
		}
		var ids *idgen.Service
		if n.Role.Runs(IDGen) {
			ids = idgen.New(n.nats, n.Logger)
			group.Go(func() error { return n.persist(running, ids.Run) })
		}
		group.Go(func() error { return server.ready(running, ids) })
		n.Logger.Info("started", "role", n.Role, "pipelines", len(n.Pipelines), "status", n.url)
		if n.Started != nil {
			n.Started(n.url)
		}
		if n.Role == IDGen {
			return nil
		}
		for _, p := range n.Pipelines {
			group.Go(func() error { return p.serve(running) })
		}
		return n.watchStart(running)
	})
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// whole stands for the pipeline itself among its workers.
var whole = control.Worker{}

func (p *Pipeline) serve(ctx context.Context) error {
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		recovered := time.AfterFunc(provenAfter, func() { p.trouble.note(whole, nil) })
		err := p.live(ctx)
		if !recovered.Stop() {
			pause = firstPause
		}
		if errors.Is(err, errCounterLost) {
			return fmt.Errorf("pipeline %s: %w", p.Config.Name, err)
		}
		if errors.Is(err, errReset) {
			p.logger.Info("reset; starting afresh")
		} else if ctx.Err() == nil && p.trouble.note(whole, err) {
			p.logger.Warn("stopped; will try again", "error", err)
		}
		if delay.For(ctx, pause) != nil {
			return nil
		}
	}
}

// watchStart ends a process in which no pipeline can start as it is configured.
func (n *Node) watchStart(ctx context.Context) error {
	for began := time.Now(); time.Since(began) < provenAfter && delay.For(ctx, firstPause) == nil; {
		var refusals []error
		for _, p := range n.Pipelines {
			err := p.trouble.find(func(_ topics.Stage, proven bool, f failure) error {
				// Topics that have been deleted are refused at first, and then made afresh.
				if proven || !fault.IsUsage(f.err) || errors.Is(f.err, log.ErrNoTopic) || f.count < attempts {
					return nil
				}
				return fmt.Errorf("pipeline %s: %w", p.Config.Name, f.err)
			})
			if err != nil {
				refusals = append(refusals, err)
			}
		}
		if len(refusals) == len(n.Pipelines) {
			return refusals[0]
		}
	}
	return nil
}
