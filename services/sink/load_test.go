package sink_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/ledger"
	"github.com/hivetail/hivetail/pkg/meter"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/pkg/topics"
	"github.com/hivetail/hivetail/services/sink"
)

func texts(name string, values ...string) record.Column {
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	builder.AppendValues(values, nil)
	return record.Pack(name, builder.NewArray())
}

func keep(marks ...bool) record.Column {
	builder := array.NewBooleanBuilder(memory.DefaultAllocator)
	builder.AppendValues(marks, nil)
	return record.Pack(record.KeepColumn, builder.NewArray())
}

type countingMeter struct{ rows, inserts atomic.Int64 }

func (m *countingMeter) Rows(_ meter.Outcome, n int64) { m.rows.Add(n) }
func (m *countingMeter) Inserted(time.Duration)        { m.inserts.Add(1) }

func (d *deployment) drainMetered() *countingMeter {
	counted := new(countingMeter)
	options := d.sink().Options
	options.Meter = counted
	defer d.own(sink.New(options).Work)()
	d.catchUp()
	return counted
}

func TestRowsArriveWithTheirPlaceAndAreAccountedFor(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, testenv.ClickHouse(t), shards(2))
	d.begin("a", "g1").rowsOn(0, 1, 2).rowsOn(1, 3, 6, keep(true, false, true, false)).seal().rowsOn(1, 7, 7)
	require.EqualValues(t, 5, d.drainMetered().rows.Load())

	require.Equal(t, "1\t0\t1\t0\n2\t0\t1\t1\n3\t1\t1\t0\n5\t1\t1\t2\n7\t1\t3\t0", d.db.Query(t,
		"SELECT id, bitShiftRight(_hivetail_row, 56), bitShiftRight(_hivetail_row, 18) % 274877906944, _hivetail_row % 262144 FROM t ORDER BY id"))
	require.Equal(t, "1\t1\tg1\ta", d.db.Query(t, "SELECT * FROM t WHERE id = 1"))
	require.Equal(t, ledger.Book{"g1": {Stage: topics.Sink, Shard: 1, Partition: "dt=a", Generation: "g1", Sealed: true, LastOffset: 3, Rows: 3}}, d.book(1))
	require.Zero(t, d.drainMetered().inserts.Load())
}

func TestDictionariesChangeWithinOneInsert(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, testenv.ClickHouse(t))
	a, b := d.begin("a", "g1"), d.begin("b", "g2")
	a.rows(1, 3)
	b.rows(4, 6)
	plain := a.body(7, 9)
	plain[1] = texts("made", "x", "y", "x")
	a.put(record.Data, 0, 3, plain.Bytes())
	b.rows(10, 10)
	a.seal()
	b.seal()
	require.EqualValues(t, 1, d.drainMetered().inserts.Load())
	require.Equal(t, "a g1 a g1 a g1 b g2 b g2 b g2 a x a y a x b g2", strings.Join(strings.Fields(d.db.Query(t, "SELECT dt, made FROM t ORDER BY id")), " "))
	require.Equal(t, "0", d.db.Query(t, "SELECT countIf(splitByChar('\t', toString(_hivetail_source))[3] != 'dt=' || dt) FROM t"))
}

func TestALargeLastInsertIsHalved(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, testenv.ClickHouse(t))
	g, long := d.begin("a", "g1"), strings.Repeat("x", 50_000)
	for first := 1; first < 3000; first += 1000 {
		body := g.body(first, first+999)
		body[1] = record.Pack("made", hive.Constant(hive.Type{Kind: hive.String}, long, 1000))
		g.put(record.Data, 0, 1000, body.Bytes())
	}
	g.seal()
	require.EqualValues(t, 2, d.drainMetered().inserts.Load())
	require.Equal(t, "3000\t3000\t50000", d.db.Query(t, "SELECT count(), uniqExact(id), min(length(made)) FROM t"))
}

func TestNoInsertExceedsBatchRows(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, testenv.ClickHouse(t), func(d *deployment) { d.pipeline.Sink.BatchRows = 40 })
	d.db.Query(t, "SYSTEM STOP MERGES t")
	d.begin("a", "g1").rows(1, 30).rows(31, 130).rows(131, 135).seal()
	d.drain()
	require.Equal(t, "g1:1-135", d.contents())
	require.Equal(t, "40", d.db.Query(t, "SELECT max(rows) FROM system.parts WHERE database = currentDatabase() AND table = 't'"))
}

