package sink_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/ledger"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/log/embedded"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/pkg/topics"
	"github.com/hivetail/hivetail/services/sink"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const patience = time.Minute

// deployment is a log, and a sink that loads it into the table t. A row has an ID, a number n that
// equals it, and the name of its generation.
type deployment struct {
	*testing.T
	db       *testenv.Database
	url      string
	table    *hive.Table
	pipeline *config.Pipeline
	log      log.Log
	topics   topics.Set
	name     string
	target   *target.Target

	mu     sync.Mutex
	errors []error
}

func newDeployment(t *testing.T, db *testenv.Database, adjust ...func(*deployment)) *deployment {
	t.Helper()
	text := hive.Type{Kind: hive.String}
	d := &deployment{
		T: t, db: db, url: db.URL(), pipeline: config.NewPipeline("p"), topics: topics.Of("test", "p"), name: t.TempDir(),
		table: &hive.Table{
			Database: "hive", Name: "events", PartitionKeys: []hive.Column{{Name: "dt", Type: text}},
			Columns: []hive.Column{{Name: "n", Type: hive.Type{Kind: hive.BigInt}}, {Name: "made", Type: text}},
		},
	}
	d.pipeline.Sink.Table, d.pipeline.Shards, d.pipeline.ID = "t", 1, &config.ID{Column: "id"}
	for _, f := range adjust {
		f(d)
	}
	l, err := embedded.Open(d.name, embedded.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, l.Close()) })
	d.log = l
	require.NoError(t, l.Ensure(t.Context(), d.topics.Specs(d.pipeline.Shards, false)...))
	d.target = d.prepare(d.url, d.pipeline.Sink.Table)
	return d
}

func shards(n int) func(*deployment) { return func(d *deployment) { d.pipeline.Shards = n } }

func through(proxy *testenv.TCPProxy) func(*deployment) {
	return func(d *deployment) { d.url = "http://" + proxy.Addr() + "/" + d.db.Name }
}

// shared gives the deployment a table that is not partitioned as Hive's, with a row from elsewhere.
func shared(d *deployment) {
	d.db.Query(d, "CREATE TABLE t (id UInt64, n Int64, made String, dt String) ENGINE = MergeTree ORDER BY n")
	d.db.Query(d, "INSERT INTO t VALUES (0, 0, 'foreign', 'a')")
	d.pipeline.Sink.ExistingRows = config.ExistingRowsKeep
}

func (d *deployment) prepare(url, table string) *target.Target {
	d.Helper()
	client, err := clickhouse.Open(config.ClickHouse{URL: url})
	require.NoError(d, err)
	d.Cleanup(func() { require.NoError(d, client.Close()) })
	pipeline := *d.pipeline
	pipeline.Sink.Table = table
	prepared, err := target.Prepare(d.Context(), target.Options{Client: client, Pipeline: &pipeline, Table: d.table, Location: "hdfs://nn/events"})
	require.NoError(d, err)
	return prepared
}

func (d *deployment) sink() *sink.Service {
	return sink.New(sink.Options{Log: d.log, Topics: d.topics, Pipeline: d.pipeline, Target: d.target, Incarnation: d.name})
}

// start runs the sink until stop is called, or the test ends.
func (d *deployment) start() (stop func()) { return d.own(d.sink().Work) }

func (d *deployment) own(work func(context.Context, log.Shard) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		_ = d.log.Own(ctx, d.topics.Group(topics.Sink), d.topics.Rows, func(ctx context.Context, shard log.Shard) error {
			err := work(ctx, shard)
			if ctx.Err() == nil {
				d.Logf("shard %d: %v", shard.Index(), err)
				d.mu.Lock()
				defer d.mu.Unlock()
				d.errors = append(d.errors, err)
			}
			return err
		})
	})
	stop = func() { cancel(); running.Wait() }
	d.Cleanup(stop)
	return stop
}

func (d *deployment) failures() []error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return append([]error(nil), d.errors...)
}

func (d *deployment) await(condition func() bool) {
	d.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(5 * time.Millisecond) {
		require.True(d, time.Now().Before(deadline), "gave up waiting")
	}
}

func (d *deployment) lag(shard int) int64 {
	bounds, err := d.log.Bounds(d.Context(), d.topics.Rows, shard)
	require.NoError(d, err)
	position, err := d.log.Position(d.Context(), d.topics.Group(topics.Sink), d.topics.Rows, shard)
	require.NoError(d, err)
	return bounds.End - position.Offset
}

func (d *deployment) catchUp() {
	d.Helper()
	for shard := range d.pipeline.Shards {
		d.await(func() bool { return d.lag(shard) == 0 })
	}
}

