//go:build corpus

package e2e

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/format/columnar/columnartest"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

const (
	nanoseconds = "=Nullable(DateTime64(9, 'UTC'))"
	anyDay      = "=Nullable(DateTime64(0, 'UTC'))"
)

// widerTypes are the --types of the tables with a value that the default column cannot hold.
var widerTypes = map[string][]string{
	"orc_all_types":                     {"day" + anyDay},
	"parquet_all_types":                 {"day" + anyDay},
	"parquet_int96":                     {"ts" + nanoseconds},
	"text_date":                         {"d" + anyDay},
	"text_timestamp":                    {"ts=Nullable(String)"}, // no time type holds nanoseconds in the year 9999
	"TestOrcFile.testTimestamp":         {"value" + nanoseconds},
	"TestOrcFile.testUnionAndTimestamp": {"time" + nanoseconds},
}

func TestHiveCases(t *testing.T) {
	for _, definition := range columnartest.Corpus(t, "hive/*/table.sql") {
		dir := filepath.Dir(definition)
		name := filepath.Base(dir)
		if name == "hive2_binary" || name == "hive2_date_timestamp" {
			continue // current Hive answers otherwise
		}
		t.Run(name, func(t *testing.T) {
			site := rig.New(t)
			site.Write("table.sql", string(columnartest.Load(t, definition)))
			require.NoError(t, os.CopyFS(site.Path("data"), os.DirFS(filepath.Join(dir, "data"))))
			checkTable(t, site, name, filepath.Join(dir, "expected.jsonl"))
		})
	}
}

func TestPublicParquetFiles(t *testing.T) {
	for _, file := range columnartest.Corpus(t, "public/parquet/*.parquet") {
		stem := strings.TrimSuffix(file, ".parquet")
		t.Run(filepath.Base(stem), func(t *testing.T) {
			checkFile(t, file, strings.TrimSpace(string(columnartest.Load(t, stem+".schema"))), stem+".jsonl.gz")
		})
	}
}

func TestPublicORCFiles(t *testing.T) {
	const (
		pair = "int1:int,string1:string"
		all  = "boolean1:boolean,byte1:tinyint,short1:smallint,int1:int,long1:bigint,float1:float,double1:double,bytes1:binary,string1:string," +
			"middle:struct<list:array<struct<" + pair + ">>>,list:array<struct<" + pair + ">>,map:map<string,struct<" + pair + ">>"
	)
	columns := map[string]string{
		"TestOrcFile.columnProjection":              pair,
		"TestOrcFile.emptyFile":                     all,
		"TestOrcFile.metaData":                      all,
		"TestOrcFile.test1":                         all,
		"TestOrcFile.testDate1900":                  "time:timestamp,date:date",
		"TestOrcFile.testDate2038":                  "time:timestamp,date:date",
		"TestOrcFile.testMemoryManagementV12":       pair,
		"TestOrcFile.testSnappy":                    pair,
		"TestOrcFile.testStringAndBinaryStatistics": "bytes1:binary,string1:string",
		"TestOrcFile.testStripeLevelStats":          pair,
		"TestOrcFile.testTimestamp":                 "value:timestamp",
		"TestOrcFile.testUnionAndTimestamp":         "time:timestamp,union:uniontype<int,string>,decimal:decimal(38,18)",
		"TestOrcFile.testWithoutIndex":              pair,
		"TestStringDictionary.testRowIndex":         "str:string",
		"TestVectorOrcFile.testLz4":                 "x:bigint,y:int,z:bigint",
		"TestVectorOrcFile.testLzo":                 "x:bigint,y:int,z:bigint",
		"decimal":                                   "_col0:decimal(10,5)",
		"nulls-at-end-snappy":                       "_col0:tinyint,_col1:smallint,_col2:int,_col3:bigint,_col4:float,_col5:double,_col6:boolean",
		"orc_split_elim":                            "userid:bigint,string1:string,subtype:double,decimal1:decimal(38,18),ts:timestamp",
		"orc_split_elim_new":                        "userid:bigint,string1:string,subtype:double,decimal1:decimal(16,6),ts:timestamp",
	}
	for _, file := range columnartest.Corpus(t, "public/orc/*.orc") {
		stem := strings.TrimSuffix(file, ".orc")
		t.Run(filepath.Base(stem), func(t *testing.T) {
			checkFile(t, file, "struct<"+columns[filepath.Base(stem)]+">", stem+".jsn.gz")
		})
	}
}

