//go:build long && linux

package bench

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

const eventsDDL = "CREATE TABLE events (n bigint, user_id bigint, area int, page string) PARTITIONED BY (dt string) ROW FORMAT DELIMITED FIELDS TERMINATED BY ','"

func brokers(t *testing.T) string {
	return fmt.Sprintf("kafka: {brokers: [%q], topic_prefix: bench%d}\nnats: {url: %q}", testenv.Kafka(t).Brokers[0], time.Now().UnixNano(), testenv.NATS(t).URL())
}

// TestTailing writes 50,000 rows a second to an open file, and times each flush until its last row
// can be queried.
func TestTailing(t *testing.T) {
	const interval, rowsPerFlush = 50 * time.Millisecond, 2_500
	site, dir, db := rig.New(t), testenv.OwnHDFS(t, devstack.HDFSOptions{BlockSize: 128 << 20}), testenv.OwnClickHouse(t)
	site.Write("events.sql", eventsDDL)
	site.Write("hivetail.yaml", fmt.Sprintf("listen: 127.0.0.1:0\nclickhouse: {url: %q}\n%s\npipelines: {p: {source: {ddl: events.sql, location: %q},"+
		" dedup: {}, count: [area], id: {column: id}, sink: {table: t, order_by: [n]}}}\n", db.URL(), brokers(t), dir.URL()))
	require.NoError(t, dir.Client.MkdirAll(dir.Path("dt=1"), 0o755))
	file, err := dir.Client.Create(dir.Path("dt=1", "open"))
	require.NoError(t, err)
	service := site.Start("run", "-c", "hivetail.yaml")
	rig.Await(t, "1", func() string { return db.Query(t, "EXISTS t") })

	flushes := int(setting(t, "MINUTES", 20) * float64(time.Minute/interval))
	flushed := make(chan time.Time, flushes)
	var writing errgroup.Group
	began := time.Now()
	writing.Go(func() error {
		defer close(flushed)
		var text []byte
		for i := range flushes {
			text = text[:0]
			for n := i * rowsPerFlush; n < (i+1)*rowsPerFlush; n++ {
				text = fmt.Appendf(text, "%d,%d,%d,/shop/item/%d\n", n, n*7919%1_000_003, n%350, n%9973)
			}
			time.Sleep(time.Until(began.Add(time.Duration(i) * interval)))
			if _, err := file.Write(text); err != nil {
				return err
			}
			if err := file.Sync(); err != nil {
				return err
			}
			flushed <- time.Now()
		}
		return testenv.CloseHDFS(file)
	})

	var seconds []float64
	var rows, mostParts int
	var seen time.Time
	for at := range flushed {
		for rows < (len(seconds)+1)*rowsPerFlush {
			require.Less(t, time.Since(at), 2*time.Minute, service.Log())
			time.Sleep(interval / 2)
			rows, err = strconv.Atoi(db.Query(t, "SELECT count() FROM t"))
			require.NoError(t, err)
			seen = time.Now()
		}
		if seconds = append(seconds, seen.Sub(at).Seconds()); len(seconds)%100 == 0 {
			parts, err := strconv.Atoi(db.Query(t, "SELECT count() FROM system.parts WHERE table = 't' AND active"))
			require.NoError(t, err)
			mostParts = max(mostParts, parts)
		}
	}
	require.NoError(t, writing.Wait())
	took := time.Since(began)
	require.Equal(t, fmt.Sprintf("%d\t0", flushes*rowsPerFlush), db.Query(t, "SELECT count(), countIf(id != n + 1) FROM t"))
	refused := db.Query(t, "SELECT sum(value) FROM system.events WHERE event IN ('DelayedInserts', 'RejectedInserts')")
	fmt.Printf("| tailing %.0f rows a second for %s | median %.2f s, 99th percentile %.2f s, longest %.2f s | at most %d parts, %s inserts delayed or refused | %.0f%% of a core, %d MiB |\n",
		float64(rows)/took.Seconds(), took.Round(time.Second), median(seconds), quantile(seconds, 0.99), slices.Max(seconds), mostParts, refused,
		100*processCPU(t, service.PID())/took.Seconds(), peakOf(service.PID())>>20)
	service.Stop()
}

// idleShare is the share of a core that a process uses over half a minute.
func idleShare(t *testing.T, service *rig.Process) float64 {
	const period = 30 * time.Second
	before := processCPU(t, service.PID())
	time.Sleep(period)
	return (processCPU(t, service.PID()) - before) / period.Seconds()
}

