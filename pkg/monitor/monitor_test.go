package monitor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/status"
	"github.com/hivetail/hivetail/pkg/topics"
)

// These tests run on synctest's clock, so their sleeps take no time.

func reading(partitions ...status.Partition) *status.Pipeline {
	return &status.Pipeline{
		Name: "p", At: time.Now(), Started: true, Verdict: status.CaughtUp, Partitions: partitions, PartitionCount: len(partitions),
		Stages: []status.Stage{{Stage: topics.Ingest}, {Stage: topics.Sink}},
	}
}

func source(read func(context.Context) (*status.Pipeline, error)) Source {
	return Source{Name: "p", Read: read, Trouble: func() error { return nil }}
}

func run(t *testing.T, sources ...Source) *Monitor {
	m := New(sources)
	var running sync.WaitGroup
	running.Go(func() { m.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return m
}

func TestRatesGoOnThroughAReplacedPartition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		m := run(t, source(func(context.Context) (*status.Pipeline, error) {
			// 100 rows a second, into a partition that begins again every minute, beside one that is done.
			seconds := int64(time.Since(began).Seconds())
			growing := status.Partition{Name: "new", Generations: []string{fmt.Sprint(seconds / 60)}, Rows: status.Rows{Loaded: seconds % 60 * 100}}
			done := status.Partition{Name: "old", Generations: []string{"g"}, Rows: status.Rows{Loaded: 1e9}}
			if seconds%2 == 0 {
				return reading(growing, done), nil
			}
			return reading(done, growing), nil
		}))
		time.Sleep(time.Hour)
		points := m.History("p")
		require.InDelta(t, historySpan/fastestPace, len(points), 2)
		for _, point := range points[3:] {
			require.GreaterOrEqual(t, point.Rates.Loaded, 40.0, "at most the last rows of the old version go uncounted")
			require.LessOrEqual(t, point.Rates.Loaded, 111.0)
		}
	})
}

func TestABackfillIsCatchingUpHoweverOftenItIsAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		m := run(t, source(func(context.Context) (*status.Pipeline, error) {
			p, seconds := reading(), time.Since(began).Seconds()
			p.Verdict, p.Stages[0].Lag = status.FallingBehind, status.Lag{Seconds: 10 + seconds, BacklogBytes: 1e6 - int64(seconds)}
			return p, nil
		}))
		for i := range 1000 {
			if verdict := m.Status(t.Context(), "p", 0)[0].Verdict; i >= 20 {
				require.Equal(t, status.CatchingUp, verdict, i)
			}
			time.Sleep(100 * time.Millisecond)
		}
		require.InDelta(t, 100*time.Second/historyStep, len(m.History("p")), 1)
	})
}

func TestALogThatFailsOrHangsGivesNoLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fails, hangs atomic.Bool
		m := run(t, source(func(ctx context.Context) (*status.Pipeline, error) {
			if hangs.Load() {
				<-ctx.Done()
			}
			if fails.Load() {
				return nil, errors.New("no broker")
			}
			return reading(), nil
		}))
		lagSeries := func() int {
			time.Sleep(time.Second)
			return testutil.CollectAndCount(newCollector(m), "hivetail_lag_seconds")
		}
		require.Equal(t, 2, lagSeries())

		fails.Store(true)
		require.Zero(t, lagSeries())
		p := m.Status(t.Context(), "p", 0)[0]
		require.Equal(t, []any{status.Unknown, "no broker", true}, []any{p.Verdict, p.Error, p.Started})
		fails.Store(false)
		require.Equal(t, 2, lagSeries())

		hangs.Store(true)
		require.Equal(t, 2, lagSeries(), "a recent reading does for a while")
		time.Sleep(fastestPace + overdue)
		require.Zero(t, lagSeries())
	})
}

func TestAPipelineThatCannotRunIsStalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := source(func(context.Context) (*status.Pipeline, error) { return reading(), nil })
		s.Trouble = func() error { return errors.New("a topic has been deleted") }
		p := run(t, s).Status(t.Context(), "", 0)[0]
		require.Equal(t, []any{status.Stalled, "a topic has been deleted"}, []any{p.Verdict, p.Error})
	})
}

func TestManyPipelinesAreReadAtABoundedRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reads atomic.Int64
		sources := make([]Source, 200)
		for i := range sources {
			sources[i] = source(func(context.Context) (*status.Pipeline, error) {
				reads.Add(1)
				p := reading()
				p.Name = fmt.Sprint(i)
				return p, nil
			})
			sources[i].Name = fmt.Sprint(i)
		}
		m := run(t, sources...)
		for range 20 {
			time.Sleep(15 * time.Second)
			require.Equal(t, 200, testutil.CollectAndCount(newCollector(m), "hivetail_held_partitions"))
		}
		require.LessOrEqual(t, reads.Load()/300, int64(10), "a second")
	})
}

func TestMetricsAreNamedAsPrometheusWants(t *testing.T) {
	m := run(t, source(func(context.Context) (*status.Pipeline, error) { return reading(), nil }))
	metrics := NewMetrics(Process{Role: "run", State: map[string]string{"dedup": t.TempDir() + "/missing", "log": t.TempDir()}}, m)
	metrics.Meter("p").Inserted(time.Second)
	problems, err := testutil.GatherAndLint(metrics.registry)
	require.NoError(t, err)
	require.Empty(t, problems)
}
