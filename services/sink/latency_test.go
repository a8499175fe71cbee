//go:build long

package sink_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/testenv"
)

// TestTail reports how long rows take from the log to a query, at 50,000 a second.
func TestTail(t *testing.T) {
	d := newDeployment(t, testenv.ClickHouse(t))
	d.start()
	g := d.begin("a", "g1").seal()
	const records, rows, interval = 400, 2500, 50 * time.Millisecond
	var written []time.Time
	var delays []time.Duration
	for start := time.Now(); len(delays) < records; time.Sleep(interval / 2) {
		for len(written) < min(records, int(time.Since(start)/interval)) {
			g.rows(len(written)*rows+1, (len(written)+1)*rows)
			written = append(written, time.Now())
		}
		count, err := strconv.Atoi(d.db.Query(t, "SELECT count() FROM t"))
		require.NoError(t, err)
		for len(delays) < count/rows {
			delays = append(delays, time.Since(written[len(delays)]))
		}
	}
	slices.Sort(delays)
	t.Logf("median %v, 99th percentile %v, %s active parts", delays[records/2], delays[records*99/100],
		d.db.Query(t, "SELECT count() FROM system.parts WHERE database = currentDatabase() AND table = 't' AND active"))
	require.Equal(t, fmt.Sprint("g1:1-", records*rows), d.contents())
	require.Empty(t, d.failures())
}

// TestTenThousandPartitions reports the inserts and time that many small partitions take.
func TestTenThousandPartitions(t *testing.T) {
	d := newDeployment(t, testenv.ClickHouse(t), shared)
	const partitions = 10_000
	for i := 1; i <= partitions; i++ {
		d.begin(fmt.Sprint(i), token(i)).rows(i, i).seal()
	}
	start := time.Now()
	inserts := d.drainMetered().inserts.Load()
	loaded := time.Now()
	history, err := d.target.History(t.Context())
	require.NoError(t, err)
	t.Logf("%d inserts in %v; history in %v", inserts, loaded.Sub(start), time.Since(loaded))
	require.Len(t, history, partitions)
	for _, partition := range history {
		require.True(t, partition.Exact())
	}
}
