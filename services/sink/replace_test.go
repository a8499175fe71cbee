package sink_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func unpartitioned(d *deployment) { d.table.PartitionKeys = nil }

func TestAReaderSeesTheOldRowsOrTheNew(t *testing.T) {
	t.Parallel()
	for name, adjust := range map[string]func(*deployment){"partitioned": shards(3), "unpartitioned": unpartitioned} {
		t.Run(name, func(t *testing.T) {
			d := newDeployment(t, testenv.ClickHouse(t), adjust)
			d.start()
			d.begin("a", "g0").rows(1, 600).seal()
			d.catchUp()

			ctx, stop := context.WithCancel(t.Context())
			var reader errgroup.Group
			seen := map[string]bool{}
			reader.Go(func() error {
				for ctx.Err() == nil {
					answer, err := d.db.Server.QueryIn(t.Context(), d.db.Name, "SELECT count(), uniqExact(made) FROM t")
					if err != nil {
						return err
					}
					seen[answer] = true
				}
				return nil
			})
			for i := 1; i <= 4; i++ {
				d.begin("a", token(i)).rows(1000*i+1, 1000*i+300).rows(1000*i+301, 1000*i+600).seal()
				d.catchUp()
			}
			stop()
			require.NoError(t, reader.Wait())
			require.Equal(t, map[string]bool{"600\t1": true}, seen)
			require.Equal(t, "g4:4001-4600", d.contents())
			require.Equal(t, "0", d.stagingTables())
			require.Len(t, d.book(0), 1)
			require.Empty(t, d.failures())
		})
	}
}

// forEachTable runs a test on a table that is swapped, and on one where old rows are deleted. The
// second has a row from elsewhere, which check expects to stay.
func forEachTable(t *testing.T, test func(d *deployment, check func(contents string)), adjust ...func(*deployment)) {
	t.Helper()
	for name, foreign := range map[string]string{"created": "", "shared": "foreign:0-0 "} {
		t.Run(name, func(t *testing.T) {
			all := adjust
			if foreign != "" {
				all = append([]func(*deployment){shared}, adjust...)
			}
			d := newDeployment(t, testenv.ClickHouse(t), all...)
			test(d, func(contents string) {
				t.Helper()
				require.Equal(t, strings.TrimSpace(foreign+contents), d.contents())
			})
		})
	}
}

func TestOldRowsStayUntilTheSeal(t *testing.T) {
	t.Parallel()
	forEachTable(t, func(d *deployment, check func(string)) {
		d.begin("a", "g1").rows(1, 10).seal()
		d.begin("b", "g2").rows(11, 20).seal()
		d.begin("a", "g3").rows(21, 30)
		d.drain()
		check("g1:1-10 g2:11-20")
		require.EqualValues(d, 30, d.highestID())

		last := d.begin("a", "g4").rows(31, 34)
		d.drain()
		check("g1:1-10 g2:11-20")
		require.Equal(d, "1", d.stagingTables())

		last.seal().rows(35, 40)
		d.drain()
		check("g2:11-20 g4:31-40")

		d.begin("a", "g5").seal()
		d.drain()
		check("g2:11-20")
		require.EqualValues(d, 40, d.highestID())
		require.Equal(d, &target.Loaded{Generations: []string{"g5"}, Sealed: true, Files: files("g5")}, d.history("a"))
		require.Equal(d, "0", d.stagingTables())
		require.Len(d, d.book(1), 2)

		d.begin("a", "g6").rows(41, 42).seal()
		d.drain()
		check("g2:11-20 g6:41-42")
	}, shards(2))
}

func TestABacklogOfRewritesEndsWithTheLast(t *testing.T) {
	t.Parallel()
	forEachTable(t, func(d *deployment, check func(string)) {
		d.begin("a", "g1").rows(1, 9)
		d.begin("a", "g2").rows(10, 19).seal().rows(20, 29)
		d.extend("a", "g3").rows(30, 39).seal()
		d.begin("a", "g4").rows(40, 49).seal().rows(50, 59)
		d.extend("a", "g5").rows(60, 69)
		d.begin("a", "g6").rows(70, 79)
		d.extend("a", "g7").rows(80, 89).seal().rows(90, 99)
		d.drain()
		check("g4:40-59 g7:80-99")
		require.Equal(d, "0", d.stagingTables())
		require.Equal(d, &target.Loaded{Generations: []string{"g4", "g7"}, Sealed: true, Files: files("g7"), PastSeal: true, Rows: 40}, d.history("a"))
	}, shards(3))
}

