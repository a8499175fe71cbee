// Package examples_test runs the commands on the example pages with the real binary.
package examples_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/testenv"
)

// patience ends a page whose command hangs.
const patience = 2 * time.Minute

func TestMain(m *testing.M) { testenv.Main(m) }

func TestPagesShowWhatTheirCommandsPrint(t *testing.T) {
	bin := t.TempDir()
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, "../cmd/hivetail").CombinedOutput()
	require.NoError(t, err, string(output))

	pages, err := filepath.Glob("*/README.md")
	require.NoError(t, err)
	require.Len(t, pages, 5)
	for _, page := range append(pages, "../docs/queries.md") {
		t.Run(filepath.Base(filepath.Dir(page)), func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Dir(page))))
			environment := append(os.Environ(),
				"PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"),
				config.ClickHouseURLVariable+"="+testenv.ClickHouse(t).URL())
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			for _, s := range stepsOf(t, page) {
				var stderr strings.Builder
				shell := exec.CommandContext(ctx, "bash", "-o", "pipefail", "-c", s.command)
				shell.Dir, shell.Env, shell.Stderr, shell.WaitDelay = dir, environment, &stderr, patience
				printed, err := shell.Output()
				require.NoError(t, err, "%s\n%s", s.command, &stderr)
				if s.output != "...\n" {
					require.Equal(t, s.output, string(printed), s.command)
				}
			}
		})
	}
}

type step struct{ command, output string }

var consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")

// stepsOf reads a page's console blocks. A command starts with "$ ", and goes on after a backslash
// or within double quotes.
func stepsOf(t *testing.T, page string) []step {
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	var steps []step
	for _, block := range consoleBlock.FindAllStringSubmatch(string(text), -1) {
		require.True(t, strings.HasPrefix(block[1], "$ "), block[1])
		for line := range strings.Lines(block[1]) {
			if command, starts := strings.CutPrefix(line, "$ "); starts {
				steps = append(steps, step{command: command})
			} else if last := &steps[len(steps)-1]; strings.HasSuffix(last.command, "\\\n") || strings.Count(last.command, `"`)%2 == 1 {
				last.command += line
			} else {
				last.output += line
			}
		}
	}
	require.NotEmpty(t, steps)
	return steps
}