// checkFile makes a table of one file, whose rows have the given struct type.
func checkFile(t *testing.T, file, rowType, expected string) {
	row, err := ddl.ParseType(rowType)
	require.NoError(t, err)
	var columns []string
	for _, c := range row.Fields {
		columns = append(columns, fmt.Sprintf("`%s` %s", c.Name, c.Type))
	}
	site, suffix := rig.New(t), filepath.Ext(file)
	site.Write("table.sql", fmt.Sprintf("CREATE TABLE t (%s) STORED AS %s", strings.Join(columns, ", "), suffix[1:]))
	site.Write("data/000000_0", string(columnartest.Load(t, file)))
	checkTable(t, site, strings.TrimSuffix(filepath.Base(file), suffix), expected)
}

// checkTable compares with the expected rows what cat prints, and what ClickHouse holds after a load.
func checkTable(t *testing.T, site *rig.Site, name, expected string) {
	table, err := ddl.Parse(columnartest.Load(t, site.Path("table.sql")))
	require.NoError(t, err)
	if table.Storage.SerDe == hive.OpenCSVSerDe {
		for i := range table.Columns {
			table.Columns[i].Type = hive.Type{Kind: hive.String}
		}
	}
	row := hive.Type{Kind: hive.Struct, Fields: table.AllColumns()}
	want := columnartest.Load(t, expected)
	printed := site.OK("cat", "table.sql", "--location", "data", "--format", "jsonl")
	s := speller{t: t, rounded: strings.HasSuffix(expected, ".jsn.gz")}
	sameRows(t, "cat", s.rows(row, want), s.rows(row, []byte(printed)))

	// Hive reads an upload, but a load waits for it to end. Nor is a new file's last line whole.
	past := time.Now().Add(-time.Hour)
	require.NoError(t, filepath.WalkDir(site.Path("data"), func(path string, _ fs.DirEntry, err error) error {
		err = errors.Join(err, os.Chtimes(path, past, past))
		if uploaded, found := strings.CutSuffix(path, "._COPYING_"); found {
			err = errors.Join(err, os.Rename(path, uploaded))
		}
		return err
	}))
	db := testenv.ClickHouse(t)
	args := []string{"load", "table.sql", "--location", "data", "--clickhouse", db.URL(), "--into", "t"}
	for _, wider := range widerTypes[name] {
		args = append(args, "--types", wider)
	}
	site.OK(args...)
	var values []string
	for _, c := range row.Fields {
		values = append(values, clickhouse.String(c.Name), "toJSONString("+readBack(c.Type, clickhouse.Ident(c.Name))+")")
	}
	stored := db.Query(t, "SELECT concat('{', arrayStringConcat(mapValues(mapApply((k, v) -> (k, concat(toJSONString(k), ':', ifNull(v, 'null'))), map("+
		strings.Join(values, ", ")+"))), ','), '}') FROM t SETTINGS output_format_json_quote_denormals = 1 FORMAT TSVRaw")
	s.loaded = true
	sameRows(t, "ClickHouse", s.rows(row, want), s.rows(row, []byte(stored)))
}

// readBack is the SQL that gives a stored value in a form that JSON can hold.
func readBack(t hive.Type, value string) string {
	switch t.Kind {
	case hive.Binary:
		return "lower(hex(" + value + "))"
	case hive.Array:
		return "arrayMap(x -> " + readBack(*t.Elem, "x") + ", " + value + ")"
	}
	return value
}

