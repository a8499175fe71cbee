//go:build corpus

package orc

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/format/columnar/columnartest"
	"github.com/hivetail/hivetail/pkg/hive"
)

func TestHiveCases(t *testing.T) { columnartest.HiveCases(t, Open, "hive/orc_*") }

func TestPublicFiles(t *testing.T) {
	for _, expected := range columnartest.Corpus(t, "public/orc/*.jsn.gz") {
		t.Run(filepath.Base(expected), func(t *testing.T) {
			data := columnartest.Load(t, strings.TrimSuffix(expected, "jsn.gz")+"orc")
			footer, err := readFooter(columnartest.Input(data))
			require.NoError(t, err)
			row := tableType(footer.root)
			if row.Kind != hive.Struct {
				row.Fields = []hive.Column{{Name: "value", Type: row}}
			}
			o := columnartest.SelectAll(row.Fields)
			columnartest.Compare(t, row.Fields, columnartest.Load(t, expected), columnartest.Rows(t, Open, data, o), 1e-6)
		})
	}
}

func tableType(stored *fileType) hive.Type {
	t := hive.Type{Kind: stored.kind, Precision: int(stored.digits), Scale: int(stored.scale)}
	if t.Kind == hive.Decimal && t.Precision == 0 {
		t.Precision, t.Scale = 38, 18
	}
	if t.Kind == hive.Char || t.Kind == hive.Varchar {
		t.Kind = hive.String
	}
	for i, child := range stored.children {
		field := hive.Column{Name: "field" + strconv.Itoa(i), Type: tableType(child)}
		if t.Kind == hive.Struct {
			field.Name = strings.ToLower(stored.names[i])
		}
		t.Fields, t.Key, t.Elem = append(t.Fields, field), t.Elem, &field.Type
	}
	return t
}
