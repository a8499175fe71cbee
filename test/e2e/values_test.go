package e2e

import (
	"bytes"
	"os"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/stretchr/testify/require"
)

// textTable is a world whose table has these columns, and one file with these lines.
func textTable(t *testing.T, columns string, lines ...string) *world {
	w := newWorld(t, "")
	w.Write("events.sql", "CREATE TABLE events ("+columns+") ROW FORMAT DELIMITED FIELDS TERMINATED BY ','")
	w.put("a", lines...)
	return w
}

// parquetGroups is a Parquet file of the column n, with a row group for each list.
func parquetGroups(t *testing.T, groups ...[]int32) string {
	root, err := schema.NewGroupNode("schema", parquet.Repetitions.Required, schema.FieldList{schema.NewInt32Node("n", parquet.Repetitions.Required, -1)}, -1)
	require.NoError(t, err)
	var content bytes.Buffer
	writer := file.NewParquetWriter(&content, root)
	for _, values := range groups {
		group, err := writer.AppendRowGroupChecked()
		require.NoError(t, err)
		column, err := group.NextColumn()
		require.NoError(t, err)
		_, err = column.(*file.Int32ColumnChunkWriter).WriteBatch(values, nil, nil)
		require.NoError(t, err)
		require.NoError(t, group.Close())
	}
	require.NoError(t, writer.Close())
	return content.String()
}

func TestEmptyGroupsFilesAndPartitionsStallNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "id: {column: id}")
	w.Write("events.sql", "CREATE TABLE events (n int, word string) PARTITIONED BY (dt string) STORED AS PARQUET")
	w.Write("warehouse/dt=0/_SUCCESS", "")
	for name, content := range map[string]string{
		"a": "", "b": parquetGroups(t, nil), "c": parquetGroups(t, nil, []int32{1}, nil, []int32{2}, nil), "d": parquetGroups(t, []int32{3}),
	} {
		w.Write("warehouse/dt=1/"+name, content)
		w.age("dt=1/" + name)
	}
	require.Equal(t, "p: 3 rows read, 3 loaded, 0 duplicates, 0 rejected", w.once(0))
	require.Equal(t, "1:1:NULL 1:2:NULL 1:3:NULL", w.rows())
	require.Equal(t, "p: 0 rows read, 0 loaded, 0 duplicates, 0 rejected", w.once(0))
	w.ok("verify", "p")
}

func TestAWallClockIsTheSameInstantFromEveryFormat(t *testing.T) {
	t.Parallel()
	const fixtures = "../../pkg/format/columnar/testdata/"
	for format, content := range map[string]string{
		"TEXTFILE": "2025-03-10\x012025-03-10 01:30:00\n",
		"ORC":      readFile(t, fixtures+"clocks.orc"),
		"PARQUET":  readFile(t, fixtures+"clocks.legacy.int96.parquet"),
	} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "")
			w.Env = []string{"TZ=UTC"}
			w.Write("events.sql", "CREATE TABLE events (day date, at timestamp) STORED AS "+format)
			w.Write("warehouse/a", content)
			w.age("a")
			w.OK(w.loadArgs("--timezone", "Asia/Shanghai", "--skip-columns", "day")...)
			require.Equal(t, "1741541400", w.query("SELECT toUnixTimestamp64Second(at) FROM t WHERE toString(at) LIKE '2025%'"))
		})
	}
}

func TestAFractionOfASecondKeepsItsMeaningAtEachScale(t *testing.T) {
	t.Parallel()
	const at = "2025-01-01 00:00:00.250"
	w := textTable(t, "a timestamp, b timestamp, c timestamp", at+","+at+","+at)
	w.query("CREATE TABLE t (a DateTime64(3), b DateTime64(6, 'Asia/Tokyo'), c DateTime64(9, 'UTC')) ENGINE MergeTree ORDER BY a")
	w.once(0)
	require.Equal(t, "[1735689600250000000]", w.query("SELECT arrayDistinct([toUnixTimestamp64Nano(a), toUnixTimestamp64Nano(b), toUnixTimestamp64Nano(c)]) FROM t"))
}

func TestADoubleLosesNoCentInADecimal(t *testing.T) {
	t.Parallel()
	w := textTable(t, "price double", "4.35", "0.29")
	w.query("CREATE TABLE t (price Decimal(9, 2)) ENGINE MergeTree ORDER BY price")
	w.once(0)
	require.Equal(t, "0.29\n4.35", w.query("SELECT price FROM t ORDER BY price"))
}

func TestANullArrayOrMapIsEmptiedAndCounted(t *testing.T) {
	t.Parallel()
	w := textTable(t, "n int, list array<int>, pairs map<string,int>", `1,\N,\N`, "2,\\N,k\x037", "3,,", "4,5,")
	require.Equal(t, "p: 4 rows read, 4 loaded, 0 duplicates, 0 rejected\n  column list: 2 NULL loaded as empty\n  column pairs: 1 NULL loaded as empty", w.once(0))
	require.Equal(t, "[]\t{}\n[]\t{'k':7}\n[]\t{}\n[5]\t{}", w.query("SELECT list, pairs FROM t ORDER BY n"))
}

func TestTheLastDayOfTimeIsKeptOrItsRejectionSaysHow(t *testing.T) {
	t.Parallel()
	w := textTable(t, "at timestamp, day date", "9999-12-31 23:59:59,2025-01-01", "9999-12-31 00:00:00,9999-12-31")
	const wider = "Nullable(DateTime64(0, 'UTC'))"
	require.Contains(t, w.once(3), "2 rows read, 1 loaded, 0 duplicates, 1 rejected")
	require.Equal(t, "9999-12-31 23:59:59.000000\t2025-01-01", w.query("SELECT at, day FROM t"))
	reason := w.ok("rejects", "p")
	require.Contains(t, reason, "types")
	require.Contains(t, reason, wider)

	w.OK(w.loadArgs("--into", w.db.Name+".u", "--types", "day="+wider)...)
	require.Equal(t, "9999-12-31 00:00:00.000000\t9999-12-31 00:00:00", w.query("SELECT min(at), max(day) FROM u"))
}

func TestAUnionPrintsAsItsTagAndValue(t *testing.T) {
	t.Parallel()
	w := textTable(t, "u uniontype<int,string>, s struct<tag:tinyint,field0:int>", "1\x02a,0\x027", "1\x02a,0\x027")
	require.JSONEq(t, `{"u":{"tag":1,"value":"a"},"s":{"tag":0,"field0":7}}`, w.ok("cat", "p", "--format", "jsonl", "--limit", "1"))
	require.Equal(t, "u\t"+`{"tag":1,"value":"a"}`+"\t2\n", w.OK("dups", "events.sql", "--location", "warehouse", "--columns", "u"))
}

func readFile(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}
