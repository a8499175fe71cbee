package warehouse_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/render"
	"github.com/hivetail/hivetail/pkg/warehouse"
)

func scanOf(t testing.TB, table *warehouse.Table, columns ...int) warehouse.Scan {
	t.Helper()
	partitions, err := table.Partitions(t.Context(), nil)
	require.NoError(t, err)
	return warehouse.Scan{Partitions: partitions, Columns: columns}
}

// rows is SELECT * as tab-separated lines.
func rows(t *testing.T, table *warehouse.Table) (string, error) {
	t.Helper()
	var out strings.Builder
	w := render.NewWriter(&out, render.TSV, nil)
	scan := scanOf(t, table)
	for i := range table.AllColumns() {
		scan.Columns = append(scan.Columns, i)
	}
	scan.InOrder = func(b *warehouse.Batch) error { return w.Write(b.Columns) }
	err := errors.Join(table.Scan(t.Context(), scan), w.Flush())
	return strings.TrimSuffix(out.String(), "\n"), err
}

func requireRows(t *testing.T, want string, table *warehouse.Table) {
	t.Helper()
	got, err := rows(t, table)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func TestTheFilesOfAUnionAreRead(t *testing.T) {
	requireRows(t, "1\tx\n2\tx\n3\ty", mustOpen(t, sourceOf(t, "(n int) partitioned by (dt string)", map[string]string{
		"dt=x/HIVE_UNION_SUBDIR_1/000000_0": "1\n", "dt=x/HIVE_UNION_SUBDIR_2/000000_0": "2\n", "dt=y/000000_0": "3\n",
	})))
}

func parquetFile(t *testing.T, groups ...[]int32) string {
	t.Helper()
	root, err := schema.NewGroupNode("t", parquet.Repetitions.Required, schema.FieldList{schema.NewInt32Node("n", parquet.Repetitions.Required, -1)}, -1)
	require.NoError(t, err)
	var out bytes.Buffer
	w := file.NewParquetWriter(&out, root)
	for _, values := range groups {
		group, err := w.AppendRowGroupChecked()
		require.NoError(t, err)
		chunk, err := group.NextColumn()
		require.NoError(t, err)
		_, err = chunk.(*file.Int32ColumnChunkWriter).WriteBatch(values, nil, nil)
		require.NoError(t, errors.Join(err, chunk.Close(), group.Close()))
	}
	require.NoError(t, w.Close())
	return out.String()
}

func TestEmptyRowGroupsFilesAndPartitionsHideNoRows(t *testing.T) {
	requireRows(t, "1\t2\n2\t2\n3\t3", mustOpen(t, sourceOf(t, "(n int) partitioned by (p int) stored as parquet", map[string]string{
		"p=1/": "", "p=2/a": "", "p=2/b": parquetFile(t, nil), "p=2/c": parquetFile(t, []int32{1}, nil, []int32{2}), "p=3/a": parquetFile(t, []int32{3}),
	})))
}

func TestOpenCSVColumnsAreStrings(t *testing.T) {
	requireRows(t, "007", mustOpen(t, sourceOf(t, "(n int) row format serde 'org.apache.hadoop.hive.serde2.OpenCSVSerde'", map[string]string{"a": `"007"`})))
}

func TestAPartitionIsReadInItsOwnFormatAndConverted(t *testing.T) {
	table := mustOpen(t, sourceOf(t, "(s string, later int) partitioned by (p int)", map[string]string{
		"p=1/a": parquetFile(t, []int32{7}), "p=2/a": "007\x018\n",
	}))
	scan := scanOf(t, table, 1, 0)
	old := &scan.Partitions[0].Storage
	old.InputFormat, old.SerDe = hive.ParquetInputFormat, hive.ParquetSerDe
	old.Columns = []hive.Column{{Name: "n", Type: hive.Type{Kind: hive.Int}}}
	var got []string
	scan.InOrder = func(b *warehouse.Batch) error {
		got = append(got, string(render.AppendJSON(nil, b.Columns[0], 0)), string(render.AppendJSON(nil, b.Columns[1], 0)))
		return nil
	}
	require.NoError(t, table.Scan(t.Context(), scan))
	require.Equal(t, []string{"null", `"7"`, "8", `"007"`}, got)
}

// numbered makes a table of the numbers from 0 in source order, in tiny files and large ones.
func numbered(t *testing.T) (table *warehouse.Table, count int, size int64) {
	t.Helper()
	files := map[string]string{}
	for i := range 60 {
		var lines []byte
		for range map[bool]int{true: 40_000, false: i % 3}[i%25 == 5] {
			lines = fmt.Appendf(lines, "%d\x01x\n", count)
			count++
		}
		files[fmt.Sprintf("p=%d/%02d", i/20, i)] = string(lines)
		size += int64(len(lines))
	}
	return mustOpen(t, sourceOf(t, "(n int, bad int) partitioned by (p int)", files)), count, size
}

func TestAScanGivesEveryRowOnceWithItsPlace(t *testing.T) {
	table, count, size := numbered(t)
	type run struct {
		seq    int64
		values []int32
	}
	for _, inOrder := range []bool{true, false} {
		scan := scanOf(t, table, 2, 0, 1, 0)
		scan.Workers, scan.ChunkBytes, scan.Report = 3, 8<<10, &warehouse.Report{}
		byWorker := make([][]run, scan.Workers)
		scan.Work = func(worker int, b *warehouse.Batch) error {
			b.Result = run{b.Seq, slices.Clone(column.Values[int32](b.Columns[3].Data()))}
			byWorker[worker] = append(byWorker[worker], b.Result.(run))
			if p := render.Text(b.Columns[0], b.Rows-1); "p="+p != b.Partition.Name {
				return fmt.Errorf("the key is %s in %s", p, b.Partition.Name)
			}
			return nil
		}
		var runs []run
		if inOrder {
			scan.InOrder = func(b *warehouse.Batch) error {
				runs = append(runs, b.Result.(run))
				return nil
			}
		}
		var progress [2]int64
		scan.Progress = func(done, total int64) { progress = [2]int64{done, total} }
		require.NoError(t, table.Scan(t.Context(), scan))

		if !inOrder {
			runs = slices.SortedFunc(slices.Values(slices.Concat(byWorker...)), func(a, b run) int { return cmp.Compare(a.seq, b.seq) })
		}
		var got, want []int32
		for _, r := range runs {
			got = append(got, r.values...)
		}
		for n := range int32(count) {
			want = append(want, n)
		}
		require.Equal(t, want, got)
		require.Equal(t, [2]int64{size, size}, progress)
		require.Equal(t, &warehouse.Report{Files: 60, Rows: int64(count), Unparsed: []int64{0, 0, int64(count), 0}}, scan.Report)
	}
}

func TestAScanOfPartitionKeysAloneCountsRows(t *testing.T) {
	table, count, _ := numbered(t)
	scan := scanOf(t, table, 2)
	scan.Report = &warehouse.Report{}
	require.NoError(t, table.Scan(t.Context(), scan))
	require.EqualValues(t, count, scan.Report.Rows)
}

func TestAFailedScanLeavesNothingRunning(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	table, _, _ := numbered(t)
	failure := errors.New("failure")
	scan := scanOf(t, table, 0)
	scan.ChunkBytes = 4 << 10
	scan.Work = func(_ int, b *warehouse.Batch) error {
		if b.Start.Row > 10_000 {
			return failure
		}
		return nil
	}
	require.ErrorIs(t, table.Scan(t.Context(), scan), failure)

	_, err := rows(t, mustOpen(t, sourceOf(t, "(n int)", map[string]string{"a": "1\n", "b.gz": "\x1f\x8b\x08", "c": "2\n"})))
	require.ErrorContains(t, err, "b.gz")
}

func BenchmarkScanTinyFiles(b *testing.B) {
	files := map[string]string{}
	for i := range 20_000 {
		files[fmt.Sprintf("p=%d/%d", i/200, i)] = "1\x01a\n2\x01b\n"
	}
	table := mustOpen(b, sourceOf(b, "(n int, s string) partitioned by (p int)", files))
	scan := scanOf(b, table, 0, 1, 2)
	b.ReportAllocs()
	for b.Loop() {
		require.NoError(b, table.Scan(b.Context(), scan))
	}
}