func sameRows(t *testing.T, where string, want, got []string) {
	require.Equal(t, len(want), len(got), "rows in %s", where)
	for i := range want {
		require.Equal(t, want[i], got[i], "in %s", where)
	}
}

// speller gives one spelling to each value, whether Hive, the ORC project or ClickHouse printed it.
type speller struct {
	t       *testing.T
	rounded bool // the ORC project prints 7 digits of a float, and 14 of a double
	loaded  bool // ClickHouse has no NULL for a nested value
}

func (s speller) rows(row hive.Type, lines []byte) (rows []string) {
	decoder := json.NewDecoder(bytes.NewReader(lines))
	decoder.UseNumber()
	for decoder.More() {
		var value any
		require.NoError(s.t, decoder.Decode(&value))
		if _, ok := value.(map[string]any); !ok { // an ORC file whose root is not a struct
			value = map[string]any{row.Fields[0].Name: value}
		}
		rows = append(rows, s.value(row, value))
	}
	slices.Sort(rows)
	return rows
}

func (s speller) value(t hive.Type, v any) string {
	object, _ := v.(map[string]any)
	list, isList := v.([]any)
	if v == nil && (!s.loaded || t.Elem == nil && t.Fields == nil) {
		return "NULL"
	}
	var parts []string
	switch t.Kind {
	case hive.Array:
		for _, element := range list {
			parts = append(parts, s.value(*t.Elem, element))
		}
	case hive.Map:
		for key, value := range object {
			parts = append(parts, s.value(*t.Key, key)+":"+s.value(*t.Elem, value))
		}
		for _, entry := range list {
			pair := entry.(map[string]any)
			parts = append(parts, s.value(*t.Key, pair["key"])+":"+s.value(*t.Elem, pair["value"]))
		}
		slices.Sort(parts)
	case hive.Struct:
		keys := slices.Collect(maps.Keys(object))
		for _, f := range t.Fields {
			var value any
			if v != nil {
				i := slices.IndexFunc(keys, func(key string) bool { return strings.EqualFold(key, f.Name) })
				require.NotEqual(s.t, -1, i, f.Name)
				value = object[keys[i]]
			}
			parts = append(parts, f.Name+"="+s.value(f.Type, value))
		}
	case hive.Union:
		for i, f := range t.Fields {
			if fmt.Sprint(object["tag"]) == strconv.Itoa(i) {
				value, found := object["value"]
				if !found && s.loaded {
					value = object[f.Name]
				}
				parts = append(parts, f.Name+"="+s.value(f.Type, value))
			}
		}
	case hive.Binary:
		if !isList {
			return fmt.Sprint(v)
		}
		raw := make([]byte, len(list))
		for i, b := range list {
			n, err := b.(json.Number).Int64()
			require.NoError(s.t, err)
			raw[i] = byte(n)
		}
		return hex.EncodeToString(raw)
	default:
		return s.scalar(t, fmt.Sprint(v))
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

func (s speller) scalar(t hive.Type, text string) string {
	switch t.Kind {
	case hive.Float, hive.Double:
		bits := map[hive.Kind]int{hive.Float: 32, hive.Double: 64}[t.Kind]
		number, err := strconv.ParseFloat(strings.Replace(text, "-nan", "nan", 1), bits)
		require.NoError(s.t, err)
		if s.rounded {
			return strconv.FormatFloat(number, 'g', 7*bits/32, bits)
		}
		return strconv.FormatFloat(number, 'g', -1, bits)
	case hive.Decimal:
		number, ok := new(big.Rat).SetString(text)
		require.True(s.t, ok, text)
		return number.String()
	case hive.Date:
		return strings.TrimSuffix(text, " 00:00:00")
	case hive.Timestamp:
		if strings.Contains(text, ".") {
			text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
		}
	}
	return strconv.Quote(text)
}
