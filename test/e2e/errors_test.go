package e2e

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/status"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

// deadAddress is a loopback port on which nothing listens while the test runs.
func deadAddress(t *testing.T) string {
	port, err := devstack.ReservePort()
	require.NoError(t, err)
	t.Cleanup(port.Release)
	return port.Addr()
}

func TestAOneShotCommandGivesUpOnAServerInOneLine(t *testing.T) {
	t.Parallel()
	dead := deadAddress(t)
	for name, spoil := range map[string]func(*world){
		"ClickHouse": func(w *world) { w.clickhouse = "http://loader:s3cret@" + dead },
		"Kafka":      func(w *world) { w.servers = "kafka: {brokers: ['" + dead + "']}" },
		"NATS":       func(w *world) { w.servers = "nats: {url: 'nats://loader:s3cret@" + dead + "'}" },
		"HDFS":       func(w *world) { w.location = "hdfs://" + dead + "/warehouse" },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "")
			spoil(w)
			w.configure("id: {column: id}")
			result := w.expect(1, "run", "--once", "--give-up-after", "300ms")
			oneLine(t, result, "gave up after 300ms", name, dead)
			require.NotContains(t, result.Stderr, "s3cret")
		})
	}
}

func TestAServiceWaitsForClickHouse(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	proxy := testenv.Proxy(t, w.db.Server.HTTPAddr)
	w.clickhouse = (&url.URL{Scheme: "http", Host: proxy.Addr()}).String()
	w.configure("")
	w.put("dt=1/a", "1,a")
	proxy.Refuse()
	service := w.start("run")
	rig.Await(t, "ingest", func() string { return string(w.status().Blocked) })
	proxy.Resume()
	w.awaitRows("1:1:a")

	// Once it knows the target's types, ingest does without.
	proxy.Refuse()
	w.put("dt=2/a", "2,b")
	rig.Await(t, 2, func() int64 { return w.status().Rows.Read })
	rig.Await(t, "sink", func() string { return string(w.status().Blocked) })
	require.Positive(t, w.status().LagSeconds)
	proxy.Resume()
	w.awaitRows("1:1:a 2:2:b")
	rig.Await(t, true, func() bool { now := w.status(); return now.Blocked == "" && now.LagSeconds == 0 })
	service.Stop()
}

func TestWhatCannotWorkIsRefusedInOneLine(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		pipeline string
		tables   []string
		says     []string
	}{
		"unknown key":    {pipeline: "dedupe: {}", says: []string{"dedupe", `"dedup"`}},
		"unknown column": {pipeline: "dedup: {key: [wrod]}", says: []string{"dedup.key", "wrod", "n, word"}},
		"missing column": {tables: []string{"CREATE TABLE t (n Int32) ENGINE MergeTree ORDER BY n"}, says: []string{`"word"`, "sink.skip_columns"}},
		"merging engine": {tables: []string{"CREATE TABLE t (n Int32, word String) ENGINE ReplacingMergeTree ORDER BY n"}, says: []string{"ReplacingMergeTree", "dedup.key"}},
		"rows from elsewhere": {
			tables: []string{"CREATE TABLE t (n Int32, word String) ENGINE MergeTree ORDER BY n", "INSERT INTO t VALUES (1, 'a')"},
			says:   []string{"existing_rows"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, c.pipeline)
			w.put("dt=1/a", "1,a")
			for _, sql := range c.tables {
				w.query(sql)
			}
			before := w.query("SELECT create_table_query FROM system.tables WHERE database = currentDatabase()")
			oneLine(t, w.expect(2, "run", "--once"), c.says...)
			oneLine(t, w.expect(2, "check"), c.says...)
			require.Contains(t, w.expect(2, "run").Stderr, c.says[0])
			require.Equal(t, before, w.query("SELECT create_table_query FROM system.tables WHERE database = currentDatabase()"))
		})
	}
}

func TestCheckChangesNothing(t *testing.T) {
	eachLog(t, "id: {column: id}", func(t *testing.T, w *world) {
		w.put("dt=1/a", "1,a")
		output := w.ok("check")
		require.Contains(t, output, "the first run will: CREATE TABLE")
		require.Contains(t, output, "column word: string into word Nullable(String)")
		require.Empty(t, w.query("SHOW TABLES"))
		require.NoDirExists(t, w.Path("hivetail-state"))
		require.False(t, w.status().Started)
	})
}

func TestAChangedSettingIsNotAppliedToOldState(t *testing.T) {
	eachLog(t, "dedup: {}", func(t *testing.T, w *world) {
		w.put("dt=1/a", "1,a", "1,b")
		w.once(0)
		w.configure("dedup: {}, shards: 2")
		oneLine(t, w.expect(2, "run", "--once"), `shards is "2"`, `"1"`, "reset")
		w.configure("dedup: {key: [n]}")
		oneLine(t, w.expect(2, "run", "--once"), `dedup.key is "n"`, "the whole row")

		// After a reset the rows stay, and their keys are learnt again.
		w.ok("reset", "p")
		w.put("dt=1/b", "1,c", "2,c")
		require.Equal(t, "p: 2 rows read, 1 loaded, 1 duplicates, 0 rejected", w.once(0))
		require.Equal(t, "1:1:a 1:1:b 1:2:c", w.rows())
		require.Equal(t, status.Rows{Read: 4, Loaded: 3, Duplicate: 1}, w.status().Rows)

		w.query("DROP TABLE t")
		oneLine(t, w.expect(2, "run", "--once"), "dropped and created again")
		w.ok("reset", "p")
		w.once(0)
		require.Equal(t, "1:1:a 1:2:c", w.rows())
	})
}

func TestANarrowedColumnDoesNotCastRowsInTheLog(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.put("dt=1/a", "300,a")
	w.once(0)
	w.query("TRUNCATE t")
	w.query("ALTER TABLE t MODIFY COLUMN n Nullable(Int8)")
	oneLine(t, w.expect(2, "replay", "p"), `column "n"`, "is now Nullable(Int8)")
	oneLine(t, w.expect(2, "run", "--once"), `column "n"`, "is now Nullable(Int8)")
	w.query("ALTER TABLE t MODIFY COLUMN n Nullable(Int64)")
	w.ok("replay", "p")
	require.Equal(t, "1:300:a", w.rows())
}
