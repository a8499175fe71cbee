package dedup_test

import (
	"context"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/spill"
)

var defaultBudget = spill.BudgetOf(1 << 30)

func bulkRig(t T, count ...string) *rig {
	p := visits(1)
	p.Count, p.Collect = count, []config.Collect{}
	return newRig(t, embeddedLog(t), p)
}

// sendBulk sends a generation of so many distinct users, in no order. One row in twenty-one repeats
// an earlier user.
func (r *rig) sendBulk(ctx context.Context, distinct int64) error {
	put := func(h record.Header, value []byte) error {
		h.Partition, h.Generation = "dt=1", "a"
		return r.options.Log.Put(ctx, h.Record(r.options.Topics.Raw, 0, value))
	}
	user := func(n int64) int64 { return int64(uint32(n) * 2654435761) }
	err := put(record.Header{Kind: record.Begin}, []byte("a"))
	const chunk = 20_000
	for first := int64(0); first < distinct && err == nil; first += chunk {
		const rows = chunk + chunk/20
		userBuffer, users := column.NewValues[int64](rows)
		areaBuffer, areas := column.NewValues[int32](rows)
		for i := range users {
			n := first + int64(i)
			if i >= chunk {
				n = user(n) % (first + chunk)
			}
			users[i], areas[i] = user(n), int32(n%350)
		}
		key := []arrow.Array{column.New(arrow.PrimitiveTypes.Int64, rows, userBuffer)}
		err = put(record.Header{Kind: record.Data, Rows: rows}, record.Body{
			record.Pack("user", key[0]),
			record.Pack("area", column.New(arrow.PrimitiveTypes.Int32, rows, areaBuffer)),
			record.Pack(record.FingerprintColumn, r.key.Column(key, rows)),
		}.Bytes())
	}
	if err != nil {
		return err
	}
	return put(record.Header{Kind: record.Seal}, []byte("a"))
}

func usage(t T) (u syscall.Rusage) {
	require.NoError(t, syscall.Getrusage(syscall.RUSAGE_SELF, &u))
	return u
}

// timeCPU reports the processor time of do, which a busy machine distorts less than the clock's.
func timeCPU(b *testing.B, do func()) {
	spent := func() time.Duration {
		u := usage(b)
		return time.Duration(u.Utime.Nano() + u.Stime.Nano())
	}
	before := spent()
	for b.Loop() {
		do()
	}
	b.ReportMetric(float64(spent()-before)/1e6/float64(b.N), "cpu-ms/op")
}

func BenchmarkFourMillionRows(b *testing.B) {
	for range b.N {
		b.StopTimer()
		r := bulkRig(b, "area")
		require.NoError(b, r.sendBulk(b.Context(), 4_000_000))
		p := r.replica(defaultBudget)
		before := usage(b)
		b.StartTimer()
		p.catchUp()
		after := usage(b)
		b.ReportMetric(float64(after.Utime.Nano()-before.Utime.Nano())/1e6, "user-ms")
		b.ReportMetric(float64(after.Stime.Nano()-before.Stime.Nano())/1e6, "system-ms")
		p.stop()
	}
}

func BenchmarkQuestionsOfSixMillionValues(b *testing.B) {
	r := bulkRig(b, "user")
	require.NoError(b, r.sendBulk(b.Context(), 6_000_000))
	p := r.replica(defaultBudget)
	require.NoError(b, p.work(noMishap, func() {
		for name, path := range map[string]string{"value": "value?value=2654435761", "top": "top?limit=100"} {
			b.Run(name, func(b *testing.B) { timeCPU(b, func() { p.get("counts/user/" + path) }) })
		}
	}))
}

func BenchmarkRestoreFiftyMillionKeys(b *testing.B) {
	r := bulkRig(b, "area")
	require.NoError(b, r.sendBulk(b.Context(), 50_000_000))
	first := r.replica(defaultBudget)
	first.catchUp()
	first.stop()
	timeCPU(b, func() {
		p := r.replica(defaultBudget)
		require.Equal(b, fmt.Sprint(52_500_000), string(p.get("counts/area/distinct")["rows"]))
		p.stop()
	})
}
