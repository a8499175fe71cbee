package sample_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/sample"
	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// asTSV is a table expression with which ClickHouse reads the files itself.
func asTSV(t *testing.T, table sample.Table, files []string) string {
	t.Helper()
	var text []byte
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		text = append(text, content...)
	}
	return fmt.Sprintf("format(TSV, '%s', $$%s$$)", table.Structure(), text)
}

func TestTablesHaveTheirBenchmarksWidth(t *testing.T) {
	for _, want := range []struct {
		table sample.Table
		bytes float64
	}{{sample.AdEvents(), 1.4e9}, {sample.Orders(), 1.1e9}, {sample.UserValues(), 2.1e9}} {
		const rows = 20000
		text := want.table.AppendLines(nil, sample.Rows{Count: rows})
		require.InEpsilon(t, want.bytes, float64(len(text))/rows*float64(want.table.FullRows), 0.02, want.table.Name)
	}
}

func TestRowsDependOnlyOnSeedAndPosition(t *testing.T) {
	table := sample.AdEvents()
	whole := table.AppendLines(nil, sample.Rows{Seed: 7, Count: 100})
	halves := table.AppendLines(table.AppendLines(nil, sample.Rows{Seed: 7, Count: 50}), sample.Rows{Seed: 7, First: 50, Count: 50})
	require.Equal(t, whole, halves)
	require.NotEqual(t, whole, table.AppendLines(nil, sample.Rows{Seed: 8, Count: 100}))
}

func TestClickHouseFindsTheNewRowsThatWriteCounts(t *testing.T) {
	db, table, dir := testenv.ClickHouse(t), sample.AdEvents(), t.TempDir()
	db.Query(t, sample.AdEventsTarget("events"))
	var distinct int64
	for _, rows := range []sample.Rows{{Count: 10000, Files: 3}, {First: 10000, Count: 4000}} {
		written, err := table.Write(t.Context(), storage.Local(), dir, rows)
		require.NoError(t, err)
		require.InDelta(t, 0.95, float64(written.New)/float64(rows.Count), 0.01)
		for _, file := range written.Files {
			content, err := os.ReadFile(file)
			require.NoError(t, err)
			db.Query(t, fmt.Sprintf("INSERT INTO events SELECT * FROM input('%s') FORMAT TSV\n%s", table.Structure(), content))
		}
		distinct += written.New
		require.Equal(t, fmt.Sprint(rows.First+rows.Count, "\t", distinct), db.Query(t, "SELECT count(), uniqExact(*) FROM events"))
	}
}

func TestClickHouseReadsTheNarrowTables(t *testing.T) {
	db := testenv.ClickHouse(t)
	for _, table := range []sample.Table{sample.Orders(), sample.UserValues()} {
		written, err := table.Write(t.Context(), storage.Local(), t.TempDir(), sample.Rows{Count: 3000, Files: 2})
		require.NoError(t, err)
		require.Equal(t, fmt.Sprint(written.New), db.Query(t, "SELECT uniqExact(tuple(*)) FROM "+asTSV(t, table, written.Files)))
	}
}

func TestClickHouseReadsEveryShape(t *testing.T) {
	db := testenv.ClickHouse(t)
	for _, shape := range sample.Shapes() {
		rows := sample.Rows{Count: 100}
		written, err := shape.Write(t.Context(), storage.Local(), t.TempDir(), rows)
		require.NoError(t, err)
		require.Less(t, written.New, rows.Count)
		db.Query(t, fmt.Sprintf("CREATE TABLE `%s` (%s) ENGINE Memory", shape.Label, shape.Target))
		db.Query(t, fmt.Sprintf("INSERT INTO `%s` SELECT %s FROM input('%s') FORMAT TSV\n%s", shape.Label, shape.Select, shape.Structure(), shape.AppendLines(nil, rows)))
		require.Equal(t, fmt.Sprint(written.New, "\t", written.New), db.Query(t, "SELECT uniqExact(n), uniqExact(tuple(*)) FROM `"+shape.Label+"`"))
	}
}

func BenchmarkAdEvents(b *testing.B) {
	table := sample.AdEvents()
	var text []byte
	for b.Loop() {
		text = table.AppendLines(text[:0], sample.Rows{Count: 10000})
		b.SetBytes(int64(len(text)))
	}
}
