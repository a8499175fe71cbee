//go:build long

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/sample"
	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestRepeatedValuesOfADayOfOrdersAreClickHouses(t *testing.T) {
	server, orders, dir := testenv.ClickHouse(t), sample.Orders(), t.TempDir()
	partition, ddl := filepath.Join(dir, "orders", orders.Partition), filepath.Join(dir, "orders.sql")
	_, err := orders.Write(t.Context(), storage.Local(), partition, sample.Rows{Seed: 1, Count: orders.FullRows, Files: 8})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(ddl, []byte(orders.DDL(filepath.Join(dir, "orders"))), 0o600))

	for column, memory := range map[string]string{"area": "1GiB", "type": "1GiB", "order_id": "128MiB", "user_id": "1GiB", "created_at": "128MiB"} {
		got, err := runTallyLine(t, fmt.Sprintf("dups %s 2017/07/11 --columns %s --memory %s", ddl, column, memory))
		require.NoError(t, err)
		want := server.Query(t, fmt.Sprintf("SELECT '%[1]s', %[1]s, count() AS n FROM file('%[2]s/*', TSV, '%[3]s') GROUP BY %[1]s HAVING n > 1 ORDER BY %[1]s",
			column, partition, orders.Structure()))
		require.NotEmpty(t, want)
		require.True(t, want == strings.TrimSpace(got), "the counts of %s differ", column)
	}
}
