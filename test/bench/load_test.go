//go:build long && linux

package bench

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/sample"
	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/pkg/warehouse"
	"github.com/hivetail/hivetail/test/rig"
)

// stage is a table on HDFS, with a ClickHouse and a place to run commands.
type stage struct {
	*rig.Site
	t     *testing.T
	hdfs  *testenv.Directory
	db    *testenv.Database
	table sample.Table
	rows  sample.Rows
}

func newStage(t *testing.T, table sample.Table) *stage {
	s := &stage{
		Site: rig.New(t), t: t, hdfs: testenv.OwnHDFS(t, devstack.HDFSOptions{BlockSize: 128 << 20}), db: testenv.OwnClickHouse(t),
		table: table, rows: sample.Rows{Seed: 1, Count: scaled(t, table.FullRows), Files: 8},
	}
	_, err := table.Write(t.Context(), s.hdfs.FS(t), s.hdfs.Path("text", table.Partition), s.rows)
	require.NoError(t, err)
	s.Write("table.sql", table.DDL(s.hdfs.URL("text")))
	return s
}

// files is ClickHouse's own reading of the table.
func (s *stage) files() string {
	return fmt.Sprintf("hdfs('%s/*', 'TSV', '%s')", s.hdfs.URL("text", s.table.Partition), s.table.Structure())
}

func (s *stage) hivetail(args ...string) func() int64 {
	return func() int64 { return execute(s.t, s.Site, s.Binary, args...) }
}

func (s *stage) clickhouse(sql string) func() int64 {
	return func() int64 { return query(s.t, s.Site, s.db, sql) }
}

// emptyTarget makes the target anew.
func (s *stage) emptyTarget(extra ...string) func() {
	return func() {
		s.db.Query(s.t, "DROP DATABASE test SYNC")
		_, err := s.db.Server.Query(s.t.Context(), "CREATE DATABASE test")
		require.NoError(s.t, err)
		s.db.Query(s.t, sample.AdEventsTarget("test.t", extra...))
	}
}

func (s *stage) loaded() string { return s.db.Query(s.t, "SELECT count(), sum(cityHash64(*)) FROM t") }

func (s *stage) numbered() string {
	return s.db.Query(s.t, "SELECT count(), sum(cityHash64(* EXCEPT id)), min(id), max(id), uniqExact(id) FROM t")
}

func TestJobA(t *testing.T) {
	s := newStage(t, sample.AdEvents())
	columns := strings.Join(s.table.Names(), ", ")
	load := []string{"load", "table.sql", "--clickhouse", s.db.URL(), "--into", "t"}
	distinct := contender{
		"ClickHouse SELECT DISTINCT from hdfs()", s.emptyTarget("id UInt64"),
		s.clickhouse("INSERT INTO t (" + columns + ", id) SELECT *, rowNumberInAllBlocks() + 1 FROM (SELECT DISTINCT * FROM " + s.files() + ") SETTINGS max_insert_threads = 2"), s.numbered,
	}
	t.Run("plain", func(t *testing.T) {
		race(t, "A, plain load",
			contender{"hivetail", s.emptyTarget(), s.hivetail(load...), s.loaded},
			contender{"ClickHouse from hdfs()", s.emptyTarget(), s.clickhouse("INSERT INTO t (" + columns + ") SELECT * FROM " + s.files() + " SETTINGS max_insert_threads = 2"), s.loaded})
	})
	t.Run("dedup", func(t *testing.T) {
		race(t, "A, load with dedup and IDs",
			contender{"hivetail", s.emptyTarget("id UInt64"), s.hivetail(append(load, "--dedup", "--id", "id")...), s.numbered}, distinct)
	})
	t.Run("kafka", func(t *testing.T) { s.throughKafka(t, distinct) })
	t.Run("formats", s.formats)
}

// services is what a pipeline needs beside the stage.
type services struct {
	*stage
	broker, nats string
	admin        *kadm.Client
	prefix       string // of the latest run's topics
}

func (s *stage) withServices(t *testing.T) *services {
	broker := testenv.Kafka(t).Brokers[0]
	client, err := kgo.NewClient(kgo.SeedBrokers(broker))
	require.NoError(t, err)
	v := &services{stage: s, broker: broker, nats: testenv.NATS(t).URL(), admin: kadm.NewClient(client)}
	t.Cleanup(client.Close)
	t.Cleanup(func() { v.freshTopics() })
	return v
}

