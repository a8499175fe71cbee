package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/status"
	"github.com/hivetail/hivetail/test/rig"
)

// age makes a local file count as closed.
func (w *world) age(name string) {
	past := time.Now().Add(-time.Hour)
	require.NoError(w.t, os.Chtimes(w.Path("warehouse/"+name), past, past))
}

// edit changes a file in place.
func (w *world) edit(name, content string) {
	require.NoError(w.t, os.WriteFile(w.Path("warehouse/"+name), []byte(content), 0o644))
}

func TestWhatEachKindOfChangeLeadsTo(t *testing.T) {
	t.Parallel()
	const old, held = "1:1:a 1:2:b", "held"
	for name, c := range map[string]struct {
		change                func(*world)
		auto, replace, append string
	}{
		"overwritten": {func(w *world) { w.remove("dt=1"); w.put("dt=1/a", "3,c") }, "1:3:c", "1:3:c", old + " 1:3:c"},
		"compacted":   {func(w *world) { w.remove("dt=1/a"); w.remove("dt=1/b"); w.put("dt=1/c", "1,a", "2,b") }, old, old, "1:1:a 1:1:a 1:2:b 1:2:b"},
		"emptied":     {func(w *world) { w.remove("dt=1/a"); w.remove("dt=1/b") }, "", "", old},
		"dropped":     {func(w *world) { w.remove("dt=1") }, old, old, old},
		"one gone":    {func(w *world) { w.remove("dt=1/a") }, held, "1:2:b", old},
		"one edited":  {func(w *world) { w.edit("dt=1/a", "7,z\n") }, held, "1:2:b 1:7:z", held},
		"truncated":   {func(w *world) { w.edit("dt=1/a", "") }, held, "1:2:b", held},
		"renamed": {func(w *world) {
			require.NoError(w.t, os.Rename(w.Path("warehouse/dt=1/a"), w.Path("warehouse/dt=1/z")))
		}, old, old, old},
		"grown": {func(w *world) { w.edit("dt=1/a", "1,a\n5,e\n") }, old + " 1:5:e", old + " 1:5:e", old + " 1:5:e"},
	} {
		for mode, want := range map[string]string{"auto": c.auto, "replace": c.replace, "append": c.append} {
			// A pipeline remembers in its log what a load must learn from ClickHouse.
			for _, command := range []string{"run", "load"} {
				if command == "load" && mode != "auto" && name != "one gone" {
					continue
				}
				t.Run(name+"/"+mode+"/"+command, func(t *testing.T) {
					t.Parallel()
					w := newWorld(t, "")
					w.source = "rewrites: " + mode
					w.configure("")
					args := []string{"run", "--once"}
					if command == "load" {
						args = []string{"load", "p"}
					}
					w.put("dt=1/a", "1,a")
					w.put("dt=1/b", "2,b")
					w.expect(0, args...)
					c.change(w)
					if want != held {
						w.expect(0, args...)
						require.Equal(t, want, w.rows())
						return
					}
					oneLine(t, w.expect(4, args...), "partition dt=1 is held")
					require.Equal(t, old, w.rows())
					if command == "run" {
						w.ok("reload", "p", "1")
						require.Equal(t, c.replace, w.rows())
					}
				})
			}
		}
	}
}

func TestAnEditInTheMiddleOfALargeLocalFileIsNoticed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	side := strings.Repeat("1,a\n", 30_000)
	w.Write("warehouse/dt=1/a", side+"2,b\n"+side)
	w.age("dt=1/a")
	w.once(0)
	w.edit("dt=1/a", side+"3,c\n"+side)
	require.Contains(t, w.once(4), "has been changed")
}

func TestASwappedUnpartitionedTableIsHeld(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.Write("events.sql", "CREATE TABLE events (dt string, n int, word string) ROW FORMAT DELIMITED FIELDS TERMINATED BY ','")
	w.put("a", "1,1,a")
	w.once(0)
	w.put("a", "1,2,b")
	require.Contains(t, w.once(4), "the table is held")
	w.ok("reload", "p")
	require.Equal(t, "1:2:b", w.rows())
}

