//go:build long

package deploy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/testenv"
)

func runIn(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	stdout, _ := succeed(t, cmd)
	return stdout
}

// requireWorks runs an installed binary in a directory that has nothing but one table.
func requireWorks(t *testing.T, binary string) {
	t.Helper()
	dir, db := t.TempDir(), testenv.ClickHouse(t)
	require.Contains(t, runIn(t, dir, nil, binary, "demo"), "Read back from ClickHouse")
	require.NoError(t, os.CopyFS(dir, os.DirFS(repository+"/examples/a-load")))
	runIn(t, dir, nil, binary, "load", "ad_events.sql", "2023-06-07", "--location", "warehouse",
		"--clickhouse", db.URL(), "--into", db.Name+".events", "--dedup", "--id", "id")
	require.Equal(t, "[1,2,3,4]", db.Query(t, "SELECT arraySort(groupArray(id)) FROM events"))
}

func TestInstalledFromAnArchive(t *testing.T) {
	dir := t.TempDir()
	runIn(t, repository, []string{"VERSION=v1.2.3"}, "deploy/release.sh", dir, runtime.GOOS+"/"+runtime.GOARCH)
	name := fmt.Sprintf("hivetail_1.2.3_%s_%s", runtime.GOOS, runtime.GOARCH)
	require.Equal(t, name+".tar.gz: OK\n", runIn(t, dir, nil, "shasum", "-c", "checksums.txt"))
	runIn(t, dir, nil, "tar", "-xzf", name+".tar.gz")
	binary := filepath.Join(dir, name, "hivetail")
	require.Contains(t, runIn(t, dir, nil, binary, "version"), "hivetail v1.2.3 ")
	requireWorks(t, binary)
}

// This installs the last commit, not the working tree.
func TestInstalledFromAClone(t *testing.T) {
	origin, err := filepath.Abs(repository)
	require.NoError(t, err)
	clone, bin := t.TempDir(), t.TempDir()
	runIn(t, clone, nil, "git", "clone", "file://"+origin, ".")
	runIn(t, clone, []string{"GOBIN=" + bin}, "go", "install", "-buildvcs=true", "./cmd/hivetail")
	require.NoError(t, os.RemoveAll(clone))
	binary := filepath.Join(bin, "hivetail")
	require.Regexp(t, `^hivetail v\d`, runIn(t, bin, nil, binary, "version"))
	requireWorks(t, binary)
}
