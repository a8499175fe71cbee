package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"
)

func outputOf(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	root := rootCommand(new(globals))
	root.SetOut(&out)
	root.SetErr(io.Discard)
	root.SetArgs(args)
	require.NoError(t, root.ExecuteContext(t.Context()))
	return out.String()
}

func TestShellsAreToldWhatMayComeNext(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("h.yaml", []byte(`pipelines:
  ads: {source: {ddl: a.sql}, sink: {table: db.a}}
  orders: {source: {ddl: o.sql}, sink: {table: db.o}}
`), 0o600))
	words := func(list string, directive cobra.ShellCompDirective) string {
		return strings.TrimSpace(fmt.Sprintf("%s :%d", list, directive))
	}
	nothing := words("", cobra.ShellCompDirectiveNoFileComp)
	pipelines := words("ads orders", cobra.ShellCompDirectiveNoFileComp)
	ddlFiles := words("sql hql", cobra.ShellCompDirectiveFilterFileExt)
	for line, want := range map[string]string{
		"cat ":                       ddlFiles,
		"cat -c h.yaml ":             pipelines,
		"cat -c h.yaml ./":           ddlFiles,
		"cat a.sql ":                 nothing,
		"cat a.sql --format ":        words("table tsv jsonl", cobra.ShellCompDirectiveNoFileComp),
		"cat a.sql --location ":      words("", cobra.ShellCompDirectiveFilterDirs),
		"cat a.sql --limit ":         nothing,
		"load a.sql --out-of-range ": words("reject clamp", cobra.ShellCompDirectiveNoFileComp),
		"clean ":                     words("", cobra.ShellCompDirectiveDefault),
		"run -c ":                    words("yaml yml", cobra.ShellCompDirectiveFilterFileExt),
		"run -c h.yaml --pipeline ":  pipelines,
		"run ":                       nothing,
		"status -c h.yaml ":          pipelines,
		"status -c missing.yaml ":    nothing,
	} {
		got := outputOf(t, strings.Split(cobra.ShellCompNoDescRequestCmd+" "+line, " ")...)
		require.Equal(t, want, strings.Join(strings.Fields(got), " "), line)
	}
}
