//go:build long && linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

const diskFull = "no space left on device"

// smallDisk mounts a file system of the test's own.
func smallDisk(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=160m"); err != nil {
		testenv.Skip(t, "mounting a tmpfs needs root: "+err.Error())
	}
	t.Cleanup(func() { require.NoError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir
}

// fill takes all the room on a disk, until free is called.
func fill(t *testing.T, disk string) (free func()) {
	t.Helper()
	ballast, err := os.Create(filepath.Join(disk, "ballast"))
	require.NoError(t, err)
	for block := make([]byte, 1<<20); err == nil; {
		_, err = ballast.Write(block)
	}
	require.ErrorIs(t, err, syscall.ENOSPC)
	require.NoError(t, ballast.Close())
	return func() { require.NoError(t, os.Remove(ballast.Name())) }
}

func (w *world) putNumbers(name string, from, to int) {
	var lines []string
	for n := from; n < to; n++ {
		lines = append(lines, fmt.Sprintf("%d,w%d", n, n%2))
	}
	w.put(name, lines...)
}

func hasExited(t *testing.T, p *rig.Process) bool {
	t.Helper()
	select {
	case <-p.Done():
	default:
		return false
	}
	result := p.Wait()
	require.NotContains(t, result.Stderr, "goroutine ")
	require.NotZero(t, result.Status, "%s", result)
	lines := strings.Split(strings.TrimSpace(result.Stderr), "\n")
	require.Contains(t, lines[len(lines)-1], diskFull)
	return true
}

func TestAFullDiskLosesNothing(t *testing.T) {
	eachLog(t, "dedup: {}, id: {column: id}, count: [word], shards: 1", func(t *testing.T, w *world) {
		disk := smallDisk(t)
		start := func() *rig.Process { return w.start("run", "--state-dir", disk, "--memory", "16MiB") }
		service := start()
		// A supervisor starts the process again whenever it has exited.
		awaitCount := func(want string) {
			rig.Await(t, want, func() string {
				if hasExited(t, service) {
					service = start()
				}
				if w.query("EXISTS t") == "0" {
					return ""
				}
				return w.query("SELECT count() FROM t")
			})
		}
		w.putNumbers("dt=1/a", 0, 400_000)
		awaitCount("400000")
		spilled, err := filepath.Glob(filepath.Join(disk, "*", "dedup", "*.sst"))
		require.NoError(t, err)
		require.NotEmpty(t, spilled)

		free := fill(t, disk)
		w.putNumbers("dt=1/b", 300_000, 900_000)
		complains := func() bool { return hasExited(t, service) || strings.Contains(service.Log(), diskFull) }
		rig.Await(t, true, complains)
		t.Log(service.Log())
		free()
		awaitCount("900000")

		// A process that starts on a full disk.
		service.Kill()
		free = fill(t, disk)
		w.putNumbers("dt=1/c", 850_000, 1_000_000)
		service = start()
		rig.Await(t, true, complains)
		t.Log(service.Log())
		free()
		awaitCount("1000000")

		rig.Await(t, `{"column":"word","value":"w0","count":575000}`+"\n"+`{"column":"word","value":"w1","count":575000}`+"\n", func() string {
			return w.ok("dups", "p", "--columns", "word", "--format", "jsonl", "--state-dir", disk)
		})
		service.Stop()
		require.Equal(t, "gapless\t1000000", w.ids())
		require.Equal(t, "1000000\t0\t999999", w.query("SELECT uniqExact(n), min(n), max(n) FROM t"))
	})
}
