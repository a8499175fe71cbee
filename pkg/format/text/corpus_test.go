//go:build corpus

package text

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
)

// Each case of the corpus holds table.sql, the table's files under data, and in expected.jsonl
// the rows that Hive itself returned.
func TestRowsEqualThoseThatHiveReturned(t *testing.T) {
	var cases []string
	for _, pattern := range []string{"text_*", "csv_*", "hive2_collection_delim"} {
		found, err := filepath.Glob(filepath.Join(os.Getenv("HIVETAIL_TEST_CORPUS"), "hive", pattern))
		require.NoError(t, err)
		cases = append(cases, found...)
	}
	require.NotEmpty(t, cases, "set HIVETAIL_TEST_CORPUS")
	for _, dir := range cases {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			parsed, err := ddl.Parse(readFile(t, filepath.Join(dir, "table.sql")))
			require.NoError(t, err)
			for i := range parsed.Columns {
				if parsed.Storage.SerDe == hive.OpenCSVSerDe {
					parsed.Columns[i].Type = hive.Type{Kind: hive.String}
				}
			}
			var want []string
			for line := range bytes.Lines(readFile(t, filepath.Join(dir, "expected.jsonl"))) {
				var row map[string]json.RawMessage
				require.NoError(t, json.Unmarshal(line, &row))
				var values []string
				for _, c := range parsed.Columns {
					values = append(values, string(row[c.Name]))
				}
				want = append(want, canonical(t, parsed.Columns, strings.Join(values, ",")))
			}
			files, err := filepath.Glob(filepath.Join(dir, "data", "*"))
			require.NoError(t, err)
			for _, size := range []int{1, 50, 1 << 20} {
				var got []string
				for _, file := range files {
					tb := tableOf(parsed).chunked(size)
					tb.path = file
					for _, row := range tb.read(t, string(readFile(t, file))).rows {
						got = append(got, canonical(t, parsed.Columns, row))
					}
				}
				require.Equal(t, want, got)
			}
		})
	}
}

func readFile(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

// canonical respells a row, so that only its values count.
func canonical(t *testing.T, columns []hive.Column, row string) string {
	decoder := json.NewDecoder(strings.NewReader("[" + row + "]"))
	decoder.UseNumber()
	var values []any
	require.NoError(t, decoder.Decode(&values))
	for i, c := range columns {
		size := map[hive.Kind]int{hive.Float: 32, hive.Double: 64}[c.Type.Kind]
		if number, ok := values[i].(json.Number); ok && size > 0 {
			var err error
			values[i], err = strconv.ParseFloat(string(number), size)
			require.NoError(t, err)
		}
	}
	return fmt.Sprintf("%#v", values)
}
