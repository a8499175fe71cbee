//go:build long

package sample_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/sample"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestClickHouseReadsTheFilesFromHDFS(t *testing.T) {
	db, dir, table := testenv.ClickHouse(t), testenv.HDFS(t), sample.AdEvents()
	written, err := table.Write(t.Context(), dir.FS(t), dir.Path(table.Partition), sample.Rows{Count: 20000, Files: 3})
	require.NoError(t, err)
	files := fmt.Sprintf("hdfs('%s', TSV, '%s')", dir.URL(table.Partition, "*"), table.Structure())
	require.Equal(t, fmt.Sprint("20000\t", written.New), db.Query(t, "SELECT count(), uniqExact(*) FROM "+files))
}
