package node

import (
	"context"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/verify"
	"github.com/hivetail/hivetail/pkg/warehouse"
)

// Verify reads the source again and compares it with ClickHouse. It needs no state, so the node
// need not have connected.
func (p *Pipeline) Verify(ctx context.Context, partition string, progress func(done, total int64)) (results []verify.Result, err error) {
	n := p.node
	if err := n.Config.ClickHouse.Require(); err != nil {
		return nil, err
	}
	err = n.persist(ctx, func(ctx context.Context) error {
		table, err := warehouse.Open(ctx, p.Config.Source, n.env)
		if err != nil {
			return err
		}
		options := n.targetOptions(p.Config, table.Table)
		report, err := target.Check(ctx, options)
		if err != nil {
			return err
		}
		if len(report.Statements) > 0 {
			return fault.Usagef("%s has not been loaded from this source as it is now: run the pipeline first", p.Config.Sink.Table)
		}
		t, err := target.Prepare(ctx, options)
		if err != nil {
			return err
		}
		results, err = verify.Run(ctx, verify.Options{
			Pipeline: p.Config, Source: table, Partition: partition, Target: t,
			Store: n.store, Memory: int64(n.Config.Memory) / 4, Progress: progress,
		})
		return err
	})
	return results, err
}