func TestManySmallPartitionsShareInserts(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, testenv.ClickHouse(t))
	const partitions = 230
	for i := 1; i <= partitions; i++ {
		d.begin(fmt.Sprint(i), token(i)).rows(i, i).seal()
	}
	inserts := d.drainMetered().inserts.Load()
	require.GreaterOrEqual(t, inserts, int64(3), "no insert may touch more than 100")
	require.Less(t, inserts, int64(partitions/10))
	require.Equal(t, "230\t230", d.db.Query(t, "SELECT count(), uniqExact(_partition_id) FROM t"))
	history, err := d.target.History(t.Context())
	require.NoError(t, err)
	require.Len(t, history, partitions)
}

func TestRecordsMayGainAColumn(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, testenv.ClickHouse(t), func(d *deployment) { d.pipeline.Sink.AddColumns = true })
	d.start()
	d.begin("a", "g1").rows(1, 2).seal()
	rewrite := d.begin("a", "g2").rows(3, 4)
	d.catchUp()

	d.table = &hive.Table{Database: "hive", Name: "events", PartitionKeys: d.table.PartitionKeys,
		Columns: append(d.table.Columns[:2:2], hive.Column{Name: "late", Type: hive.Type{Kind: hive.String}})}
	d.prepare(d.url, "t")
	rewrite.rowsOn(0, 5, 5, texts("late", "here")).seal()
	d.catchUp()
	require.Equal(t, "3\t\\N\n4\t\\N\n5\there", d.db.Query(t, "SELECT id, late FROM t ORDER BY id"))
	require.Empty(t, d.failures())
}

func TestAChangedTableStallsTheShard(t *testing.T) {
	t.Parallel()
	for name, statement := range map[string]string{
		"is now Int8":         "ALTER TABLE t MODIFY COLUMN n Int8 DEFAULT 0",
		"dropped or replaced": "CREATE OR REPLACE TABLE t AS t",
	} {
		t.Run(name, func(t *testing.T) {
			d := newDeployment(t, testenv.ClickHouse(t))
			d.start()
			g := d.begin("a", "g1").rows(1, 2).seal()
			d.catchUp()
			d.db.Query(t, statement)
			g.rows(300, 300)
			d.await(func() bool { return len(d.failures()) >= 2 })
			require.ErrorContains(t, d.failures()[1], name)
			require.True(t, fault.IsUsage(d.failures()[1]))
			require.Equal(t, "0", d.db.Query(t, "SELECT count() FROM t WHERE id = 300"))
		})
	}
}

func TestNamesStayData(t *testing.T) {
	t.Parallel()
	const odd = "'`\\\"); DROP TABLE t; -- {x:Int8} $1 ? %s (中"
	d := newDeployment(t, testenv.ClickHouse(t), func(d *deployment) {
		d.pipeline.Sink.Table = "`" + strings.ReplaceAll(odd, "`", "``") + "`"
		d.table.Name, d.table.Columns[0].Name, d.table.PartitionKeys[0].Name = odd+"\t\xff", "n"+strings.ToLower(odd), "k"+strings.ToLower(odd)
	})
	value := odd + "\t\n\xff"
	d.begin(value, "g1").rows(1, 3).seal()
	d.begin(value, "g2").rows(4, 5).seal()
	d.drain()
	table := d.target.Name()
	require.Equal(t, fmt.Sprintf("4\t%X\n5\t%[1]X", value), d.db.Query(t, "SELECT id, hex(COLUMNS('^k')) FROM "+table+" ORDER BY id"))
	require.Equal(t, &target.Loaded{Generations: []string{"g2"}, Sealed: true, Files: files("g2"), Rows: 2}, d.history(value))

	d.db.Query(t, "TRUNCATE TABLE "+table)
	require.Equal(t, sink.Replayed{Sent: 2}, d.replay(sink.ReplayRequest{}))
}

func TestDamagedRecordsStallTheShard(t *testing.T) {
	t.Parallel()
	for problem, write := range map[string]func(*deployment){
		"damaged":      func(d *deployment) { d.begin("a", "g1").put(record.Data, 0, 1, []byte("no Arrow stream")) },
		"out of order": func(d *deployment) { d.generation("a", "g1").rows(1, 1) },
	} {
		d := newDeployment(t, testenv.ClickHouse(t))
		write(d)
		stop := d.start()
		d.await(func() bool { return len(d.failures()) > 0 })
		stop()
		require.ErrorContains(t, d.failures()[0], problem)
		require.ErrorContains(t, d.failures()[0], "test.p.rows shard 0 offset")
		require.Positive(t, d.lag(0))
	}
}
