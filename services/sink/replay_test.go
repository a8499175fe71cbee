package sink_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/services/sink"
)

func (d *deployment) replay(request sink.ReplayRequest) sink.Replayed {
	d.Helper()
	counts, err := d.sink().Replay(d.Context(), request)
	require.NoError(d, err)
	return counts
}

// compare returns the sums of the table, and of a source with a generation's rows first to last.
func (g *generation) compare(first, last int) (table, source target.Sum) {
	d, partition := g.d, g.header.Partition
	d.Helper()
	comparison, err := d.target.Compare(d.Context(), []string{"n", "made", "dt"})
	require.NoError(d, err)
	require.NoError(d, comparison.Add(d.Context(), partition, g.body(first, first)))
	require.NoError(d, comparison.Add(d.Context(), partition, append(g.body(first, first+1), keep(false, true))))
	require.NoError(d, comparison.Add(d.Context(), partition, g.body(first+2, last)))
	sources, err := comparison.Source(d.Context())
	require.NoError(d, err)
	tables, err := comparison.Table(d.Context(), partition)
	require.NoError(d, err)
	return tables[partition], sources[partition]
}

func TestReplayRestoresWhatWasRemoved(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, testenv.ClickHouse(t), shards(2))
	d.begin("a", "g1").rows(1, 100).seal()
	g := d.begin("a", "g2").rows(101, 150).seal().rows(151, 200)
	d.begin("b", "g3").rows(201, 300).seal()
	d.begin("b", "g4").rows(301, 400)
	d.drain()
	const whole = "g2:101-200 g3:201-300"
	for statement, missing := range map[string]int64{
		"DELETE FROM t WHERE id % 10 = 0":  20,
		"ALTER TABLE t DROP PARTITION 'a'": 100,
		"TRUNCATE TABLE t":                 200,
	} {
		d.db.Query(t, statement)
		table, source := g.compare(101, 200)
		require.NotEqual(t, source, table)

		expected := sink.Replayed{Present: 200 - missing, Sent: missing}
		require.Equal(t, expected, d.replay(sink.ReplayRequest{DryRun: true}))
		require.NotEqual(t, whole, d.contents())
		require.Equal(t, expected, d.replay(sink.ReplayRequest{}))
		require.Equal(t, whole, d.contents())
		table, source = g.compare(101, 200)
		require.Equal(t, source, table)
		require.EqualValues(t, 100, table.Rows)
	}
	require.Equal(t, sink.Replayed{Present: 200}, d.replay(sink.ReplayRequest{}))

	d.db.Query(t, "ALTER TABLE t UPDATE made = NULL WHERE id = 120 SETTINGS mutations_sync = 1")
	table, source := g.compare(101, 200)
	require.Equal(t, source.Rows, table.Rows)
	require.NotEqual(t, source.Checksum, table.Checksum)
}

func TestComparisonAllowsForTTL(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, testenv.ClickHouse(t), func(d *deployment) {
		d.db.Query(d, `CREATE TABLE t (id UInt64, n Int64, made String TTL toDateTime(n), dt String) ENGINE = MergeTree ORDER BY id
			TTL toDateTime(n) + INTERVAL 1 DAY DELETE WHERE n IN (1, 2, 3), toDateTime(n) + INTERVAL 1 DAY RECOMPRESS CODEC(ZSTD)`)
	})
	g := d.begin("a", "g1").rows(1, 10).seal()
	d.drain()
	for range 2 {
		table, source := g.compare(1, 10)
		require.Equal(t, source, table)
		require.EqualValues(t, 7, table.Rows)
		d.db.Query(t, "OPTIMIZE TABLE t FINAL")
	}
}