func TestARunningPipelineFollowsRewrites(t *testing.T) {
	eachLog(t, "dedup: {}, count: [word], id: {column: id}, shards: 2", func(t *testing.T, w *world) {
		state := func(name string) func() status.State {
			return func() status.State {
				for _, p := range w.status().Partitions {
					if p.Name == name {
						return p.State
					}
				}
				return ""
			}
		}
		w.put("dt=1/a", "1,a", "1,a", "2,b")
		w.put("dt=2/a", "9,z")
		service := w.start("run")
		w.awaitRows("1:1:a 1:2:b 2:9:z")

		// While a job is still writing, the half-filled directory is not judged.
		require.NoError(t, os.Mkdir(w.Path("warehouse/dt=1/.hive-staging_1"), 0o755))
		w.remove("dt=1/a")
		w.put("dt=1/b", "1,a")
		w.put("dt=2/late", "8,y")
		w.awaitRows("1:1:a 1:2:b 2:8:y 2:9:z")
		w.put("dt=1/c", "3,c", "3,c", "3,c")
		w.remove("dt=1/.hive-staging_1")
		w.awaitRows("1:1:a 1:3:c 2:8:y 2:9:z")
		require.Equal(t, "word\tc\t3\n", w.ok("dups", "p", "1", "--columns", "word"))
		require.Equal(t, "4\t6", w.query("SELECT uniqExact(id), max(id) FROM t"), "no ID is used again")

		w.remove("dt=2")
		rig.Await(t, status.Dropped, state("dt=2"))
		require.Equal(t, "1:1:a 1:3:c 2:8:y 2:9:z", w.rows())
		w.put("dt=2/a", "9,z", "7,x")
		w.awaitRows("1:1:a 1:3:c 2:7:x 2:9:z")

		w.remove("dt=1/b")
		rig.Await(t, status.Held, state("dt=1"))
		require.Contains(t, w.ok("reload", "p", "dt=1"), "asked ingest")
		w.awaitRows("1:3:c 2:7:x 2:9:z")
		rig.Await(t, status.Loaded, state("dt=1"))
		require.Equal(t, status.Rows{Read: 5, Loaded: 3, Duplicate: 2}, w.status().Rows)
		service.Stop()
	})
}

func TestABrokenRewriteLeavesTheOldRows(t *testing.T) {
	t.Parallel()
	for name, table := range map[string]string{"own table": "", "shared table": strictTable} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "")
			if w.sink = "types: {n: UInt8}"; table != "" {
				w.sink = ""
				w.query(table)
			}
			w.configure("id: {column: id}")
			w.put("dt=1/a", "1,a")
			w.once(0)
			w.put("dt=1/a", "2,b", "300,c")
			require.Contains(t, w.once(4), "1 rejected rows in 2, more than sink.max_rejects")
			require.Contains(t, w.rows(), "1:1:a")
			if table == "" {
				require.Equal(t, "1:1:a", w.rows())
			}
			// A second overwrite, while the first has not replaced anything.
			w.put("dt=1/a", "4,d")
			w.once(0)
			require.Equal(t, "1:4:d", w.rows())
		})
	}
}

func TestALateFileInAnExpiredPartitionLetsNoDuplicateThrough(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "dedup: {expire_after: 1ms}, count: [word], id: {column: id}")
	w.put("dt=1/a", "1,a", "2,b")
	w.age("dt=1/a")
	w.once(0)
	w.once(0)
	require.Empty(t, w.Run(withConfig([]string{"dups", "p", "--columns", "word", "--min-count", "1"})...).Stdout)
	w.put("dt=1/b", "2,b", "3,c")
	require.Equal(t, "p: 2 rows read, 1 loaded, 1 duplicates, 0 rejected", w.once(0))
	require.Equal(t, "gapless\t3", w.ids())
	require.Equal(t, status.Rows{Read: 4, Loaded: 3, Duplicate: 1}, w.status().Rows)
}

func TestKeysOfTheWholeTable(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "dedup: {key: [n], scope: table}")
	w.put("dt=1/a", "1,a")
	w.put("dt=2/a", "1,b", "2,b")
	w.once(0)
	require.Equal(t, "1:1:a 2:2:b", w.rows())
	w.ok("verify", "p")
	w.put("dt=1/a", "3,c")
	require.Contains(t, w.once(4), "dedup.scope: table")
	oneLine(t, w.expect(2, "reload", "p", "1"), "reset")
	w.ok("reset", "p")
	w.once(0)
	require.Equal(t, "1:3:c 2:1:b 2:2:b", w.rows())
}

func TestAColumnAddedWhileThePipelineRuns(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.sink = "add_columns: true"
	w.configure("dedup: {}")
	w.put("dt=1/a", "1,a")
	service := w.start("run")
	w.awaitRows("1:1:a")
	w.Write("events.sql", strings.Replace(eventsDDL, "word string", "word string, price decimal(5,2)", 1))
	w.put("dt=1/b", "1,a", "2,b,4.35")
	w.awaitRows("1:1:a 1:2:b")
	require.Equal(t, "1\t\\N\n2\t4.35", w.query("SELECT n, price FROM t ORDER BY n"))
	service.Stop()
}
