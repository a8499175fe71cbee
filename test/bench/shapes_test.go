//go:build long && linux

package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/sample"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

// shaped is a table of an odd shape on HDFS, and the ways to load it with dedup and IDs.
type shaped struct {
	*stage
	shape sample.Shape
}

func newShaped(t *testing.T, hdfs *testenv.Directory, db *testenv.Database, shape sample.Shape) shaped {
	rows := sample.Rows{Seed: 1, Count: scaled(t, shape.FullRows), Files: shape.Files}
	if shape.Label == "tiny" {
		rows.Files = int(scaled(t, int64(shape.Files)))
	}
	s := &stage{Site: rig.New(t), t: t, hdfs: hdfs, db: db, table: shape.Table, rows: rows}
	_, err := shape.Write(t.Context(), hdfs.FS(t), hdfs.Path("text", shape.Partition), rows)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, hdfs.Client.RemoveAll(hdfs.Path("text"))) })
	s.Write("table.sql", shape.DDL(hdfs.URL("text")))
	return shaped{s, shape}
}

func (s shaped) empty() {
	s.db.Query(s.t, "DROP DATABASE test SYNC")
	_, err := s.db.Server.Query(s.t.Context(), "CREATE DATABASE test")
	require.NoError(s.t, err)
	s.db.Query(s.t, "CREATE TABLE t ("+s.shape.Target+", id UInt64) ENGINE MergeTree ORDER BY n")
}

func (s shaped) load() contender {
	args := []string{"load", "table.sql", "--clickhouse", s.db.URL(), "--into", "t", "--dedup", "--id", "id"}
	return contender{"hivetail load", s.empty, s.hivetail(args...), s.numbered}
}

func (s shaped) distinct() contender {
	return contender{"ClickHouse SELECT DISTINCT", s.empty, s.clickhouse(fmt.Sprintf(
		"INSERT INTO t SELECT %s, rowNumberInAllBlocks() + 1 FROM (SELECT DISTINCT * FROM %s) SETTINGS max_insert_threads = 2", s.shape.Select, s.files())), s.numbered}
}

// once runs on the embedded log, and counts too.
func (s shaped) once(shards int, flags ...string) contender {
	prepare := func() {
		s.empty()
		require.NoError(s.t, os.RemoveAll(s.Path("hivetail-state")))
		s.Write("hivetail.yaml", fmt.Sprintf("listen: 127.0.0.1:0\nclickhouse: {url: %q}\npipelines: {p: {source: {ddl: table.sql}, shards: %d, "+
			"dedup: {}, count: [%s], id: {column: id}, sink: {table: t}}}\n", s.db.URL(), shards, s.shape.Counted))
	}
	answer := func() string {
		s.hivetail("dups", "-c", "hivetail.yaml", "p", "--columns", s.shape.Counted, "--min-count", "1")()
		counts := digest(s.t, s.Path("out"))
		s.clickhouse(fmt.Sprintf("SELECT '%s', %[1]s, count() FROM %s GROUP BY %[1]s", s.shape.Counted, s.files()))()
		require.Equal(s.t, digest(s.t, s.Path("out")), counts)
		return s.numbered()
	}
	return contender{fmt.Sprintf("hivetail run --once%s, shards: %d", strings.Join(append([]string{""}, flags...), " "), shards), prepare, s.hivetail(append([]string{"run", "--once", "-c", "hivetail.yaml"}, flags...)...), answer}
}

// TestShapes loads tables that nothing has been tuned to, once each unless HIVETAIL_BENCH_RUNS is set.
func TestShapes(t *testing.T) {
	t.Setenv("HIVETAIL_BENCH_RUNS", fmt.Sprint(setting(t, "RUNS", 1)))
	hdfs, db := testenv.OwnHDFS(t, devstack.HDFSOptions{BlockSize: 128 << 20}), testenv.OwnClickHouse(t)
	for _, shape := range sample.Shapes() {
		t.Run(shape.Label, func(t *testing.T) {
			s := newShaped(t, hdfs, db, shape)
			contenders := []contender{s.load(), s.distinct(), s.once(1)}
			switch shape.Label {
			case "wide", "hot":
				contenders = append(contenders, s.once(16))
			case "narrow":
				// Its keys alone would take ten times the part of this memory that state gets.
				contenders = append(contenders, s.once(1, "--memory", "64MiB"))
			}
			race(t, shape.Label, contenders...)
		})
	}
}
