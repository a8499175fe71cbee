package target_test

import (
	"context"
	"fmt"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestLoadsThatNumberTakeTurns(t *testing.T) {
	t.Parallel()
	db := testenv.ClickHouse(t)
	var loads errgroup.Group
	for i := range 5 {
		o := options(t, db.URL(), numbered)
		loads.Go(func() error {
			prepared, err := target.Prepare(t.Context(), o)
			if err != nil {
				return err
			}
			g := target.Generation{Partition: fmt.Sprint("dt=", i), Token: fmt.Sprint("g", i)}
			return prepared.ClaimLoad(t.Context(), target.Claimant{Incarnation: g.Token}, []string{g.Partition}, func(ctx context.Context) error {
				highest, err := prepared.HighestID(ctx)
				if err != nil {
					return err
				}
				w, err := prepared.Fence(ctx, g.Token, 0)
				if err != nil {
					return err
				}
				return insert(t, w, nil, sequence(t, g, int(highest)+1, 10, true))
			})
		})
	}
	require.NoError(t, loads.Wait())
	require.Equal(t, "50\t50\t50", db.Query(t, "SELECT count(), uniqExact(id), max(id) FROM t"))
}

func TestLoadsWaitOnlyForTheSamePartition(t *testing.T) {
	t.Parallel()
	db := testenv.ClickHouse(t)
	load := func(incarnation string, waiting func(string), work func(context.Context) error, partitions ...string) error {
		return prepare(t, db.URL()).ClaimLoad(t.Context(), target.Claimant{Incarnation: incarnation, Waiting: waiting}, partitions, work)
	}
	var second errgroup.Group
	var firstIsDone atomic.Bool
	require.NoError(t, load("first", nil, func(context.Context) error {
		require.NoError(t, load("beside", func(reason string) { t.Error(reason) }, func(context.Context) error { return nil }, "dt=b"))
		reasons := make(chan string, 1)
		second.Go(func() error {
			return load("second", func(reason string) { reasons <- reason }, func(context.Context) error {
				if !firstIsDone.Load() {
					return fmt.Errorf("both loads have %s", "dt=a")
				}
				return nil
			}, "dt=c", "dt=a")
		})
		require.Contains(t, <-reasons, `another run loads "dt=a"`)
		firstIsDone.Store(true)
		return nil
	}, "dt=a"))
	require.NoError(t, second.Wait())
}

func TestADeadLoadIsTakenOverWithNoGapInTheIDs(t *testing.T) {
	t.Parallel()
	db := testenv.ClickHouse(t)
	proxy := testenv.Proxy(t, db.Server.HTTPAddr)
	paused, heir := prepare(t, "http://"+proxy.Addr()+"/"+db.Name, numbered), prepare(t, db.URL(), numbered)
	whole, half, staged := target.Generation{Partition: "dt=a", Token: "g1"}, target.Generation{Partition: "dt=b", Token: "g2"}, target.Generation{Partition: "dt=a", Token: "g3"}
	partitions := []string{"dt=a", "dt=b"}

	err := paused.ClaimLoad(t.Context(), target.Claimant{Incarnation: "paused"}, partitions, func(held context.Context) error {
		w := fence(t, paused, "paused")
		require.NoError(t, insert(t, w, nil, sequence(t, whole, 1, 10, true), sequence(t, half, 11, 10, true)))
		require.NoError(t, w.Seal(held, []target.Seal{{Generation: whole, Offset: 2, Rows: 10, Shards: 1, Files: record.EncodeFiles(nil)}}))
		require.NoError(t, insert(t, w, &staged, sequence(t, staged, 21, 10, true)))
		proxy.Stall()

		require.NoError(t, heir.ClaimLoad(t.Context(), target.Claimant{Incarnation: "heir"}, partitions, func(ctx context.Context) error {
			require.NoError(t, heir.DiscardUnsealed(ctx))
			highest, err := heir.HighestID(ctx)
			require.NoError(t, err)
			require.EqualValues(t, 10, highest)
			history, err := heir.History(ctx, partitions...)
			require.NoError(t, err)
			require.Len(t, history, 1)
			require.True(t, history["dt=a"].Exact())
			return nil
		}))

		proxy.Resume()
		require.ErrorIs(t, insert(t, w, nil, sequence(t, half, 31, 10, true)), target.ErrFenced)
		_, err := paused.Fence(t.Context(), "paused", 0)
		require.ErrorContains(t, err, "has taken over")
		<-held.Done()
		return held.Err()
	})
	require.ErrorContains(t, err, "has taken over")
	require.Equal(t, "10", db.Query(t, "SELECT count() FROM t"))
	require.Equal(t, "0", db.Query(t, "SELECT count() FROM system.tables WHERE database = currentDatabase() AND name LIKE '%stage%'"))
}

func TestAPipelineKeepsItsClaims(t *testing.T) {
	t.Parallel()
	db := testenv.ClickHouse(t)
	recent := func(o *target.Options) { o.Pipeline.Source.Partitions = []string{"dt>=m"} }
	elsewhere := func(o *target.Options) { o.Table.Name, o.Location, o.Pipeline.Name = "other", "hdfs://nn/other", "q" }
	pipeline := prepare(t, db.URL(), numbered, recent)
	who := target.Claimant{Incarnation: "first", Counter: "nats"}
	require.NoError(t, pipeline.ClaimPipeline(t.Context(), who))
	require.NoError(t, pipeline.ClaimPipeline(t.Context(), who))
	load := func(partition string, adjust ...option) error {
		return prepare(t, db.URL(), adjust...).ClaimLoad(t.Context(), target.Claimant{Incarnation: "load"}, []string{partition}, func(context.Context) error { return nil })
	}

	require.NoError(t, load("dt=a"))
	require.ErrorContains(t, load("dt=a", numbered), `pipeline "p" numbers`)
	require.ErrorContains(t, prepare(t, db.URL(), func(o *target.Options) { o.Pipeline.Name = "twin" }).ClaimPipeline(t.Context(), target.Claimant{Incarnation: "twin"}), "loads this source")
	sibling := prepare(t, db.URL(), numbered, elsewhere)
	require.ErrorContains(t, sibling.ClaimPipeline(t.Context(), target.Claimant{Incarnation: "q"}), "numbers")
	require.NoError(t, sibling.ClaimPipeline(t.Context(), target.Claimant{Incarnation: "q", Counter: "nats"}))

	w := fence(t, pipeline, "first")
	require.NoError(t, pipeline.ClaimPipeline(t.Context(), target.Claimant{Incarnation: "second", Counter: "nats"}))
	require.ErrorIs(t, insert(t, w, nil, sequence(t, target.Generation{Partition: "dt=z", Token: "g"}, 1, 1, true)), target.ErrFenced)
	require.ErrorContains(t, pipeline.ClaimPipeline(t.Context(), who), "has taken over")

	refusal := load("dt=z")
	require.True(t, fault.IsUsage(refusal))
	db.Query(t, regexp.MustCompile("INSERT INTO .*").FindString(refusal.Error()))
	require.NoError(t, load("dt=z"))
}
