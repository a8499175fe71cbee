package query_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/format/text"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
	"github.com/hivetail/hivetail/pkg/query"
	"github.com/hivetail/hivetail/pkg/render"
	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type session struct {
	*testing.T
	db     *testenv.Database
	client *clickhouse.Client
}

func connect(t *testing.T) session {
	db := testenv.ClickHouse(t)
	client, err := clickhouse.Open(config.ClickHouse{URL: db.URL()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	return session{t, db, client}
}

func (s session) print(q query.Query, f render.Format) (string, error) {
	var out strings.Builder
	err := query.Print(s.Context(), s.client, q, &out, f)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// write returns each file's text. After a failure, nothing may be left.
func (s session) write(ctx context.Context, q query.Query, o query.Output) ([]string, query.Written, error) {
	parent := s.TempDir()
	o.FS, o.Dir = storage.Local(), filepath.Join(parent, "out")
	written, failure := query.Write(ctx, s.client, q, o)
	if failure != nil {
		left, err := os.ReadDir(parent)
		require.NoError(s, err)
		require.Empty(s, left)
		return nil, written, failure
	}
	require.FileExists(s, filepath.Join(o.Dir, "_SUCCESS"))
	paths, err := filepath.Glob(filepath.Join(o.Dir, "*_0"))
	require.NoError(s, err)
	require.Len(s, paths, written.Files)
	for i, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(s, err)
		paths[i] = string(content)
	}
	return paths, written, nil
}

// readBack reads a file through the printed definition of its table.
func readBack(t *testing.T, table *hive.Table, file string) string {
	table.Name = "t"
	table, err := ddl.Parse([]byte(ddl.Format(table)))
	require.NoError(t, err)
	o := format.Options{Columns: table.Columns, Properties: table.Storage.Properties, Zone: time.UTC, ChunkBytes: func() int { return 1 << 20 }}
	for i := range table.Columns {
		o.Select = append(o.Select, i)
	}
	reader, err := text.Open(format.Input{ReaderAt: strings.NewReader(file), Size: int64(len(file))}, o, table.Storage.SerDe)
	require.NoError(t, err)
	var out strings.Builder
	w := render.NewWriter(&out, render.JSONL, hive.Names(table.Columns))
	for chunk, err := reader.Next(); !errors.Is(err, io.EOF); chunk, err = reader.Next() {
		require.NoError(t, err)
		batch, err := chunk.Decode()
		require.NoError(t, err)
		require.NoError(t, w.Write(batch.Columns))
	}
	require.NoError(t, errors.Join(w.Flush(), reader.Close()))
	return strings.TrimSuffix(out.String(), "\n")
}

func TestValuesArePrintedAndReadBackAsHiveSpellsThem(t *testing.T) {
	s := connect(t)
	for expression, want := range map[string]string{
		"NULL": "null", "true": "true", "toUInt8(255)": "255", "toUInt32(4294967295)": "4294967295", "-9223372036854775808": "-9223372036854775808",
		"toInt128(-5)": `"-5"`, "[1e300, -0., nan, -nan, -inf, 5e-324]": `[1.0E300,-0.0,"NaN","NaN","-Infinity",5.0E-324]`, "toFloat32(0.1)": "0.1",
		"toDecimal32(-1.5, 2)": `"-1.50"`, "toDecimal256(1.5, 1)": `"1.5"`,
		"toDecimal128('-0." + strings.Repeat("9", 38) + "', 38)": `"-0.` + strings.Repeat("9", 38) + `"`,
		"toDate32('1900-01-01')":                                 `"1900-01-01"`, "toDateTime(1741541400, 'Asia/Shanghai')": `"2025-03-10 01:30:00"`,
		"[toDateTime64('9999-12-31 00:00:00', 6, 'UTC'), toDateTime64('2020-01-01 00:00:10.25', 6, 'UTC')]": `["9999-12-31 00:00:00","2020-01-01 00:00:10.25"]`,
		"CAST(1, 'Enum(\\'NULL\\' = 1)')": `"NULL"`, "toIPv4('1.2.3.4')": `"1.2.3.4"`, "toLowCardinality('')": `""`,
		`'北京\t''\\ \x02'`: `"北京\t'\\ \u0002"`, "'\xef\xbb\xbfa'": "\"\xef\xbb\xbfa\"", "toIntervalDay(1)": `"1"`,
		`['a'',]', NULL, 'NULL', '']`: `["a',]",null,"NULL",""]`, "emptyArrayInt8()": "[]", "[[1, 2], [], [3]]": "[[1,2],[],[3]]",
		"map('a', [(1, 'x'), (NULL, '')], 'b', [])":                             `{"a":[{"col1":1,"col2":"x"},{"col1":null,"col2":""}],"b":[]}`,
		"CAST((1, map(2, NULL)), 'Tuple(a Int8, b Map(Int8, Nullable(Int8)))')": `{"a":1,"b":{"2":null}}`,
	} {
		q, want := query.Query{SQL: "SELECT " + expression + " AS v, 1 AS w;"}, `{"v":`+want+`,"w":1}`
		printed, err := s.print(q, render.JSONL)
		require.NoError(t, err, expression)
		require.Equal(t, want, printed)
		for _, o := range []query.Output{{Files: 1}, {Files: 1, Delimiter: ",", Escape: true}, {Files: 1, Delimiter: "|"}} {
			files, written, err := s.write(t.Context(), q, o)
			require.NoError(t, err, expression)
			require.Equal(t, want, readBack(t, written.Table, files[0]))
		}
	}
}

func TestALongResultIsPrintedInOrderWhetherOrNotItsValuesNeedRespelling(t *testing.T) {
	const rows = 100_000
	s := connect(t)
	for expression, spell := range map[string]func(n int) string{
		"toString(number)":                          strconv.Itoa,
		"toDecimal64(number, 2)":                    func(n int) string { return fmt.Sprint(n, ".00") },
		"[toFloat32(number)]":                       func(n int) string { return fmt.Sprint("[", n, ".0]") },
		"nullIf(number % 3 = 0, 0)::Nullable(Bool)": func(n int) string { return map[bool]string{true: "true", false: `\N`}[n%3 == 0] },
		"if(number = 77777, 'it''s\\t', '')":        func(n int) string { return map[bool]string{true: `it's\t`}[n == 77777] },
	} {
		var want []string
		for n := range rows {
			want = append(want, fmt.Sprintf("%s\t%d", spell(n), -n))
		}
		printed, err := s.print(query.Query{SQL: fmt.Sprintf("SELECT %s, -number FROM numbers(%d)", expression, rows)}, render.TSV)
		require.NoError(t, err)
		require.True(t, printed == strings.Join(want, "\n"), "%s: %.100s", expression, printed)
	}
}

func TestAFailedWriteDoesNotWaitForTheServer(t *testing.T) {
	reader, closed := io.Pipe()
	require.NoError(t, reader.Close())
	q := query.Query{SQL: "SELECT if(number < 3, repeat('x', 1000000), '') FROM system.numbers WHERE NOT sleep(0.1) SETTINGS max_block_size = 1"}
	require.ErrorIs(t, query.Print(t.Context(), connect(t).client, q, closed, render.TSV), io.ErrClosedPipe)
}

func TestValuesThatHiveWouldMisreadAreEscapedOrRefused(t *testing.T) {
	s := connect(t)
	for _, expression := range []string{`'a\nb'`, `'\r'`, `'\x01'`, `'\\N'`, `['a\x02', '\\']`, `map('k\x03', '\\n\n')`} {
		q := query.Query{SQL: "SELECT " + expression + " AS v, 'z' AS w"}
		_, _, err := s.write(t.Context(), q, query.Output{Files: 1})
		require.ErrorContains(t, err, "add --escape")
		files, written, err := s.write(t.Context(), q, query.Output{Files: 1, Escape: true})
		require.NoError(t, err)
		want, err := s.print(q, render.JSONL)
		require.NoError(t, err)
		require.Equal(t, want, readBack(t, written.Table, files[0]))
	}
	for _, expression := range []string{"['']", "[NULL::Nullable(Int8)]", "[emptyArrayInt8()]", "[[[[[[[[1]]]]]]]]"} {
		_, _, err := s.write(t.Context(), query.Query{SQL: "SELECT " + expression}, query.Output{Files: 1, Escape: true})
		require.ErrorContains(t, err, "toJSONString()")
	}
}

func TestExpressionsGetNamesThatHiveAccepts(t *testing.T) {
	_, written, err := connect(t).write(t.Context(), query.Query{SQL: "SELECT count(), 1 AS A, 2 AS a"}, query.Output{Files: 1})
	require.NoError(t, err)
	require.Equal(t, []string{"_c0", "a", "_c2"}, hive.Names(written.Table.Columns))
	require.Equal(t, "decimal(20,0)", written.Table.Columns[0].Type.String())
}

func TestNullAndNaNSortAsInHive(t *testing.T) {
	s := connect(t)
	for order, want := range map[string]string{
		"v": `\N -Infinity 1.0 Infinity NaN`, "V DESC": `NaN Infinity 1.0 -Infinity \N`,
		"`v` nulls last": `-Infinity 1.0 Infinity NaN \N`, " v desc NULLS first , v": `\N NaN Infinity 1.0 -Infinity`,
	} {
		got, err := s.print(query.Query{SQL: "SELECT arrayJoin([1, nan, NULL, inf, -inf]) AS v -- all kinds", Ordering: query.Ordering{OrderBy: order}}, render.TSV)
		require.NoError(t, err)
		require.Equal(t, strings.Fields(want), strings.Fields(got), order)
	}
}

func TestFourOrderings(t *testing.T) {
	s := connect(t)
	const rows = 100_000 // several blocks on the server, and several batches here
	const sql = "SELECT nullIf(toString(number % 11), '3') AS k, 100000 + number * 7919 % 100000 AS v FROM numbers_mt(100000)"
	nullFirst := func(a, b string) int {
		return strings.Compare(strings.TrimPrefix(a, `\N`), strings.TrimPrefix(b, `\N`))
	}
	key := func(line string) string { return line[:len(line)-7] }
	byKey := func(a, b string) int { return nullFirst(key(a), key(b)) }
	byValueDown := func(a, b string) int { return strings.Compare(b[len(b)-6:], a[len(a)-6:]) }
	for _, c := range []struct {
		query.Query
		files    int
		order    func(a, b string) int
		together bool
	}{
		{query.Query{SQL: sql, Ordering: query.Ordering{OrderBy: "k, v"}}, 1, nullFirst, true},
		{query.Query{SQL: sql, Ordering: query.Ordering{SortBy: "v desc"}}, 3, byValueDown, false},
		{query.Query{SQL: sql, Ordering: query.Ordering{DistributeBy: "k"}}, 3, nil, true},
		{query.Query{SQL: sql, Ordering: query.Ordering{DistributeBy: "k", SortBy: "v desc"}}, 3, byValueDown, true},
		{query.Query{SQL: sql, Ordering: query.Ordering{ClusterBy: "k"}}, 3, byKey, true},
		{query.Query{SQL: sql + " ORDER BY v DESC"}, 3, byValueDown, false},
	} {
		files, written, err := s.write(t.Context(), c.Query, query.Output{Files: 3})
		require.NoError(t, err)
		require.Len(t, files, c.files)
		require.EqualValues(t, rows, written.Rows)
		seen, homes := map[string]bool{}, map[string]int{}
		for i, file := range files {
			lines := strings.Fields(file)
			require.NotEmpty(t, lines, c.Query)
			require.True(t, c.order == nil || slices.IsSortedFunc(lines, c.order), c.Query)
			for _, line := range lines {
				if home, known := homes[key(line)]; known && home != i && c.together {
					t.Fatalf("%+v: key %s is in files %d and %d", c.Ordering, key(line), home, i)
				}
				seen[line], homes[key(line)] = true, i
			}
		}
		require.Equal(t, rows, len(seen))
	}
}

func TestColumnsWithOneNameKeepTheirOwnValues(t *testing.T) {
	const sql = `SELECT id, id, first_value(v) RESPECT NULLS OVER w, first_value(v) OVER w
		FROM values('id Int8, v Nullable(Int8)', (1, NULL), (2, 3)) WINDOW w AS (ORDER BY id)`
	got, err := connect(t).print(query.Query{SQL: sql, Ordering: query.Ordering{OrderBy: "id desc"}}, render.TSV)
	require.NoError(t, err)
	require.Equal(t, "2\t2\t\\N\t3\n1\t1\t\\N\t\\N", got)
}

func TestFilesWithNoRowsExist(t *testing.T) {
	files, _, err := connect(t).write(t.Context(), query.Query{SQL: "SELECT 1 WHERE 0"}, query.Output{Files: 2})
	require.NoError(t, err)
	require.Equal(t, []string{"", ""}, files)
}

func TestStatementsWithNoResultPrintNothing(t *testing.T) {
	s := connect(t)
	for _, sql := range []string{"CREATE TABLE t (format String) ENGINE = Memory", "INSERT INTO t FORMAT Values ('\nFORMAT CSV')", "SELECT 1 WHERE 0"} {
		got, err := s.print(query.Query{SQL: sql}, render.TSV)
		require.NoError(t, err)
		require.Empty(t, got)
	}
	got, err := s.print(query.Query{SQL: "SELECT format FROM t WHERE format != '\nFORMAT x' ORDER BY format DESC"}, render.TSV)
	require.NoError(t, err)
	require.Equal(t, `\nFORMAT CSV`, got)
}

func TestWrongUsage(t *testing.T) {
	s := connect(t)
	const sql = "SELECT 1 AS a, 2 AS b"
	for message, q := range map[string]query.Query{
		"--order-by cannot go with":    {SQL: sql, Ordering: query.Ordering{OrderBy: "a", SortBy: "b"}},
		"--cluster-by cannot go with":  {SQL: sql, Ordering: query.Ordering{ClusterBy: "a", DistributeBy: "b"}},
		"takes no direction":           {SQL: sql, Ordering: query.Ordering{ClusterBy: "a desc"}},
		`"c"; its columns are a, b`:    {SQL: sql, Ordering: query.Ordering{DistributeBy: "c"}},
		"is not a list of columns":     {SQL: sql, Ordering: query.Ordering{SortBy: "a; DROP TABLE t"}},
		"the SQL is empty":             {SQL: " ;"},
		"the SQL has a FORMAT clause":  {SQL: "select number from numbers(5) format TSV"},
		"but has no result to write; ": {SQL: "DROP TABLE IF EXISTS t"},
	} {
		_, _, err := s.write(t.Context(), q, query.Output{Files: 1})
		require.ErrorContains(t, err, message)
		require.True(t, fault.IsUsage(err), err)
	}
	for _, o := range []query.Output{{}, {Files: 1, Delimiter: "N"}} {
		_, _, err := s.write(t.Context(), query.Query{SQL: sql}, o)
		require.True(t, fault.IsUsage(err), err)
	}
}

func TestALateFailureIsAnErrorAndLeavesNothing(t *testing.T) {
	s := connect(t)
	for _, selected := range []string{"number, number", "toString(number)"} {
		q := query.Query{SQL: "SELECT " + selected + " FROM numbers(400000) WHERE NOT throwIf(number = 399999, 'too late')"}
		_, _, err := s.write(t.Context(), q, query.Output{Files: 1})
		require.ErrorContains(t, err, "too late")
	}
}

func TestAnInterruptLeavesNothingHereOrOnTheServer(t *testing.T) {
	s := connect(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	failure := make(chan error)
	go func() {
		_, _, err := s.write(ctx, query.Query{SQL: "SELECT sum(sleep(0.01)) AS endless FROM system.numbers SETTINGS max_block_size = 1"}, query.Output{Files: 1})
		failure <- err
	}()
	running := func() bool {
		return s.db.Query(t, "SELECT count() FROM system.processes WHERE query_id LIKE 'hivetail-query-%'") != "0"
	}
	require.Eventually(t, running, time.Minute, 10*time.Millisecond)
	cancel()
	require.ErrorIs(t, <-failure, context.Canceled)
	require.Eventually(t, func() bool { return !running() }, time.Minute, 10*time.Millisecond)
}
