//go:build long && linux

package dedup_test

import (
	"context"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/topics"
)

// Run it alone: the peak is that of the whole process, which also holds the log and writes the rows.
func TestTwoHundredMillionKeysFitOneGibibyte(t *testing.T) {
	const distinct = 200_000_000
	// As the command sets the collector up.
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(768 << 20))
	defer debug.SetGCPercent(debug.SetGCPercent(300))

	r := bulkRig(t, "user")
	p, o := r.replica(defaultBudget), &r.options
	ctx, done := context.WithCancel(t.Context())
	defer done()
	var failure error
	fail := func(err error) error {
		if ctx.Err() == nil {
			failure = err
			done()
		}
		return err
	}
	var stages errgroup.Group
	stages.Go(func() error { return r.sendBulk(ctx, distinct) })
	stages.Go(func() error {
		return o.Log.Own(ctx, o.Topics.Group(topics.Dedup), o.Topics.Raw, func(ctx context.Context, s log.Shard) error {
			return fail(p.service.Work(ctx, s))
		})
	})
	stages.Go(func() error {
		return o.Log.Own(ctx, o.Topics.Group(topics.Sink), o.Topics.Rows, func(ctx context.Context, s log.Shard) error {
			return fail(discardUntilSeal(ctx, o.Log, o.Topics.Rows, s))
		})
	})
	err := stages.Wait()
	require.NoError(t, failure)
	require.NoError(t, err)

	require.EqualValues(t, distinct/20, r.duplicates.n.Load())
	answer := p.get("counts/user/distinct")
	require.Equal(t, spell([]int{distinct, distinct + distinct/20}), spell([]any{answer["distinct"], answer["rows"]}))
	peak := usage(t).Maxrss << 10
	t.Logf("peak memory: %d MiB", peak>>20)
	require.Less(t, peak, int64(1<<30))
}

func discardUntilSeal(ctx context.Context, l log.Log, topic string, s log.Shard) error {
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
			if h, err := record.HeaderOf(r); err != nil || h.Kind == record.Seal {
				return err
			}
		}
		if err := s.Commit(ctx, log.Position{Offset: reader.Offset()}); err != nil {
			return err
		}
	}
}
