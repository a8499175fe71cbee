package node

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/intake"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/rejects"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/warehouse"
	"github.com/hivetail/hivetail/services/ingest"
)

// load is what a Loader has claimed.
type load struct {
	ingest.Load
	target *target.Target
}

func (l *load) names() []string {
	names := make([]string, len(l.Partitions))
	for i, p := range l.Partitions {
		names[i] = p.Name
	}
	return names
}

// Load loads the partitions that a PARTITION argument selects, and passes on each rejected row.
// With reload it replaces their rows, whatever ClickHouse has. The node is a Loader that has connected.
func (p *Pipeline) Load(ctx context.Context, partition string, reload bool, rejected func(rejects.Entry) error) error {
	p.load = &load{Load: ingest.Load{Incarnation: control.NewToken(), RecordBytes: p.node.loadRecordBytes()}}
	if err := p.node.persist(ctx, func(ctx context.Context) error { return p.prepareLoad(ctx, partition) }); err != nil {
		return err
	}
	if len(p.load.Partitions) == 0 {
		return nil
	}
	return p.load.target.ClaimLoad(ctx, p.claimant(p.load.Incarnation), p.load.names(), func(ctx context.Context) error {
		if err := p.node.persist(ctx, p.load.target.DiscardUnsealed); err != nil {
			return err
		}
		if _, err := p.open(ctx); err != nil {
			return err
		}
		if reload {
			if err := p.ask(ctx, control.Reload, p.load.names()); err != nil {
				return err
			}
		}
		return p.runWithRejects(ctx, rejected)
	})
}

func (p *Pipeline) prepareLoad(ctx context.Context, partition string) error {
	table, err := warehouse.Open(ctx, p.Config.Source, p.node.env)
	if err != nil {
		return err
	}
	selector, err := table.Select(partition)
	if err != nil {
		return err
	}
	if p.load.Partitions, err = table.Partitions(ctx, selector); err != nil {
		return err
	}
	if _, _, err := intake.Resolve(table.Table, p.Config); err != nil {
		return err
	}
	p.load.target, err = target.Prepare(ctx, p.node.targetOptions(p.Config, table.Table))
	return err
}

// runWithRejects consumes the rejects topic beside the run, since nothing keeps it afterwards.
func (p *Pipeline) runWithRejects(ctx context.Context, rejected func(rejects.Entry) error) error {
	const group = "load"
	l, topic := p.node.log, p.Topics.Rejects
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	owning := make(chan struct{}, 1)
	var running errgroup.Group
	running.Go(func() error {
		return l.Own(ctx, group, topic, func(ctx context.Context, shard log.Shard) error {
			owning <- struct{}{}
			stop(consumeRejects(ctx, l, topic, shard, rejected))
			return nil
		})
	})
	select {
	case <-owning:
		err := p.RunOnce(ctx, nil)
		if err == nil {
			err = p.await(ctx, p.passed(group, topic, 0))
		}
		stop(cmp.Or(err, errFinished))
	case <-ctx.Done():
	}
	if err := cmp.Or(running.Wait(), context.Cause(ctx)); !errors.Is(err, errFinished) {
		return err
	}
	return nil
}

func consumeRejects(ctx context.Context, l log.Log, topic string, shard log.Shard, rejected func(rejects.Entry) error) error {
	reader, err := l.Read(ctx, topic, 0, 0)
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		records, err := reader.Next(ctx)
		if err != nil {
			return err
		}
		for _, r := range records {
			batch, err := rejects.Decode(r)
			if err != nil {
				return err
			}
			for _, row := range batch.Rows {
				if err := rejected(rejects.Entry{Origin: batch.Origin, Row: row}); err != nil {
					return err
				}
			}
		}
		if err := shard.Commit(ctx, log.Position{Offset: reader.Offset()}); err != nil {
			return err
		}
	}
}

// loadBacklog is how many bytes may wait for a load's sink, in memory. It bounds the inserts, and
// small ones cost ClickHouse merges.
func (n *Node) loadBacklog() int64 { return int64(n.Config.Memory) / 4 }

// loadRecordBytes is the size of a load's records. Larger ones repeat their dictionaries less often.
func (n *Node) loadRecordBytes() int {
	return min(max(int(n.Config.Memory)/256, log.MaxRecordBytes), 4<<20)
}
