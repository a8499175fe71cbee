package sink_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/services/sink"
)

func TestADistributedTableIsLoadedAndRepaired(t *testing.T) {
	t.Parallel()
	servers := testenv.ShardedClickHouse(t, "pair", 2)
	for _, db := range servers {
		db.Query(t, "CREATE TABLE part (id UInt64, n Int64, made String, dt String) ENGINE = MergeTree ORDER BY n")
	}
	servers[0].Query(t, "CREATE TABLE t AS part ENGINE = Distributed(pair, currentDatabase(), part, id)")
	d := newDeployment(t, servers[0], func(d *deployment) {
		// These servers have no Keeper, so the hidden columns are added as the error says.
		client, err := clickhouse.Open(config.ClickHouse{URL: d.url})
		require.NoError(t, err)
		_, err = target.Prepare(t.Context(), target.Options{Client: client, Pipeline: d.pipeline, Table: d.table})
		require.True(t, fault.IsUsage(err), err)
		alter := strings.Replace(regexp.MustCompile("ALTER TABLE [^;]*").FindString(err.Error()), " ON CLUSTER `pair`", "", 1)
		for _, db := range servers {
			db.Query(t, alter)
		}
		require.NoError(t, client.Close())
	})
	g := d.begin("a", "g1").rows(1, 100).seal()
	d.drain()
	require.Equal(t, "50", servers[1].Query(t, "SELECT countIf(_hivetail_row > 0 AND _hivetail_source != '') FROM part"))
	require.True(t, d.history("a").Exact())

	d.start()
	g.rows(101, 200)
	d.catchUp()
	servers[1].Server.Kill()
	g.rows(201, 300)
	d.await(func() bool { return len(d.failures()) >= 2 })
	require.Positive(t, d.lag(0))
	require.NoError(t, servers[1].Server.Restart(t.Context()))
	d.catchUp()
	require.Equal(t, "g1:1-300", d.contents())
	for _, err := range d.failures() {
		require.True(t, fault.IsUnavailable(err), err)
	}

	servers[1].Query(t, "TRUNCATE TABLE part")
	require.Equal(t, sink.Replayed{Present: 150, Sent: 150}, d.replay(sink.ReplayRequest{}))
	table, source := g.compare(1, 300)
	require.Equal(t, source, table)
	require.EqualValues(t, 300, d.highestID())
}