// freshTopics gives a run topics of its own, and frees those of the one before.
func (v *services) freshTopics() (prefix string) {
	ctx := context.WithoutCancel(v.t.Context())
	topics, err := v.admin.ListTopics(ctx)
	require.NoError(v.t, err)
	for _, name := range topics.Names() {
		if v.prefix != "" && strings.HasPrefix(name, v.prefix) {
			_, err := v.admin.DeleteTopic(ctx, name)
			require.NoError(v.t, err)
		}
	}
	v.prefix = fmt.Sprint("bench", time.Now().UnixNano())
	return v.prefix
}

// pipeline prepares one with dedup, two counts and IDs, on Kafka or on the embedded log.
func (v *services) pipeline(kafka bool) func() {
	return func() {
		prefix, servers := v.freshTopics(), ""
		v.emptyTarget("id UInt64")()
		require.NoError(v.t, os.RemoveAll(v.Path("hivetail-state")))
		if kafka {
			servers = fmt.Sprintf("kafka: {brokers: [%q], topic_prefix: %s}\nnats: {url: %q, bucket: %[2]s}", v.broker, prefix, v.nats)
		}
		v.Write("hivetail.yaml", fmt.Sprintf("listen: 127.0.0.1:0\nclickhouse: {url: %q}\n%s\npipelines: {p: {source: {ddl: table.sql}, "+
			"dedup: {}, count: [client_province, event_type], id: {column: id}, sink: {table: t}}}\n", v.db.URL(), servers))
	}
}

// TestJobATenTimes is for the peak memory. No peer fits the machine, so ClickHouse checks hashes.
func TestJobATenTimes(t *testing.T) {
	t.Setenv("HIVETAIL_BENCH_SCALE", fmt.Sprint(10*setting(t, "SCALE", 1)))
	t.Setenv("HIVETAIL_BENCH_RUNS", "1")
	v := newStage(t, sample.AdEvents()).withServices(t)
	want := v.db.Query(t, "SELECT count(), sum(h), 1, count(), count() FROM (SELECT DISTINCT cityHash64(*) AS h FROM "+v.files()+")")
	checked := func() string {
		require.Equal(t, want, v.numbered())
		return ""
	}
	once := v.hivetail("run", "--once", "-c", "hivetail.yaml")
	race(t, "A at ten times the rows",
		contender{"hivetail load --dedup --id", v.emptyTarget("id UInt64"), v.hivetail("load", "table.sql", "--clickhouse", v.db.URL(), "--into", "t", "--dedup", "--id", "id"), checked},
		contender{"hivetail on the embedded log", v.pipeline(false), once, checked},
		contender{"hivetail through Kafka", v.pipeline(true), once, checked})
}

func (s *stage) throughKafka(t *testing.T, oracle contender) {
	v := s.withServices(t)
	oracle.prepare()
	oracle.run()
	want := oracle.answer()
	checked := func() string {
		require.Equal(t, want, s.numbered())
		return ""
	}
	once := s.hivetail("run", "--once", "-c", "hivetail.yaml")
	engine := v.kafkaEngine(t)
	// A broker that has just started spends more on compiling itself than on either contender.
	for range 2 {
		v.pipeline(true)()
		once()
		engine.prepare()
		engine.run()
	}
	race(t, "A through Kafka, with dedup, counts and IDs",
		contender{"hivetail run --once", v.pipeline(true), once, checked},
		engine,
		contender{"hivetail on the embedded log", v.pipeline(false), once, checked})

	v.pipeline(true)()
	processes := map[string]*rig.Process{}
	for _, role := range []string{"idgen", "sink", "dedup", "ingest"} {
		processes[role] = s.Start(role, "-c", "hivetail.yaml")
	}
	rig.Await(t, strings.Fields(want)[0], func() string { return s.db.Query(t, "SELECT count() FROM t") })
	checked()
	for role, service := range processes {
		fmt.Printf("| A as four processes | %s | %.2f µs of CPU a row | %d MiB |\n", role, 1e6*processCPU(t, service.PID())/float64(s.rows.Count), peakOf(service.PID())>>20)
		service.Stop()
	}
}