func TestReplayKeepsToWhatIsChosen(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, testenv.ClickHouse(t))
	d.begin("a", "g1").rows(1, 10).seal()               // offsets 0 to 2
	d.begin("a", "g2").rows(11, 20).rows(21, 30).seal() // 3 to 6
	g := d.begin("b", "g3").rows(31, 40).seal()
	d.drain()
	g.rows(41, 50) // which the sink has not reached
	d.db.Query(t, "TRUNCATE TABLE t")

	require.Equal(t, sink.Replayed{Sent: 10, Skipped: 10}, d.replay(sink.ReplayRequest{First: new(int64(0)), Last: new(int64(4))}))
	require.Equal(t, "g2:11-20", d.contents())
	d.replay(sink.ReplayRequest{Partitions: func(name string) bool { return name == "dt=b" }})
	require.Equal(t, "g2:11-20 g3:31-40", d.contents())
	d.replay(sink.ReplayRequest{Into: d.prepare(d.url, "other")})
	require.Equal(t, "g2:11-30 g3:31-40", d.contentsOf("other"))
	require.Equal(t, "g2:11-20 g3:31-40", d.contents())

	_, err := d.sink().Replay(t.Context(), sink.ReplayRequest{First: new(int64(99))})
	require.True(t, fault.IsUsage(err))
	require.ErrorContains(t, err, "past the end")
	_, err = d.sink().Replay(t.Context(), sink.ReplayRequest{Shard: new(1)})
	require.True(t, fault.IsUsage(err))
}

// trimmed is a log whose rows before an offset have fallen out of retention.
type trimmed struct {
	log.Log
	topic string
	first int64
}

func (l trimmed) Bounds(ctx context.Context, topic string, shard int) (log.Bounds, error) {
	bounds, err := l.Log.Bounds(ctx, topic, shard)
	if topic == l.topic {
		bounds.First = l.first
	}
	return bounds, err
}

func TestReplayNamesMissingRowsOutsideRetention(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, testenv.ClickHouse(t))
	d.begin("a", "g1").rows(1, 10).rows(11, 20).seal()
	d.drain()
	d.log = trimmed{d.log, d.topics.Rows, 2}
	d.db.Query(t, "DELETE FROM t WHERE id = 15")
	require.Equal(t, sink.Replayed{Present: 9, Sent: 1}, d.replay(sink.ReplayRequest{}))

	d.db.Query(t, "TRUNCATE TABLE t")
	counts, err := d.sink().Replay(t.Context(), sink.ReplayRequest{})
	require.ErrorContains(t, err, "the first offset still available is 2")
	require.EqualValues(t, 10, counts.Sent)
}

func TestReplayRefusesATableCopiedWithoutItsHiddenColumns(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, testenv.ClickHouse(t), shared)
	d.begin("a", "g1").rows(1, 10).seal()
	d.drain()
	for _, statement := range []string{"CREATE TABLE copy AS t", "INSERT INTO copy SELECT * FROM t", "TRUNCATE TABLE t", "INSERT INTO t SELECT * FROM copy"} {
		d.db.Query(t, statement)
	}
	_, err := d.sink().Replay(t.Context(), sink.ReplayRequest{})
	require.ErrorContains(t, err, "hidden columns have been wiped")

	d.db.Query(t, "DELETE FROM t WHERE id > 0")
	require.Equal(t, sink.Replayed{Sent: 10}, d.replay(sink.ReplayRequest{}))
	require.Equal(t, "foreign:0-0 g1:1-10", d.contents())
}

func TestReplaysBesideASinkDoubleAndReviveNothing(t *testing.T) {
	t.Parallel()
	forEachTable(t, func(d *deployment, check func(string)) {
		d.start()
		ctx, stop := context.WithCancel(d.Context())
		var replays errgroup.Group
		for range 2 {
			replays.Go(func() error {
				var err error
				for ctx.Err() == nil && err == nil {
					_, err = d.sink().Replay(d.Context(), sink.ReplayRequest{})
				}
				return err
			})
		}
		for i := range 4 {
			d.db.Query(d, "DELETE FROM t WHERE id % 2 = 1")
			d.begin("a", token(i)).rows(100*i+1, 100*i+50).seal().rows(100*i+51, 100*i+100)
			d.catchUp()
		}
		stop()
		require.NoError(d, errors.Join(append(d.failures(), replays.Wait())...))
		check("g3:301-400")
	}, shards(2))
}
