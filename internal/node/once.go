package node

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/delay"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/topics"
	"github.com/hivetail/hivetail/services/ingest"
)

// Summary is what a one-shot run has done for a pipeline.
type Summary struct {
	ingest.Report
	Loaded, Duplicate int64
}

// Summary is the work so far.
func (p *Pipeline) Summary() Summary {
	s := Summary{Loaded: p.tally.loaded.Load(), Duplicate: p.tally.duplicate.Load()}
	if service := p.ingest.Load(); service != nil {
		s.Report = service.Report()
	}
	return s
}

const (
	oncePoll = 10 * time.Millisecond
	// attempts is how often work is tried before its failure ends a process.
	attempts = 4
)

var errFinished = errors.New("the run has finished")

// RunOnce loads what is there now: unless only is nil, in the partitions that it names, in order.
// The node has connected, and has Patience.
func (p *Pipeline) RunOnce(ctx context.Context, only []string) error {
	p.only = only
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return p.node.persist(ctx, p.live) })
	group.Go(func() error {
		if err := p.await(ctx, p.ingested); err != nil {
			return err
		}
		for _, stage := range []topics.Stage{topics.Dedup, topics.Sink} {
			if stage == topics.Dedup && !p.Config.HasDedupStage() {
				continue
			}
			for shard := range p.Config.Shards {
				if err := p.await(ctx, p.passed(p.Topics.Group(stage), p.Topics.Input(stage), shard)); err != nil {
					return err
				}
			}
		}
		return errFinished
	})
	if err := group.Wait(); !errors.Is(err, errFinished) {
		return err
	}
	return nil
}

// await polls a condition until it holds, or the run has to give up.
func (p *Pipeline) await(ctx context.Context, done func(context.Context) (bool, error)) error {
	for {
		var holds bool
		err := p.node.persist(ctx, func(ctx context.Context) (err error) {
			holds, err = done(ctx)
			return err
		})
		if err != nil || holds {
			return err
		}
		if err := p.trouble.find(p.fatal); err != nil {
			return err
		}
		if err := delay.For(ctx, oncePoll); err != nil {
			return err
		}
	}
}

func (p *Pipeline) fatal(stage topics.Stage, _ bool, f failure) error {
	switch {
	case p.load != nil && stage == topics.Dedup:
		return f.err // its keys were in no log
	case errors.Is(f.err, log.ErrFenced) && f.count >= attempts:
		return errRunning(p)
	case !fault.IsUnavailable(f.err) && (fault.IsUsage(f.err) || f.count >= attempts):
		return f.err
	case time.Since(f.since) > p.node.Patience:
		return p.node.givingUp(f.err)
	default:
		return nil
	}
}

func errRunning(p *Pipeline) error {
	return fault.Usagef("another process is running pipeline %s: stop it, or leave the loading to it", p.Config.Name)
}

func (p *Pipeline) ingested(context.Context) (bool, error) {
	service := p.ingest.Load()
	if service == nil {
		return false, nil
	}
	done := true
	for shard := range p.Config.Shards {
		// The shards of a process that was killed come free well within this time.
		if service.Unowned(shard) > max(p.node.Patience, provenAfter) {
			return false, errRunning(p)
		}
		done = done && service.Done(shard)
	}
	return done, nil
}

// passed is the condition that a group has passed what a shard holds when first asked.
func (p *Pipeline) passed(group, topic string, shard int) func(context.Context) (bool, error) {
	l, end := p.node.log, int64(-1)
	return func(ctx context.Context) (bool, error) {
		if end < 0 {
			bounds, err := l.Bounds(ctx, topic, shard)
			if err != nil {
				return false, err
			}
			end = bounds.End
		}
		position, err := l.Position(ctx, group, topic, shard)
		return position.Offset >= end, err
	}
}