// kafkaEngine is kcat and ClickHouse's Kafka engine, with every advantage: the rows lie packed in
// local files, and the consumers have joined before the clock starts. It neither de-duplicates nor
// counts nor numbers, and delivers at least once.
func (v *services) kafkaEngine(t *testing.T) contender {
	s, broker := v.stage, v.broker
	kcat, err := devstack.Kcat(t.Context())
	require.NoError(t, err)
	const messageBytes, step = 900_000, 100_000
	var messages []string
	for first := int64(0); first < s.rows.Count; first += step {
		text := s.table.AppendLines(nil, sample.Rows{Seed: s.rows.Seed, First: first, Count: min(step, s.rows.Count-first)})
		for len(text) > 0 {
			end := bytes.LastIndexByte(text[:min(len(text), messageBytes)], '\n') + 1
			messages = append(messages, filepath.Join("packed", fmt.Sprint(len(messages))))
			s.Write(messages[len(messages)-1], string(text[:end]))
			text = text[end:]
		}
	}
	var topic string
	return contender{
		name: "kcat and the Kafka engine, packed, without those",
		prepare: func() {
			s.emptyTarget()()
			topic = v.freshTopics()
			_, err := v.admin.CreateTopic(t.Context(), 2, 1, nil, topic)
			require.NoError(t, err)
			s.db.Query(t, fmt.Sprintf("CREATE TABLE queue (%s) ENGINE Kafka('%s', '%s', '%[3]s', 'TSV') SETTINGS kafka_num_consumers = 2, kafka_thread_per_consumer = 1,"+
				" kafka_flush_interval_ms = 1000, kafka_poll_timeout_ms = 100, kafka_poll_max_batch_size = 32", s.table.Structure(), broker, topic))
			s.db.Query(t, "CREATE MATERIALIZED VIEW pump TO t AS SELECT * FROM queue")
			rig.Await(t, "2", func() string {
				return s.db.Query(t, "SELECT countIf(length(assignments.topic) = 1) FROM system.kafka_consumers")
			})
		},
		run: func() int64 {
			execute(t, s.Site, kcat, append([]string{"-P", "-b", broker, "-t", topic, "-X", "sticky.partitioning.linger.ms=0", "-X", "queue.buffering.max.kbytes=2000000"}, messages...)...)
			rig.Await(t, fmt.Sprint(s.rows.Count), func() string { return s.db.Query(t, "SELECT count() FROM t") })
			return 0
		},
	}
}

// formats reads every column of the table and drops the values, as ClickHouse's FORMAT Null does.
func (s *stage) formats(t *testing.T) {
	resolver := storage.NewResolver(config.HDFS{})
	defer func() { require.NoError(t, resolver.Close()) }()
	ddl := s.table.DDL("")
	for _, f := range []struct{ name, clickhouse, suffix, storedAs string }{
		{"text", "TSV", "", ""}, {"gzip", "TSV", ".gz", ""}, {"ORC", "ORC", ".orc", "ORC"}, {"Parquet", "Parquet", ".parquet", "PARQUET"},
	} {
		dir := s.hdfs.URL(f.name, s.table.Partition)
		require.NoError(t, s.hdfs.Client.MkdirAll(s.hdfs.Path(f.name, s.table.Partition), 0o755))
		for i, file := range strings.Fields(s.db.Query(t, "SELECT DISTINCT _file FROM hdfs('"+s.hdfs.URL("text", s.table.Partition)+"/*', 'One')")) {
			if f.name != "text" {
				s.db.Query(t, fmt.Sprintf("INSERT INTO FUNCTION hdfs('%s/%d%s', '%s', '%s') SELECT * FROM %s SETTINGS output_format_compression_level = 1",
					dir, i, f.suffix, f.clickhouse, s.table.Structure(), strings.Replace(s.files(), "/*", "/"+file, 1)))
			}
		}
		if s.Write("format.sql", ddl); f.storedAs != "" {
			s.Write("format.sql", ddl[:strings.Index(ddl, "ROW FORMAT")]+"STORED AS "+f.storedAs)
		}
		source := config.NewPipeline("p").Source
		source.DDL, source.Location = s.Path("format.sql"), s.hdfs.URL(f.name)
		table, err := warehouse.Open(t.Context(), source, warehouse.Env{Resolver: resolver})
		require.NoError(t, err)
		partition, err := table.Partition(s.table.Partition)
		require.NoError(t, err)
		scan := warehouse.Scan{Partitions: []hive.Partition{partition}, Report: new(warehouse.Report)}
		for i := range table.Columns {
			scan.Columns = append(scan.Columns, i)
		}
		files := fmt.Sprintf("hdfs('%s/*', '%s', '%s')", dir, f.clickhouse, s.table.Structure())
		race(t, "reading A as "+f.name,
			contender{"hivetail", nil, func() int64 {
				require.NoError(t, table.Scan(t.Context(), scan))
				return 0
			}, func() string {
				s.hivetail("cat", "format.sql", "--location", source.Location, "--columns", "event_time,ad_name,client_ip")()
				return fmt.Sprint(scan.Report.Rows, digest(t, s.Path("out")))
			}},
			contender{"ClickHouse", nil, s.clickhouse("SELECT * FROM " + files + " FORMAT Null"), func() string {
				s.clickhouse("SELECT event_time, ad_name, client_ip FROM " + files)()
				return fmt.Sprint(s.rows.Count, digest(t, s.Path("out")))
			}})
	}
}
