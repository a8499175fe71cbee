package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/testenv"
)

// runTallyLine runs any command in this process.
func runTallyLine(t *testing.T, line string) (string, error) {
	t.Helper()
	t.Setenv("GOMEMLIMIT", "off") // keeps the command from tuning the test binary's collector
	t.Setenv("GOGC", "100")
	var out, log strings.Builder
	root := rootCommand(new(globals))
	root.SetOut(&out)
	root.SetErr(&log)
	root.SetArgs(strings.Fields(line))
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func enterViewsTable(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"views.sql": `create table views (name string, value int, at timestamp, tags array<string>) partitioned by (dt string)
			row format delimited fields terminated by ',' collection items terminated by '|'`,
		"data/dt=1/a": "ann,7,2025-01-01 00:00:00.25,x|y\n李,3,\\N,x\nann,\\N,\\N,x|y\nann,7,2025-01-01 00:00:00.25,x|y\n",
		"data/dt=1/b": "ann,2,\\N,\\N\n\\N,7,\\N,\\N\n,3,\\N,x\n",
		"data/dt=2/a": "bob,\\N,\\N,y\n\\N,3,\\N,y\nann,3,\\N,y\n",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
}

// viewsAnswers has TABLE in place of the table.
func viewsAnswers() map[string]string {
	return map[string]string{
		"dups TABLE --columns NAME,value,name":                  "name\t\\N\t2\nname\tann\t5\nvalue\t\\N\t2\nvalue\t3\t4\nvalue\t7\t3\n",
		"dups TABLE 2 --columns name --min-count 1":             "name\t\\N\t1\nname\tann\t1\nname\tbob\t1\n",
		"dups TABLE --columns value,dt --top 1":                 "value\t3\t4\ndt\t1\t7\n",
		"dups TABLE --partitions dt<2 --columns at":             "at\t\\N\t5\nat\t2025-01-01 00:00:00.25\t2\n",
		"dups TABLE --columns tags --min-count 3":               "tags\t[\"x\",\"y\"]\t3\ntags\t[\"y\"]\t3\n",
		"dups TABLE --columns name+value --format jsonl":        `{"column":"name+value","value":{"name":"ann","value":7},"count":2}` + "\n",
		"collect TABLE --by name --column value":                "\\N\t[7,3]\n\t[3]\nann\t[7,2,3]\nbob\t[]\n李\t[3]\n",
		"collect TABLE dt=1 --by name --column value --as list": "\\N\t[7]\n\t[3]\nann\t[7,7,2]\n李\t[3]\n",
		"collect TABLE 2 --by name --column value --as first --format jsonl": `{"name":null,"value":3}` + "\n" +
			`{"name":"ann","value":3}` + "\n" + `{"name":"bob","value":null}` + "\n",
		"collect TABLE 2 --by dt,value --column name --as first --format jsonl": `{"dt":"2","value":null,"value_":"bob"}` + "\n" +
			`{"dt":"2","value":3,"value_":"ann"}` + "\n",
	}
}

func requireViewsAnswers(t *testing.T, table string) {
	t.Helper()
	for line, want := range viewsAnswers() {
		got, err := runTallyLine(t, strings.Replace(line, "TABLE", table, 1))
		require.NoError(t, err, line)
		require.Equal(t, want, got, line)
	}
}

func requireTallyRefusals(t *testing.T, refusals map[string]string) {
	t.Helper()
	for line, says := range refusals {
		printed, err := runTallyLine(t, line)
		require.ErrorContains(t, err, says, line)
		require.True(t, fault.IsUsage(err), line)
		require.Empty(t, printed, line)
	}
}

func TestDupsAndCollectReadTheFiles(t *testing.T) {
	enterViewsTable(t)
	const table = "views.sql --location data"
	requireViewsAnswers(t, table)
	requireTallyRefusals(t, map[string]string{
		"dups " + table:                                        "name the columns",
		"dups " + table + " --columns name,nme":                "name, value, at, tags, dt",
		"dups " + table + " --columns name+name":               "twice",
		"dups " + table + " 3 --columns name":                  "dt=1, dt=2",
		"dups " + table + " --columns name --top 0":            "give 1 to",
		"dups " + table + " --columns name --min-count 0":      "1 or more",
		"collect " + table + " --by name":                      "the column to gather",
		"collect " + table + " --by name --column at --as bag": "set, list or first",
	})
}

func TestLiveAnswersAreThoseOfTheFiles(t *testing.T) {
	server := testenv.ClickHouse(t)
	enterViewsTable(t)
	require.NoError(t, os.WriteFile("hivetail.yaml", fmt.Appendf(nil, `
clickhouse: {url: %q}
pipelines:
  views:
    source: {ddl: views.sql, location: data, settle: 10ms}
    shards: 3
    dedup: {}
    count: [name, value, dt, at, tags, name+value]
    collect: [{by: [name], column: value}, {by: [dt, value], column: name}]
    sink: {table: %s.views}
`, server.URL(), server.Name), 0o600))
	_, err := runTallyLine(t, "run --once -c hivetail.yaml")
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll("data"))

	const table = "-c hivetail.yaml views"
	requireViewsAnswers(t, table)
	requireTallyRefusals(t, map[string]string{
		"dups " + table + " --columns name,at+name":    "name+value, value by name",
		"dups " + table + " 3 --columns name":          "dt=1, dt=2",
		"dups " + table + " --columns at --location x": "name the table by its DDL file",
	})
}