// TestLargeTable watches 10,000 partitions of 20 files each. One file in each has a row.
func TestLargeTable(t *testing.T) {
	site, dir, db := rig.New(t), testenv.OwnHDFS(t, devstack.HDFSOptions{}), testenv.OwnClickHouse(t)
	partitions := int(scaled(t, 10_000))
	fs := dir.FS(t)
	write := func(dt, number int) error {
		file, err := fs.Create(t.Context(), dir.Path(fmt.Sprint("dt=", dt), fmt.Sprint("part-", number)))
		if err == nil && number%20 == 0 {
			_, err = fmt.Fprintf(file, "%d,1,1,page\n", number)
		}
		if err != nil {
			return err
		}
		return file.Close()
	}
	var writing errgroup.Group
	writing.SetLimit(32)
	for i := range partitions * 20 {
		writing.Go(func() error { return write(i/20, i%20) })
	}
	require.NoError(t, writing.Wait())

	nameNode := testenv.Proxy(t, strings.TrimPrefix(dir.Server.URL(), "hdfs://"))
	var calls atomic.Int64
	nameNode.LoseReplyTo(func(request []byte) bool {
		calls.Add(int64(bytes.Count(request, []byte("hdfs.protocol.ClientProtocol"))))
		return false
	})
	db.Query(t, "CREATE TABLE t (n Int64, user_id Int64, area Int32, page String, dt String) ENGINE MergeTree ORDER BY dt")
	site.Write("events.sql", eventsDDL)
	site.Write("hivetail.yaml", fmt.Sprintf("listen: 127.0.0.1:0\nclickhouse: {url: %q}\n%s\npipelines: {p: {source: {ddl: events.sql, location: 'hdfs://%s%s'},"+
		" dedup: {}, sink: {table: t}}}\n", db.URL(), brokers(t), nameNode.Addr(), dir.Path()))
	service := site.Start("run", "-c", "hivetail.yaml")
	timeUntil := func(rows int) time.Duration {
		began := time.Now()
		for db.Query(t, "SELECT count() FROM t") != fmt.Sprint(rows) {
			require.Less(t, time.Since(began), 15*time.Minute, service.Log())
			time.Sleep(100 * time.Millisecond)
		}
		return time.Since(began).Round(100 * time.Millisecond)
	}
	loading := timeUntil(partitions)
	time.Sleep(10 * time.Second)
	calls.Store(0)
	share := idleShare(t, service)
	rate := float64(calls.Load()) / 30
	require.NoError(t, write(partitions, 0))
	newPartition := timeUntil(partitions + 1)
	require.NoError(t, write(7, 20))
	fmt.Printf("| %d partitions, %d files | loaded in %s | idle: %.1f%% of a core, %.0f NameNode calls a second | a new partition after %s, a late file after %s | %d MiB |\n",
		partitions, 20*partitions, loading, 100*share, rate, newPartition, timeUntil(partitions+2), peakOf(service.PID())>>20)
	service.Stop()
}

// TestManyPipelines runs 200 in one process, and one more that cannot work.
func TestManyPipelines(t *testing.T) {
	const pipelines, rows = 200, 20_000
	for name, servers := range map[string]string{"the embedded log": "", "Kafka": brokers(t)} {
		site, db := rig.New(t), testenv.OwnClickHouse(t)
		var text []byte
		for n := range rows {
			text = fmt.Appendf(text, "%d,%d,%d,/shop/item/%d\n", n, n*7919%1_000_003, n%350, n%9973)
		}
		site.Write("warehouse/dt=1/a", string(text))
		site.Write("events.sql", eventsDDL)
		config := fmt.Sprintf("listen: 127.0.0.1:0\nclickhouse: {url: %q}\n%s\ndefaults: {source: {ddl: events.sql, location: warehouse}, dedup: {}, count: [area], id: {column: id}}\n"+
			"pipelines:\n  broken: {count: [nothing], sink: {table: broken}}\n", db.URL(), servers)
		for i := range pipelines {
			config += fmt.Sprintf("  p%d: {sink: {table: t%[1]d}}\n", i)
		}
		site.Write("hivetail.yaml", config)
		service, began := site.Start("run", "-c", "hivetail.yaml"), time.Now()
		for db.Query(t, "SELECT sum(total_rows) FROM system.tables WHERE database = 'test' AND name LIKE 't%'") != fmt.Sprint(pipelines*rows) {
			require.Less(t, time.Since(began), 10*time.Minute, service.Log())
			time.Sleep(time.Second)
		}
		loading := time.Since(began).Round(time.Second)
		require.Contains(t, service.Log(), "pipeline=broken")
		time.Sleep(10 * time.Second)
		fmt.Printf("| %d pipelines on %s | loaded in %s | idle: %.0f%% of a core | %d MiB |\n", pipelines, name, loading, 100*idleShare(t, service), peakOf(service.PID())>>20)
		service.Stop()
	}
}
