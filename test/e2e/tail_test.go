package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/status"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

func flush(t *testing.T, file *hdfs.FileWriter, pieces ...string) {
	t.Helper()
	for _, piece := range pieces {
		_, err := file.Write([]byte(piece))
		require.NoError(t, err)
		require.NoError(t, file.Sync())
	}
}

func TestAnOpenFileOnHDFSIsTailed(t *testing.T) {
	t.Parallel()
	dir, w := testenv.HDFS(t), newWorld(t, "")
	w.location = dir.URL()
	w.configure("")
	require.NoError(t, dir.Client.MkdirAll(dir.Path("dt=1"), 0o755))
	file, err := dir.Client.Create(dir.Path("dt=1", "a.tmp"))
	require.NoError(t, err)
	service := w.start("run")

	// A second open file shows, by its own rows, that ingest has looked at the first again.
	clock, err := dir.Client.Create(dir.Path("dt=1", "clock"))
	require.NoError(t, err)
	ticks := 0
	settled := func(want string) {
		t.Helper()
		for range 2 {
			ticks++
			flush(t, clock, "0,tick\n")
			rig.Await(t, true, func() bool {
				return w.query("EXISTS t") == "1" && w.query("SELECT countIf(n = 0) FROM t") == fmt.Sprint(ticks)
			})
		}
		rig.Await(t, want, func() string {
			return w.query("SELECT arrayStringConcat(arraySort(groupArray(concat(toString(n), ':', ifNull(word, 'NULL')))), ' ') FROM t WHERE ifNull(n, 1) != 0")
		})
		require.Equal(t, "0", w.query("SELECT countIf(n IS NULL) FROM t"), "an empty line was read")
	}

	flush(t, file, "1,", "a\n", "2,b")
	settled("1:a")
	flush(t, file, "c\r")
	settled("1:a 2:bc")
	flush(t, file, "\n3,\xe5\x8c")
	settled("1:a 2:bc")
	require.NoError(t, dir.Client.Rename(dir.Path("dt=1", "a.tmp"), dir.Path("dt=1", "a")))
	flush(t, file, "\x97\n4,last")
	settled("1:a 2:bc 3:北")
	require.NoError(t, testenv.CloseHDFS(file))
	settled("1:a 2:bc 3:北 4:last")

	appendTo := func(text string) {
		file, err := dir.Client.Append(dir.Path("dt=1", "a"))
		require.NoError(t, err)
		flush(t, file, text)
		require.NoError(t, testenv.CloseHDFS(file))
	}
	appendTo("\n5,e")
	settled("1:a 2:bc 3:北 4:last 5:e")
	appendTo("xtended\n")
	rig.Await(t, status.Held, func() status.State { return w.status().Partitions[0].State })
	require.NoError(t, testenv.CloseHDFS(clock))
	service.Stop()
}

func TestALocalFilesLastLineWaitsForItsEnd(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.Write("warehouse/dt=1/a", "1,a\n2,b")
	future := time.Now().Add(time.Hour) // so that it never seems quiet
	require.NoError(t, os.Chtimes(w.Path("warehouse/dt=1/a"), future, future))
	service := w.start("run")
	w.awaitRows("1:1:a")
	file, err := os.OpenFile(w.Path("warehouse/dt=1/a"), os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	_, err = file.WriteString("c\n3,quiet")
	require.NoError(t, err)
	require.NoError(t, file.Close())
	w.awaitRows("1:1:a 1:2:bc 1:3:quiet")
	service.Stop()
}

func TestNewPartitionsAreFoundAtAnyDepth(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.Write("events.sql", "CREATE TABLE events (n int, word string) PARTITIONED BY (year int, dt string) ROW FORMAT DELIMITED FIELDS TERMINATED BY ','")
	w.source = "partitions: ['year>=2020']"
	w.configure("shards: 2")
	w.put("year=2020/dt=1/a", "1,a")
	service := w.start("run")
	w.awaitRows("1:1:a")
	w.put("year=2019/dt=0/a", "0,too old")
	w.put("year=2020/dt=2/HIVE_UNION_SUBDIR_1/a", "2,b")
	w.put("year=2021/dt=3/a", "3,c")
	w.put("year=2021/dt=3/b._COPYING_", "4,d")
	w.awaitRows("1:1:a 2:2:b 3:3:c")

	w.ok("pause", "p")
	rig.Await(t, true, func() bool { return strings.Count(service.Log(), "paused") == 2 })
	require.NoError(t, os.Rename(w.Path("warehouse/year=2021/dt=3/b._COPYING_"), w.Path("warehouse/year=2021/dt=3/b")))
	require.True(t, w.status().Paused)
	require.Equal(t, "1:1:a 2:2:b 3:3:c", w.rows())
	w.ok("resume", "p")
	w.awaitRows("1:1:a 2:2:b 3:3:c 3:4:d")
	service.Stop()
}

func TestAPausedPipelineStartsAfreshAfterAReset(t *testing.T) {
	eachLog(t, "", func(t *testing.T, w *world) {
		w.put("dt=1/a", "1,a", "2,b")
		service := w.start("run")
		w.awaitRows("1:1:a 1:2:b")
		rig.Await(t, status.CaughtUp, func() status.Verdict { return w.status().Verdict })
		w.ok("pause", "p")
		rig.Await(t, 0, func() int { return w.Run(withConfig([]string{"reset", "p"})...).Status })
		w.put("dt=1/b", "3,c")
		w.awaitRows("1:1:a 1:2:b 1:3:c")
		rig.Await(t, status.Rows{Read: 3, Loaded: 3}, func() status.Rows { return w.status().Rows })
		require.Contains(t, service.Log(), "starting afresh")
		require.NotContains(t, service.Log(), "WARN")
		service.Stop()
	})
}
