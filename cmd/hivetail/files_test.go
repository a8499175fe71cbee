package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/fault"
)

// runAnyCommand runs a command line in this process, and returns its standard output.
func runAnyCommand(t *testing.T, line string) (string, error) {
	t.Helper()
	t.Setenv("GOMEMLIMIT", "off") // keeps the command from tuning the test binary's collector
	t.Setenv("GOGC", "100")
	var out strings.Builder
	root := rootCommand(new(globals))
	root.SetOut(&out)
	root.SetArgs(strings.Fields(line))
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func TestNumberPrintsTheDDLThatReadsItsOutput(t *testing.T) {
	for selection, want := range map[string]string{
		"2017/28": "7\t1\t北京\n8\t2\t\\N\n",
		"2017":    "7\t1\t北京\t2017\t28\n8\t2\t\\N\t2017\t28\n",
	} {
		enterOrdersTable(t)
		printed, err := runAnyCommand(t, "number orders.sql --location data --output out --start 7 "+selection)
		require.NoError(t, err)
		require.Contains(t, printed, "-- Checked: files 1, rows 2, highest ID 8\n")
		require.NoError(t, os.WriteFile("new.sql", []byte(printed), 0o600))
		rows, err := runAnyCommand(t, "cat new.sql")
		require.NoError(t, err)
		require.Equal(t, want, rows)
	}
}

func TestCleanReportsItsCountsAndRefusesAUsedOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("in", []byte("a  b\n a b\nc\n"), 0o600))
	printed, err := runAnyCommand(t, "clean in out --fields 2")
	require.NoError(t, err)
	require.Equal(t, "lines: 3 read, 1 written, 1 duplicate, 1 dropped\n", printed)
	require.FileExists(t, "out/_SUCCESS")

	for line, want := range map[string]string{
		"clean in out":            "is not empty",
		"clean in":                "usage:",
		"clean in new --fields 0": "give 1 or more",
		"number orders.sql":       "needs --output",
	} {
		_, err := runAnyCommand(t, line)
		require.ErrorContains(t, err, want)
		require.True(t, fault.IsUsage(err))
	}
}
