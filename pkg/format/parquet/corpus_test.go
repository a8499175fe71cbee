//go:build corpus

package parquet

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/format/columnar/columnartest"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
)

func TestHiveCases(t *testing.T) { columnartest.HiveCases(t, Open, "hive/parquet_*") }

func TestPublicFiles(t *testing.T) {
	for _, schema := range columnartest.Corpus(t, "public/parquet/*.schema") {
		t.Run(filepath.Base(schema), func(t *testing.T) {
			stem := strings.TrimSuffix(schema, "schema")
			row, err := ddl.ParseType(string(columnartest.Load(t, schema)))
			require.NoError(t, err)
			rows := columnartest.Rows(t, Open, columnartest.Load(t, stem+"parquet"), columnartest.SelectAll(row.Fields))
			columnartest.Compare(t, row.Fields, columnartest.Load(t, stem+"jsonl.gz"), rows, 0)
		})
	}
}
