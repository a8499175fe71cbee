package sink_test

import (
	"bytes"
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/testenv"
)

// nth matches the nth request that holds the text.
func nth(n int, text string) func([]byte) bool {
	return func(request []byte) bool {
		if bytes.Contains(request, []byte(text)) {
			n--
		}
		return n == 0
	}
}

func TestALostReplyAndANewBatchSizeDoubleNothing(t *testing.T) {
	t.Parallel()
	db := testenv.ClickHouse(t)
	proxy := testenv.Proxy(t, db.Server.HTTPAddr)
	d := newDeployment(t, db, through(proxy))
	d.pipeline.Sink.BatchRows = 100
	d.begin("a", "g1").rows(1, 100).rows(101, 200).rows(201, 300).seal()
	lost := proxy.LoseReplyTo(nth(2, "FORMAT Native"))
	stop := d.own(func(ctx context.Context, shard log.Shard) error {
		if len(d.failures()) > 0 {
			<-ctx.Done()
		}
		return d.sink().Work(ctx, shard)
	})
	<-lost
	d.await(func() bool { return len(d.failures()) > 0 })
	stop()
	require.True(t, fault.IsUnavailable(d.failures()[0]))

	d.pipeline.Sink.BatchRows = 70
	d.drain()
	require.Equal(t, "g1:1-300", d.contents())
	require.EqualValues(t, 300, d.book(0)["g1"].Rows)
}

func TestRefusedInsertsAreWaitedOut(t *testing.T) {
	t.Parallel()
	for cause, setting := range map[string]string{
		"TOO_MANY_PARTS":   "parts_to_throw_insert",
		"NOT_ENOUGH_SPACE": "min_free_disk_ratio_to_perform_insert",
	} {
		t.Run(cause, func(t *testing.T) {
			d := newDeployment(t, testenv.ClickHouse(t))
			g := d.begin("a", "g1").rows(1, 10).seal()
			d.drain()
			d.db.Query(t, "ALTER TABLE t MODIFY SETTING "+setting+" = 1")
			g.rows(11, 50_000)
			d.start()
			d.await(func() bool { return len(d.failures()) >= 2 })
			require.ErrorContains(t, d.failures()[0], cause)
			for _, err := range d.failures() {
				require.True(t, fault.IsUnavailable(err), err)
			}
			require.Positive(t, d.lag(0))

			d.db.Query(t, "ALTER TABLE t RESET SETTING "+setting)
			d.catchUp()
			require.Equal(t, "g1:1-50000", d.contents())
		})
	}
}

func TestAFormerOwnerThatWakesLandsNothing(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, testenv.ClickHouse(t))
	d.begin("a", "g1").rows(1, 10).seal()
	former := make(chan log.Shard, 1)
	stop := d.own(func(ctx context.Context, shard log.Shard) error {
		former <- shard
		<-ctx.Done()
		return nil
	})
	shard := <-former
	stop()

	d.start()
	g := d.begin("a", "g2").rows(11, 20).seal()
	d.catchUp()
	require.ErrorIs(t, d.sink().Work(t.Context(), shard), log.ErrFenced)
	g.rows(21, 30)
	d.catchUp()
	require.Equal(t, "g2:11-30", d.contents())
}

func TestAServerKilledInMidInsertLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, testenv.OwnClickHouse(t), shards(2), func(d *deployment) {
		// An insert into many table partitions lands part by part.
		d.db.Query(d, "CREATE TABLE t (id UInt64, n Int64, made String, dt String) ENGINE = MergeTree PARTITION BY n % 40 ORDER BY n")
	})
	d.start()
	g := d.begin("a", "g1").seal()
	const rounds, rows = 3, 10_000
	for i := range rounds {
		g.rows(i*rows+1, (i+1)*rows)
		d.await(func() bool { return d.db.Query(t, fmt.Sprintf("SELECT count() > %d FROM t", i*rows)) == "1" })
		require.NoError(t, d.db.Server.Restart(t.Context()))
	}
	d.catchUp()
	require.Equal(t, fmt.Sprint("g1:1-", rounds*rows), d.contents())
	for _, err := range d.failures() {
		require.True(t, fault.IsUnavailable(err), err)
	}
}

func TestAKillAtEachStepOfARewriteIsSafe(t *testing.T) {
	t.Parallel()
	for name, steps := range map[string][]string{
		"swap":   {"groupUniqArray", "REPLACE PARTITION", "DROP TABLE"},
		"delete": {"NOT IN (SELECT", "DELETE FROM"},
	} {
		t.Run(name, func(t *testing.T) {
			db := testenv.OwnClickHouse(t)
			proxy := testenv.Proxy(t, db.Server.HTTPAddr)
			adjust, foreign := []func(*deployment){through(proxy), shards(2)}, ""
			if name == "delete" {
				adjust, foreign = append(adjust, shared), "foreign:0-0 "
			}
			d := newDeployment(t, db, adjust...)
			d.start()
			d.begin("a", "g0").rows(1, 10).seal()
			for i, step := range steps {
				first := 100 * (i + 1)
				lost := proxy.LoseReplyTo(nth(1, step))
				g := d.begin("a", token(i+1)).rows(first, first+9).seal().rows(first+10, first+19)
				<-lost
				g.rows(first+20, first+29)
				require.NoError(t, db.Server.Restart(t.Context()))
				d.catchUp()
				require.Equal(t, fmt.Sprintf("%sg%d:%d-%d", foreign, i+1, first, first+29), d.contents(), step)
				require.Equal(t, "0", d.stagingTables())
			}
		})
	}
}
