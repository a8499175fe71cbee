//go:build corpus

package columnartest

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
)

// Corpus lists what matches pattern in the directory that HIVETAIL_TEST_CORPUS names.
func Corpus(t *testing.T, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(os.Getenv("HIVETAIL_TEST_CORPUS"), pattern))
	require.NoError(t, err)
	require.NotEmpty(t, paths, "set HIVETAIL_TEST_CORPUS")
	return paths
}

// Load reads a file, and decompresses one that ends in .gz.
func Load(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	if strings.HasSuffix(path, ".gz") {
		r, err := gzip.NewReader(bytes.NewReader(data))
		require.NoError(t, err)
		data, err = io.ReadAll(r)
		require.NoError(t, err)
	}
	return data
}

// HiveCases checks the tables whose directories match pattern against what Hive gave for them.
func HiveCases(t *testing.T, open Opener, pattern string) {
	for _, dir := range Corpus(t, pattern) {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			table, err := ddl.Parse(Load(t, filepath.Join(dir, "table.sql")))
			require.NoError(t, err)
			files, err := filepath.Glob(filepath.Join(dir, "data", "*"))
			require.NoError(t, err)
			var rows []string
			for _, file := range files {
				rows = append(rows, Rows(t, open, Load(t, file), SelectAll(table.Columns))...)
			}
			Compare(t, table.Columns, Load(t, filepath.Join(dir, "expected.jsonl")), rows, 0)
		})
	}
}

// Compare checks rows against JSON lines in Hive's spelling or the ORC project's. Floats may differ
// by the relative tolerance.
func Compare(t *testing.T, columns []hive.Column, expected []byte, rows []string, tolerance float64) {
	decoder := func(text []byte) *json.Decoder {
		d := json.NewDecoder(bytes.NewReader(text))
		d.UseNumber()
		return d
	}
	lines := decoder(expected)
	for i, row := range rows {
		var want any
		var got []any
		require.NoError(t, lines.Decode(&want))
		require.NoError(t, decoder([]byte(row)).Decode(&got))
		for j, c := range columns {
			value := want
			if object, ok := want.(map[string]any); ok {
				value = member(object, c.Name)
			}
			if !same(c.Type, value, got[j], tolerance) {
				t.Fatalf("row %d, %s: want %v, got %v", i, c.Name, value, got[j])
			}
		}
	}
	require.False(t, lines.More(), "rows are missing")
}

func member(object map[string]any, name string) any {
	for key, value := range object {
		if strings.EqualFold(key, name) {
			return value
		}
	}
	return nil
}

func text(v any) string {
	if n, ok := v.(json.Number); ok {
		return n.String()
	}
	s, _ := v.(string)
	return s
}

func same(t hive.Type, want, got any, tolerance float64) bool {
	if want == nil || got == nil {
		return want == got
	}
	switch t.Kind {
	case hive.Float, hive.Double:
		bits := map[hive.Kind]int{hive.Float: 32, hive.Double: 64}[t.Kind]
		w, wantErr := strconv.ParseFloat(text(want), bits)
		g, gotErr := strconv.ParseFloat(text(got), bits)
		return wantErr == nil && gotErr == nil && (math.Float64bits(w) == math.Float64bits(g) || math.Abs(w-g) < tolerance*math.Abs(w))
	case hive.Decimal:
		w, wantOK := new(big.Rat).SetString(text(want))
		g, gotOK := new(big.Rat).SetString(text(got))
		return wantOK && gotOK && w.Cmp(g) == 0
	case hive.Timestamp, hive.TimestampLocalTZ:
		return strings.TrimSuffix(text(want), ".0") == got
	case hive.Binary:
		if list, ok := want.([]any); ok {
			var spelt strings.Builder
			for _, b := range list {
				n, _ := strconv.Atoi(text(b))
				spelt.WriteString(strconv.FormatInt(int64(n)|0x100, 16)[1:])
			}
			want = spelt.String()
		}
	case hive.Array:
		w, g := want.([]any), got.([]any)
		equal := len(w) == len(g)
		for i := 0; equal && i < len(w); i++ {
			equal = same(*t.Elem, w[i], g[i], tolerance)
		}
		return equal
	case hive.Map:
		w, ok := want.(map[string]any)
		if !ok {
			w = map[string]any{}
			for _, entry := range want.([]any) {
				w[text(entry.(map[string]any)["key"])] = entry.(map[string]any)["value"]
			}
		}
		equal := len(w) == len(got.(map[string]any))
		for key, value := range got.(map[string]any) {
			expected, found := w[key]
			equal = equal && found && same(*t.Elem, expected, value, tolerance)
		}
		return equal
	case hive.Struct:
		equal := true
		for _, f := range t.Fields {
			equal = equal && same(f.Type, member(want.(map[string]any), f.Name), got.(map[string]any)[f.Name], tolerance)
		}
		return equal
	case hive.Union:
		w, g := want.(map[string]any), got.(map[string]any)
		tag, _ := strconv.Atoi(text(w["tag"]))
		return w["tag"] == g["tag"] && same(t.Fields[tag].Type, w["value"], g["value"], tolerance)
	}
	return want == got
}