// drain runs the sink to the end of the log, and expects no error on the way.
func (d *deployment) drain() {
	d.Helper()
	before := len(d.failures())
	defer d.start()()
	for shard := range d.pipeline.Shards {
		d.await(func() bool {
			require.Empty(d, d.failures()[before:])
			return d.lag(shard) == 0
		})
	}
}

func (d *deployment) book(shard int) ledger.Book {
	book, err := ledger.Load(d.Context(), d.log, d.topics.Ledger, topics.Sink, shard)
	require.NoError(d, err)
	return book
}

// contents sums up the table: for each generation, its rows and their distinct numbers' range.
func (d *deployment) contents() string { return d.contentsOf("t") }

func (d *deployment) contentsOf(table string) string {
	d.Helper()
	return d.db.Query(d, `SELECT arrayStringConcat(arraySort(groupArray(line)), ' ') FROM (
		SELECT concat(made, ':', toString(min(n)), '-', toString(max(n)),
			if(count() = max(n) - min(n) + 1 AND count() = uniqExact(n) AND min(id = n), '', concat('!', toString(count())))) AS line
		FROM `+table+` GROUP BY made)`)
}

func (d *deployment) stagingTables() string {
	return d.db.Query(d, "SELECT count() FROM system.tables WHERE database = currentDatabase() AND name LIKE '%stage%'")
}

// generation writes one generation's records.
type generation struct {
	d      *deployment
	header record.Header
	value  string
}

func (d *deployment) generation(value, token string) *generation {
	g := &generation{d: d, value: value, header: record.Header{Generation: token, Seen: time.Now()}}
	if len(d.table.PartitionKeys) > 0 {
		g.header.Partition = hive.PartitionName(d.table.PartitionKeys, []string{value})
	}
	return g
}

func (d *deployment) begin(value, token string) *generation {
	return d.generation(value, token).mark(record.Begin)
}

func (d *deployment) extend(value, token string) *generation {
	g := d.generation(value, token)
	g.header.Extends = true
	return g.mark(record.Begin)
}

func (g *generation) put(kind record.Kind, shard, rows int, value []byte) {
	h := g.header
	h.Kind, h.Rows = kind, rows
	require.NoError(g.d, g.d.log.Put(g.d.Context(), h.Record(g.d.topics.Rows, shard, value)))
}

// files is what a generation's seal lists.
func files(token string) []record.FileStamp {
	return []record.FileStamp{{ID: uint64(token[len(token)-1]), Size: 10}}
}

func (g *generation) markOn(shard int, kind record.Kind) *generation {
	var value []byte
	if kind == record.Seal {
		value = record.EncodeFiles(files(g.header.Generation))
	}
	g.put(kind, shard, 0, value)
	return g
}

func (g *generation) mark(kind record.Kind) *generation {
	for shard := range g.d.pipeline.Shards {
		g.markOn(shard, kind)
	}
	return g
}

func (g *generation) seal() *generation { return g.mark(record.Seal) }

// rows spreads the numbers first to last over the shards.
func (g *generation) rows(first, last int) *generation {
	n := g.d.pipeline.Shards
	for shard := range n {
		count := last - first + 1
		if from, to := first+count*shard/n, first+count*(shard+1)/n-1; from <= to {
			g.rowsOn(shard, from, to)
		}
	}
	return g
}

func (g *generation) rowsOn(shard, first, last int, extra ...record.Column) *generation {
	g.put(record.Data, shard, last-first+1, append(g.body(first, last), extra...).Bytes())
	return g
}

func (g *generation) body(first, last int) record.Body {
	ids, numbers := array.NewUint64Builder(memory.DefaultAllocator), array.NewInt64Builder(memory.DefaultAllocator)
	for n := first; n <= last; n++ {
		ids.Append(uint64(n))
		numbers.Append(int64(n))
	}
	constant := func(text string) arrow.Array { return hive.Constant(hive.Type{Kind: hive.String}, text, last-first+1) }
	body := record.Body{record.Pack(g.d.table.Columns[0].Name, numbers.NewArray()), record.Pack("made", constant(g.header.Generation))}
	for _, key := range g.d.table.PartitionKeys {
		body = append(body, record.Pack(key.Name, constant(g.value)))
	}
	return append(body, record.Pack("id", ids.NewArray()))
}

func (d *deployment) history(value string) *target.Loaded {
	d.Helper()
	all, err := d.target.History(d.Context())
	require.NoError(d, err)
	partition := d.generation(value, "").header.Partition
	one, err := d.target.History(d.Context(), partition)
	require.NoError(d, err)
	require.Equal(d, all[partition], one[partition])
	return one[partition]
}

func (d *deployment) highestID() uint64 {
	highest, err := d.target.HighestID(d.Context())
	require.NoError(d, err)
	return highest
}

func token(i int) string { return fmt.Sprint("g", i) }
