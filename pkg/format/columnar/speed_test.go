package columnar_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/format"
	ct "github.com/hivetail/hivetail/pkg/format/columnar/columnartest"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
	"github.com/hivetail/hivetail/pkg/sample"
	"github.com/hivetail/hivetail/pkg/testenv"
)

// adEvents loads rows of the sample table into the ClickHouse table "events", and returns the
// options that read it.
func adEvents(t testing.TB, ch *testenv.Database, rows int64) format.Options {
	events := sample.AdEvents()
	ch.Query(t, fmt.Sprintf("CREATE TABLE events (%s) ENGINE Memory", events.Structure()))
	ch.Query(t, "INSERT INTO events FORMAT TSV\n"+string(events.AppendLines(nil, sample.Rows{Seed: 1, Count: rows})))
	table, err := ddl.Parse([]byte(events.DDL("/events")))
	require.NoError(t, err)
	o := ct.SelectAll(table.Columns)
	o.ChunkBytes = func() int { return 2 << 20 }
	return o
}

func BenchmarkAdEvents(b *testing.B) {
	const rows = 300_000
	ch := testenv.ClickHouse(b)
	o := adEvents(b, ch, rows)
	for _, c := range [][2]string{{"ORC", "zlib"}, {"ORC", "snappy"}, {"Parquet", "snappy"}, {"Parquet", "zstd"}} {
		b.Run(c[0]+"/"+c[1], func(b *testing.B) {
			settings := fmt.Sprintf("output_format_orc_dictionary_key_size_threshold=0.8&output_format_%s_compression_method=%s",
				map[string]string{"ORC": "orc", "Parquet": "parquet"}[c[0]], c[1])
			data := export(b, ch, c[0], "SELECT * FROM events", settings)
			for b.Loop() {
				require.NoError(b, ct.Scan(b, opener(c[0]), ct.Input(data), o, func(*format.Batch) bool { return true }))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
		})
	}
}
