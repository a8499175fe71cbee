package main

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/fault"
)

// runTableCommand runs cat or init in this process.
func runTableCommand(t *testing.T, g globals, line string) (stdout, stderr string, err error) {
	t.Helper()
	t.Setenv("GOMEMLIMIT", "off") // keeps the command from tuning the test binary's collector
	t.Setenv("GOGC", "100")
	var out, log strings.Builder
	root := &cobra.Command{SilenceErrors: true, SilenceUsage: true}
	root.AddCommand(tableCommands(&g)...)
	root.SetOut(&out)
	root.SetErr(&log)
	root.SetArgs(strings.Fields(line))
	err = root.ExecuteContext(t.Context())
	return out.String(), log.String(), err
}

func enterOrdersTable(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, dir := range []string{"data/year=2017/week=28", "data/year=2018/week=01"} {
		require.NoError(t, os.MkdirAll(dir, 0o700))
	}
	for name, content := range map[string]string{
		"orders.sql":               `create table shop.orders (id int, city string) partitioned by (year int, week string) row format delimited fields terminated by '\t'`,
		"data/year=2017/week=28/a": "1\t北京\n2\t\\N\n",
		"data/year=2018/week=01/a": "3,Oslo\n4,Rome\n5,Lima\n",
	} {
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
}

func TestCatPrintsTheSelectedRows(t *testing.T) {
	enterOrdersTable(t)
	for _, selection := range []string{"2017/w=28", "year=2017", "--partitions year<2018", "--limit 2"} {
		stdout, stderr, err := runTableCommand(t, globals{}, "cat orders.sql --location data "+selection)
		require.NoError(t, err)
		require.Equal(t, "1\t北京\t2017\t28\n2\t\\N\t2017\t28\n", stdout)
		require.Empty(t, stderr)
	}
	stdout, _, err := runTableCommand(t, globals{format: "jsonl"}, "cat orders.sql --location data --columns WEEK,id --limit 1")
	require.NoError(t, err)
	require.JSONEq(t, `{"week":"28","id":1}`, stdout)
}

func TestCatWarnsOfTheLikelyDelimiter(t *testing.T) {
	enterOrdersTable(t)
	stdout, stderr, err := runTableCommand(t, globals{}, "cat orders.sql 2018 --location data")
	require.NoError(t, err)
	require.Equal(t, strings.Repeat("\\N\t\\N\t2018\t01\n", 3), stdout)
	require.Contains(t, stderr, `week=01/a seems to be delimited by ","`)
	require.Contains(t, stderr, "3 in id (int)")
}

func TestInitWritesAConfigurationThatWorksFromElsewhere(t *testing.T) {
	enterOrdersTable(t)
	text, _, err := runTableCommand(t, globals{}, "init orders.sql --location data --partitions year=2017")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("hivetail.yaml", []byte(text), 0o600))

	stdout, _, err := runTableCommand(t, globals{configFile: "hivetail.yaml"}, "cat orders --columns id")
	require.NoError(t, err)
	require.Equal(t, "1\n2\n", stdout)
	_, _, err = runTableCommand(t, globals{configFile: "hivetail.yaml"}, "cat order")
	require.ErrorContains(t, err, "the configuration has orders")
}

func TestAWrongTableArgumentIsExplained(t *testing.T) {
	enterOrdersTable(t)
	for line, want := range map[string]string{
		"cat":                                 "TABLE [PARTITION]",
		"cat shop.orders":                     "db.table with --metastore",
		"cat order.sql":                       "no such file",
		"cat orders.sql":                      "--location",
		"cat orders.sql --location data 2019": "it has year=2017, year=2018",
		"cat orders.sql --location data --columns x": "id, city, year, week",
		"cat orders.sql --timezone CST8":             "IANA",
	} {
		stdout, _, err := runTableCommand(t, globals{format: "table"}, line)
		require.ErrorContains(t, err, want)
		require.True(t, fault.IsUsage(err), line)
		require.Empty(t, stdout)
	}
}
