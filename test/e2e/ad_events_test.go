package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/sample"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

// TestAdEventsGoFromHDFSIntoAnExistingTable holds the result against ClickHouse's own reading.
func TestAdEventsGoFromHDFSIntoAnExistingTable(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name         string
		kafka, apart bool
		shards       int
	}{
		{"embedded log", false, false, 1},
		{"Kafka, one process", true, false, 3},
		{"Kafka, four processes", true, true, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			hdfs, events := testenv.HDFS(t), sample.AdEvents()
			w := newWorld(t, "")
			w.location = hdfs.URL()
			if c.kafka {
				w.servers = brokers(t, fmt.Sprint("test", time.Now().UnixNano()))
			}
			w.configure(fmt.Sprintf("dedup: {}, count: [client_province], id: {column: id}, shards: %d", c.shards))
			w.Write("events.sql", events.DDL(hdfs.URL()))
			w.query(sample.AdEventsTarget(w.db.Name+".t", "id UInt64"))

			var rows, distinct int64
			add := func(count int64, files int) int64 {
				written, err := events.Write(t.Context(), hdfs.FS(t), hdfs.Path(events.Partition), sample.Rows{Seed: 7, First: rows, Count: count, Files: files})
				require.NoError(t, err)
				rows, distinct = rows+count, distinct+written.New
				return written.New
			}
			var services []*rig.Process
			load := func(read, fresh int64) {
				if !c.apart {
					require.Equal(t, fmt.Sprintf("p: %d rows read, %d loaded, %d duplicates, 0 rejected", read, fresh, read-fresh), w.once(0))
				} else {
					for _, service := range services {
						service.Stop()
					}
					services = []*rig.Process{w.start("sink"), w.start("dedup"), w.start("idgen"), w.start("ingest")}
					rig.Await(t, distinct, func() int64 { return w.status().Rows.Loaded })
				}
				require.Equal(t, fmt.Sprint("gapless\t", distinct), w.ids())
				files := fmt.Sprintf("hdfs('%s/*', 'TSV', '%s')", hdfs.URL(events.Partition), events.Structure())
				const same = "count(), sum(cityHash64(* EXCEPT is_invalid_traffic, toUInt8(is_invalid_traffic)))"
				require.Equal(t,
					w.query("SELECT "+same+" FROM (SELECT DISTINCT * FROM "+files+")"),
					w.query("SELECT "+same+" FROM (SELECT "+strings.Join(events.Names(), ", ")+" FROM t)"))
				require.Equal(t,
					w.query("SELECT 'client_province', client_province, count() AS n FROM "+files+" GROUP BY 2 ORDER BY n DESC, 2 LIMIT 3")+"\n",
					w.ok("dups", "p", "--columns", "client_province", "--top", "3"))
			}
			load(20_000, add(20_000, 3))
			load(0, 0)
			load(3_000, add(3_000, 1))
			require.Contains(t, w.ok("verify", "p"), fmt.Sprintf("equal, %d rows", distinct))
		})
	}
}

func TestDemoReadsItsResultBack(t *testing.T) {
	t.Parallel()
	output := rig.New(t).OK("demo")
	require.Contains(t, output, "300000 rows read, 284933 loaded, 15067 duplicates")
	require.Regexp(t, `all +284933 +284933 +1 +284933`, output)
	require.Contains(t, output, "广东")
}
