//go:build long

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/status"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

// sparkTable is a table that Spark writes while the pipeline p copies it.
type sparkTable struct {
	*world
	spark   testenv.SparkSession
	name    string
	columns string // those of the target that Spark's SELECT * gives, with dt last
	own     string // tells the pipeline's rows from others
}

// byPartition sorts lines that end with a partition's value into one text for each.
func byPartition(lines string) map[string]string {
	partitions := map[string]string{}
	for _, line := range slices.Sorted(strings.SplitSeq(lines, "\n")) {
		if line != "" {
			partitions[line[strings.LastIndexByte(line, '\t')+1:]] += line + "\n"
		}
	}
	return partitions
}

func (s *sparkTable) selectAll() string { return "SELECT " + s.columns + " FROM t WHERE " + s.own }

func (s *sparkTable) sql(statement string) string {
	return s.spark.Query(s.t, strings.ReplaceAll(statement, "$T", s.name))
}

func (s *sparkTable) inSpark() map[string]string { return byPartition(s.sql("SELECT * FROM $T")) }

func (s *sparkTable) await(want map[string]string) {
	s.t.Helper()
	rig.Await(s.t, fmt.Sprint(want), func() string { return fmt.Sprint(byPartition(s.query(s.selectAll()))) })
}

// change runs a statement, and waits for ClickHouse to equal Spark.
func (s *sparkTable) change(statement string) {
	s.t.Helper()
	s.sql(statement)
	s.await(s.inSpark())
}

// overwrite is change under the eyes of a reader, who must see each partition's old rows or its new.
func (s *sparkTable) overwrite(statement string) {
	s.t.Helper()
	before := s.inSpark()
	var seen []string
	var reader errgroup.Group
	reading, stop := context.WithCancel(s.t.Context())
	defer stop()
	reader.Go(func() error {
		for ; reading.Err() == nil; <-time.After(10 * time.Millisecond) {
			rows, err := s.db.Server.QueryIn(s.t.Context(), s.db.Name, s.selectAll())
			if err != nil {
				return err
			}
			seen = append(seen, rows)
		}
		return nil
	})
	s.sql(statement)
	after := s.inSpark()
	s.await(after)
	stop()
	require.NoError(s.t, reader.Wait())
	require.NotEqual(s.t, before, after)
	for _, rows := range slices.Compact(seen) {
		now := byPartition(rows)
		for dt, old := range before {
			require.Contains(s.t, []string{old, after[dt]}, now[dt], "dt=%s during %s", dt, statement)
		}
	}
	s.t.Logf("%d readings during %s", len(seen), statement)
}

// fromRange gives rows in three files, some with NULL or Chinese text.
func fromRange(first int, more string) string {
	return fmt.Sprintf("SELECT int(id), if(id %% 7 = 0, NULL, concat('词', id))%s FROM range(%d, %d, 1, 3)", more, first, first+30)
}

func TestClickHouseFollowsWhatSparkWrites(t *testing.T) {
	hdfs := testenv.HDFS(t)
	metastore := testenv.Metastore(t, devstack.MetastoreOptions{HDFS: hdfs.Server})
	spark := testenv.Spark(t, devstack.SparkOptions{HDFS: hdfs.Server, Metastore: metastore})
	spark.Query(t, "SET spark.sql.sources.partitionOverwriteMode = dynamic")

	// The pipelines have the default source.settle, which is what must outlast Spark's pauses.
	start := func(t *testing.T, name, format, source, sink string, prepare ...string) (*sparkTable, *rig.Process) {
		s := &sparkTable{world: newWorld(t, ""), spark: spark, name: name, columns: "n, word, dt", own: "true"}
		s.sql("CREATE TABLE $T (n INT, word STRING) PARTITIONED BY (dt STRING) STORED AS " + format + " LOCATION '" + hdfs.URL(name) + "'")
		s.Write("events.sql", s.sql("SHOW CREATE TABLE $T AS SERDE"))
		s.Write("hivetail.yaml", fmt.Sprintf("listen: 127.0.0.1:0\nclickhouse: {url: %q}\nmetastore: {uri: %q}\npipelines: {p: {source: {%s}, sink: {table: t, %s}}}",
			s.clickhouse, metastore.URI(), source, sink))
		for _, sql := range prepare {
			s.query(sql)
		}
		service := s.start("run")
		rig.Await(t, true, func() bool { return s.status().Started && s.query("EXISTS t") == "1" })
		return s, service
	}
	write := func(s *sparkTable, overwrite func(string)) {
		s.change("INSERT INTO $T " + fromRange(0, ", string(id % 3)"))
		s.change("INSERT INTO $T PARTITION (dt = '0') " + fromRange(100, ""))
		overwrite("INSERT OVERWRITE $T PARTITION (dt = '0') " + fromRange(200, ""))
		overwrite("INSERT OVERWRITE $T PARTITION (dt) " + fromRange(300, ", string(1 + id % 3)"))
	}

	for _, format := range []string{"TEXTFILE", "ORC"} {
		t.Run(format, func(t *testing.T) {
			s, service := start(t, "own_"+strings.ToLower(format), format, "ddl: events.sql", "")
			write(s, s.overwrite)
			s.ok("verify", "p")
			service.Stop()
		})
	}

	t.Run("shared table", func(t *testing.T) {
		s, service := start(t, "shared", "ORC", "ddl: events.sql", "existing_rows: keep",
			"CREATE TABLE t (n Int32, word Nullable(String), dt String) ENGINE MergeTree PARTITION BY dt ORDER BY n",
			"INSERT INTO t VALUES (-1, 'theirs', '0'), (-2, 'theirs', '1')")
		s.own = "n >= 0"
		write(s, s.change)
		require.Equal(t, "-2\ttheirs\t1\n-1\ttheirs\t0", s.query("SELECT n, word, dt FROM t WHERE n < 0 ORDER BY n"))
		service.Stop()
	})

	t.Run("metastore", func(t *testing.T) {
		s, service := start(t, "registered", "TEXTFILE", "table: default.registered", "add_columns: true")
		s.change("INSERT INTO $T " + fromRange(0, ", string(id % 3)"))
		s.sql("ALTER TABLE $T ADD PARTITION (dt = 'away') LOCATION '" + hdfs.URL("elsewhere") + "'")
		s.change("INSERT INTO $T PARTITION (dt = 'away') " + fromRange(100, ""))
		s.overwrite("INSERT OVERWRITE $T PARTITION (dt = 'away') " + fromRange(200, ""))
		s.overwrite("INSERT OVERWRITE $T PARTITION (dt) " + fromRange(300, ", string(1 + id % 3)"))

		s.sql("ALTER TABLE $T ADD COLUMNS (extra BIGINT)")
		s.sql("INSERT INTO $T PARTITION (dt = '4') " + fromRange(400, ", id * id"))
		rig.Await(t, "30", func() string { return s.query("SELECT count() FROM t WHERE dt = '4'") })
		s.columns = "n, word, extra, dt"
		kept := s.inSpark()
		s.await(kept)

		s.sql("ALTER TABLE $T DROP PARTITION (dt = '1')")
		rig.Await(t, true, func() bool {
			partitions := s.status().Partitions
			for _, p := range partitions {
				if p.Name == "dt=1" {
					return p.State == status.Dropped
				}
			}
			return false
		})
		s.await(kept)
		s.change("INSERT OVERWRITE $T PARTITION (dt = '1') " + fromRange(500, ", -id"))
		service.Stop()
	})
}
