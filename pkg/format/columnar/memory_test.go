//go:build long

package columnar_test

import (
	"runtime"
	"runtime/metrics"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/format"
	ct "github.com/hivetail/hivetail/pkg/format/columnar/columnartest"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func liveBytes() int64 {
	runtime.GC()
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

func TestTenGigabytesInBoundedMemory(t *testing.T) {
	const rows, size = 400_000, 10_000_000_000
	ch := testenv.ClickHouse(t)
	o := adEvents(t, ch, rows)
	for _, kind := range []string{"ORC", "Parquet"} {
		data := export(t, ch, kind, "SELECT * FROM events", uncompressed)
		times := size/len(data) + 1
		in := repeated(t, kind, data, times)
		liveBytes() // a pool gives up its buffers at the second collection
		before, peak, seen, chunks := liveBytes(), int64(0), 0, 0
		require.NoError(t, ct.Scan(t, opener(kind), in, o, func(batch *format.Batch) bool {
			if seen, chunks = seen+batch.Rows, chunks+1; chunks%97 == 0 {
				peak = max(peak, liveBytes()-before)
			}
			return true
		}))
		t.Logf("%s: %d bytes, %d rows, at most %d MiB live", kind, in.Size, seen, peak>>20)
		require.Equal(t, rows*times, seen)
		require.Less(t, peak, int64(100<<20))
	}
}
