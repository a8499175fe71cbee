package spill_test

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/spill"
)

// A limit on the size of files lets small tables through, and stops Pebble's growing manifest.
func TestAManifestThatCannotBeWrittenAbortsWithOneLineAndLosesNothing(t *testing.T) {
	const variable, aborted = "HIVETAIL_TEST_SPILL_DIR", 7
	if dir := os.Getenv(variable); dir != "" {
		store := spill.Open(dir, 1<<20)
		store.Abort = func(err error) {
			fmt.Println(err)
			os.Exit(aborted)
		}
		write(t, store.Space("first"), "kept", "x")
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 2048, Max: 2048}))
		for i := range 1000 {
			write(t, store.Space(fmt.Sprint(i)), "m", "x")
		}
		return
	}
	dir := t.TempDir()
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+dir)
	output, err := child.CombinedOutput()
	require.Error(t, err)
	require.Equal(t, aborted, child.ProcessState.ExitCode(), "%s", output)
	require.Regexp(t, `^cannot use the state in .*make room there.*MANIFEST.*\n$`, string(output))

	manifest, err := open(t, dir).Space("first").Manifest()
	require.NoError(t, err)
	require.Equal(t, "kept", string(manifest))
}
