package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

func (w *world) loadArgs(more ...string) []string {
	return append([]string{"load", "events.sql", "--location", "warehouse", "--clickhouse", w.clickhouse, "--into", w.db.Name + ".t"}, more...)
}

func TestALoadRemembersOnlyInClickHouse(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	args := w.loadArgs("--dedup", "--id", "id")
	w.put("dt=1/a", "1,a", "2,b", "1,a")
	require.Contains(t, w.OK(args...), "3 rows read, 2 loaded, 1 duplicates")
	require.Contains(t, w.OK(args...), "0 rows read, 0 loaded")
	require.NoDirExists(t, w.Path("hivetail-state"))
	before := w.query("SELECT n, id FROM t ORDER BY id")

	w.put("dt=1/b", "2,b", "3,c")
	require.Contains(t, w.OK(args...), "2 rows read, 1 loaded, 1 duplicates")
	require.Equal(t, before+"\n3\t3", w.query("SELECT n, id FROM t ORDER BY id"))

	w.query("TRUNCATE t")
	w.OK(args...)
	require.Equal(t, "4\t6\t3", w.query("SELECT min(id), max(id), count() FROM t"))
	oneLine(t, w.Expect(2, append(args, "2")...), "dt=1")
}

func TestLoadsAtOnceLeaveEachRowOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	for dt := range 3 {
		w.put(fmt.Sprintf("dt=%d/a", dt), "1,a", "2,b", "2,b")
	}
	var loads []*rig.Process
	for _, partition := range []string{"0", "0", "1", "2", ""} {
		loads = append(loads, w.Start(w.loadArgs(partition, "--dedup", "--id", "id")...))
	}
	for _, load := range loads {
		result := load.Wait()
		require.Equal(t, 0, result.Status, "%s", result)
	}
	require.Equal(t, "0:1:a 0:2:b 1:1:a 1:2:b 2:1:a 2:2:b", w.rows())
	require.Equal(t, "gapless\t6", w.ids())
}

func TestAKilledLoadCanBeRunAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	const rows = 200_000
	var text strings.Builder
	for n := range rows {
		fmt.Fprintf(&text, "%d,word\n", n)
	}
	w.Write("warehouse/dt=1/a", text.String())
	proxy := testenv.Proxy(t, w.db.Server.HTTPAddr)
	w.clickhouse = "http://" + proxy.Addr()
	inserts := 0
	third := proxy.LoseReplyTo(func(request []byte) bool {
		inserts += strings.Count(string(request), rig.RowInsert)
		return inserts >= 3
	})
	load := w.Start(w.loadArgs("--id", "id", "--batch-rows", "20000")...)
	select {
	case <-third:
	case <-load.Done():
		t.Fatalf("the load ended before its third insert: %s", load.Wait())
	}
	load.Kill()
	require.Equal(t, "1", w.query(fmt.Sprintf("SELECT count() BETWEEN 1 AND %d FROM t", rows-1)))

	w.OK(w.loadArgs("--id", "id")...)
	require.Equal(t, fmt.Sprint("gapless\t", rows), w.ids())
	require.Equal(t, "0", w.query("SELECT countIf(id != n + 1) FROM t"))
}

func TestABackfillRunsBesideAPipeline(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.source = "partitions: ['dt>=5']"
	w.configure("")
	w.put("dt=5/a", "5,live")
	service := w.start("run")
	w.awaitRows("5:5:live")
	var loads []*rig.Process
	for dt := range 4 {
		w.put(fmt.Sprintf("dt=%d/a", dt), "1,old")
		loads = append(loads, w.Start(w.loadArgs(fmt.Sprint(dt))...))
	}
	w.put("dt=6/a", "6,live")
	for _, load := range loads {
		result := load.Wait()
		require.Equal(t, 0, result.Status, "%s", result)
	}
	w.awaitRows("0:1:old 1:1:old 2:1:old 3:1:old 5:5:live 6:6:live")
	oneLine(t, w.Expect(2, w.loadArgs("5")...), `pipeline "p"`)
	service.Stop()

	// The pipeline takes over what the loads left, and reads none of it again.
	w.source = ""
	w.configure("")
	require.Equal(t, "p: 0 rows read, 0 loaded, 0 duplicates, 0 rejected", w.once(0))
}

func TestPipelinesShareASequence(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.put("dt=1/a", "1,a", "2,b", "3,c")
	w.Write("hivetail.yaml", fmt.Sprintf(`clickhouse: {url: %q}
defaults: {source: {ddl: events.sql, location: warehouse}, id: {column: id, sequence: both}}
pipelines: {first: {sink: {table: t}}, second: {sink: {table: u}}}
`, w.db.URL()))
	w.once(0)
	require.Equal(t, "[1,2,3,4,5,6]", w.query("SELECT arraySort(groupArray(id)) FROM (SELECT id FROM t UNION ALL SELECT id FROM u)"))
}

func TestAReloadTakesRowsThatFitNow(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.query(strictTable)
	w.put("dt=1/a", "1,a", "300,b")
	oneLine(t, w.Expect(3, w.loadArgs()...), "row 2 of", "--reload")
	oneLine(t, w.Expect(3, w.loadArgs()...), "partition dt=1 still lacks rows")
	w.query("ALTER TABLE t MODIFY COLUMN n UInt16")
	w.OK(w.loadArgs("--reload")...)
	require.Equal(t, "1:1:a 1:300:b", w.rows())
}

func TestARejectedRowDoesNotMakeItsNextCopyADuplicate(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.query(strictTable)
	w.put("dt=1/a", "1,a", "300,b")
	w.Expect(3, w.loadArgs("--dedup")...)
	w.put("dt=1/b", "2,c")
	require.Contains(t, w.Expect(3, w.loadArgs("--dedup")...).Stdout, "1 rows read")
	w.query("ALTER TABLE t MODIFY COLUMN n UInt16")
	w.put("dt=1/c", "300,b")
	w.OK(w.loadArgs("--dedup")...)
	require.Equal(t, "1:1:a 1:2:c 1:300:b", w.rows())
}

func TestANumberedTableTakesNoRowsWithoutIDs(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.put("dt=1/a", "1,a")
	w.OK(w.loadArgs("--id", "id")...)
	w.put("dt=2/a", "2,b")
	oneLine(t, w.expect(2, "run", "--once"), `column "id"`, "id.column")
	w.configure("id: {column: id}")
	w.once(0)
	require.Equal(t, "gapless\t2", w.ids())
}