func TestShardsMayMeetSealsInAnyOrder(t *testing.T) {
	t.Parallel()
	forEachTable(t, func(d *deployment, check func(string)) {
		d.begin("a", "g1").rows(1, 10).seal()
		d.begin("b", "g2").rows(11, 20).seal()
		a, b := d.begin("a", "g3").rows(21, 30), d.begin("b", "g4").rows(41, 50)
		a.markOn(0, record.Seal).rowsOn(0, 31, 35)
		b.markOn(1, record.Seal).rowsOn(1, 51, 55)
		d.start()
		for shard, token := range []string{"g3", "g4"} {
			d.await(func() bool { e := d.book(shard)[token]; return e != nil && e.Rows == 10 })
			require.EqualValues(d, 1, d.lag(shard), "the end is not committed before the swap")
		}
		check("g1:1-10 g2:11-20")

		b.markOn(0, record.Seal).rowsOn(0, 56, 60)
		a.markOn(1, record.Seal).rowsOn(1, 36, 40)
		d.catchUp()
		check("g3:21-40 g4:41-60")
		require.Empty(d, d.failures())
	}, shards(2))
}

func TestAnotherDeploymentsRowsAreReplacedOrExtended(t *testing.T) {
	t.Parallel()
	forEachTable(t, func(first *deployment, check func(string)) {
		first.begin("a", "g1").rows(1, 10).seal()
		first.begin("b", "g2").rows(11, 20).seal()
		first.drain()

		second := newDeployment(first.T, first.db, shards(2), func(d *deployment) { d.pipeline.Sink = first.pipeline.Sink })
		second.begin("a", "g3").rows(21, 30).seal()
		second.extend("b", "g4").rows(31, 40).seal()
		second.drain()
		check("g2:11-20 g3:21-30 g4:31-40")
		require.Equal(first, &target.Loaded{Generations: []string{"g2", "g4"}, Sealed: true, Files: files("g4"), Rows: 20}, second.history("b"))

		first.start()
		first.await(func() bool { return len(first.failures()) > 0 })
		require.ErrorContains(first, first.failures()[0], `another loader has replaced partition "dt=a"`)
	})
}

func TestForeignRowsInAPartitionSurviveItsRewrite(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, testenv.ClickHouse(t))
	d.begin("a", "g1").rows(1, 10).seal()
	rewrite := d.begin("a", "g2").rows(11, 20)
	d.drain()
	d.db.Query(t, "INSERT INTO t VALUES (0, 0, 'foreign', 'a')")
	rewrite.seal()
	d.drain()
	require.Equal(t, "foreign:0-0 g2:11-20", d.contents())

	d.begin("a", "g3").seal()
	d.drain()
	require.Equal(t, "foreign:0-0", d.contents())
}

func TestATableWithAProjectionAndAViewIsRewritten(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, testenv.ClickHouse(t), func(d *deployment) {
		d.db.Query(d, "CREATE TABLE t (id Int64, N Int64, made LowCardinality(String), dt String, twice Int64 MATERIALIZED 2 * N, n ALIAS N, PROJECTION p (SELECT made, count() GROUP BY made)) ENGINE = MergeTree PARTITION BY id % 3 ORDER BY id")
		d.db.Query(d, "CREATE MATERIALIZED VIEW v ENGINE = MergeTree ORDER BY id AS SELECT id, N AS n, made FROM t")
		d.table.Columns[0].Name = "N"
	})
	d.begin("a", "g1").rows(1, 10).seal()
	d.begin("a", "g2").rows(11, 20).seal()
	d.drain()
	require.Equal(t, "g2:11-20", d.contents())
	require.Equal(t, "310", d.db.Query(t, "SELECT sum(twice) FROM t"))
	require.Equal(t, "g1:1-10 g2:11-20", d.contentsOf("v"))
}

func TestHistoryNoticesWhatIsMissing(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, testenv.ClickHouse(t), shards(2))
	require.Nil(t, d.history("a"))
	g := d.begin("a", "g1").rows(1, 10).markOn(0, record.Seal)
	d.drain()
	require.Equal(t, &target.Loaded{Generations: []string{"g1"}, Rows: 10}, d.history("a"))

	g.markOn(1, record.Seal)
	d.drain()
	require.True(t, d.history("a").Exact())

	d.db.Query(t, "TRUNCATE TABLE t")
	require.Equal(t, &target.Loaded{Generations: []string{"g1"}, Sealed: true, Files: files("g1"), Changed: true}, d.history("a"))
	require.EqualValues(t, 10, d.highestID())

	again := newDeployment(t, d.db)
	again.begin("a", "g2").rows(11, 20).seal()
	again.drain()
	require.True(t, again.history("a").Exact())

	d.db.Query(t, "DROP TABLE t")
	fresh := newDeployment(t, d.db)
	require.NotEqual(t, d.target.Identity(), fresh.target.Identity())
	require.Nil(t, fresh.history("a"))
	require.Zero(t, fresh.highestID())
}
