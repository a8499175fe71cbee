package linejob

import (
	"context"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
	"github.com/hivetail/hivetail/pkg/storage"
)

// numberJob numbers files into root/out. definition follows the table's name in its DDL.
func numberJob(t *testing.T, definition string, root Place, files ...storage.Entry) Number {
	table, err := ddl.Parse([]byte("CREATE TABLE db.t " + definition))
	require.NoError(t, err)
	partition := Partition{Partition: hive.Partition{Storage: table.Storage}, FS: root.FS, Files: files}
	return Number{Table: table, Partitions: []Partition{partition}, Output: root.below("out"), Start: 1, Memory: 1 << 30}
}

func TestNumberCountsAcrossFilesAndKeepsEachLinesBytes(t *testing.T) {
	eachFS(t, func(t *testing.T, root Place) {
		job := numberJob(t, `(id int, s string) ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t' NULL DEFINED AS ''
			TBLPROPERTIES ('skip.header.line.count'='1', 'numRows'='9')`, root,
			root.put(t, "in/a", "head\n007\t\xff \textra\r\n\n"), root.put(t, "in/a.gz", "head\n\tlast"), root.put(t, "in/b", "head\n"))
		got, err := job.Run(t.Context())
		require.NoError(t, err)
		require.Equal(t, map[string]string{"_SUCCESS": "", "a": "1\t007\t\xff \textra\n2\t\n", "a_1": "3\t\tlast\n"}, job.Output.contents(t))
		require.Equal(t, Numbered{Table: got.Table, Files: 2, Rows: 3, HighestID: 3}, got)

		printed, err := ddl.Parse([]byte(ddl.Format(got.Table)))
		require.NoError(t, err)
		require.Equal(t, []string{"id_1", "id", "s"}, hive.Names(printed.Columns))
		require.Equal(t, map[string]string{"field.delim": "\t", "serialization.format": "\t", "serialization.null.format": ""}, printed.Storage.Properties)
		require.Equal(t, job.Output.String(), strings.TrimPrefix(printed.Storage.Location, "file://"))
	})
}

func TestIDsAreRightAtEveryWidth(t *testing.T) {
	const rows = 12_000
	for _, start := range []int64{0, 1, 999_995_003, math.MaxInt64 - rows + 1} {
		var in, want strings.Builder
		for i := range int64(rows) {
			line := strings.Repeat("x", int(i*7%150))
			in.WriteString(line + "\n")
			fmt.Fprintf(&want, "%d\x01%s\n", start+i, line)
		}
		root := localPlace(t)
		job := numberJob(t, "(s string)", root, root.put(t, "in", in.String()))
		job.Start = start
		got, err := job.Run(t.Context())
		require.NoError(t, err)
		require.Equal(t, start+rows-1, got.HighestID)
		require.True(t, want.String() == job.Output.contents(t)["in"])
	}
}

func TestPartitionsKeepTheirDirectoriesUnlessFlat(t *testing.T) {
	root := localPlace(t)
	job := numberJob(t, "(s string) PARTITIONED BY (dt string) ROW FORMAT SERDE '"+hive.OpenCSVSerDe+"'", root, root.put(t, "in/dt=1/f", "\"a,b\"\n\n"))
	job.Partitions[0].Name = "dt=1"
	job.Partitions = append(job.Partitions, job.Partitions[0])
	job.Partitions[1].Name = "dt=2"
	got, err := job.Run(t.Context())
	require.NoError(t, err)
	require.Len(t, got.Table.PartitionKeys, 1)
	require.Equal(t, map[string]string{"_SUCCESS": "", "dt=1/f": "1,\"a,b\"\n2\n", "dt=2/f": "3,\"a,b\"\n4\n"}, job.Output.contents(t))

	job.Partitions, job.Flat, job.Output = job.Partitions[:1], true, root.below("flat")
	got, err = job.Run(t.Context())
	require.NoError(t, err)
	require.Empty(t, got.Table.PartitionKeys)
	require.Contains(t, job.Output.contents(t), "f")
}

func TestNumberRefusesWhatItCannotDoRight(t *testing.T) {
	root := localPlace(t)
	file := root.put(t, "in", "a\nb\n")
	for _, c := range []struct {
		definition, want string
		change           func(*Number)
	}{
		{"STORED AS ORC", "copies delimited text", nil},
		{"ROW FORMAT DELIMITED FIELDS TERMINATED BY '49'", "cannot be set apart", nil},
		{"ROW FORMAT DELIMITED NULL DEFINED AS '2'", "text for NULL", nil},
		{"", "largest bigint", func(n *Number) { n.Start = math.MaxInt64 }},
		{"", "give 0 or more", func(n *Number) { n.Start = -1 }},
		{"", "already has a column", func(n *Number) { n.Column = "S" }},
		{"", "differ in format", func(n *Number) { n.Partitions = append(n.Partitions, Partition{}) }},
	} {
		job := numberJob(t, "(s string) "+c.definition, root, file)
		if c.change != nil {
			c.change(&job)
		}
		_, err := job.Run(t.Context())
		require.ErrorContains(t, err, c.want)
		require.True(t, fault.IsUsage(err))
		root.requireOnly(t, "in")
	}
}

// lossy is a disk that drops the last byte of every write.
type lossy struct{ storage.FS }

type lossyWriter struct{ io.WriteCloser }

func (l lossy) Create(ctx context.Context, path string) (io.WriteCloser, error) {
	w, err := l.FS.Create(ctx, path)
	return lossyWriter{w}, err
}

func (w lossyWriter) Write(p []byte) (int, error) {
	_, err := w.WriteCloser.Write(p[:len(p)-1])
	return len(p), err
}

func TestOutputThatFailsItsCheckIsNotKept(t *testing.T) {
	root := localPlace(t)
	job := numberJob(t, "(s string)", root, root.put(t, "in", "a\nb\n"))
	job.Output.FS = lossy{root.FS}
	_, err := job.Run(t.Context())
	require.ErrorContains(t, err, "the check failed")
	root.requireOnly(t, "in")
}
