//go:build long

package chaos

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/test/rig"
)

// TestLongRun shares HIVETAIL_CHAOS_FAULTS faults among three deployments.
func TestLongRun(t *testing.T) {
	faults, err := strconv.Atoi(cmp.Or(os.Getenv("HIVETAIL_CHAOS_FAULTS"), "1002"))
	require.NoError(t, err)
	for seed, run := range []struct {
		name             string
		rewrites, shared bool
	}{{"appends", false, false}, {"rewrites that swap", true, false}, {"rewrites that delete", true, true}} {
		t.Run(run.name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, setup{seed: 100 + uint64(seed), replicas: 2, shards: 4, ownHDFS: true, shared: run.shared})
			all := slices.Concat(kills(), c.mishaps())
			if run.rewrites {
				all = append(all, c.rewrites()...)
			}
			c.suffer(faults/3, all)
			require.NoError(t, c.check(!run.rewrites))
		})
	}
}

// TestTakeover reports how long every shard takes to load again when a replica is lost for good.
func TestTakeover(t *testing.T) {
	c := newCluster(t, setup{seed: 200, replicas: 2, shards: 4})
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		for _, s := range c.services[:4] {
			time.Sleep(5 * time.Second) // for the replica that came back to be given its share
			c.settle()
			c.hive.addFile()
			s.process.Signal(signal)
			began, before := time.Now(), c.hive.next
			for range 3 * partitions {
				c.hive.addFile()
			}
			want := 0
			for _, line := range c.hive.expected().Rows {
				if n, err := strconv.Atoi(strings.Split(line, "\t")[1]); err == nil && n > before {
					want++
				}
			}
			rig.Await(t, strconv.Itoa(want), func() string { return c.db.Query(t, fmt.Sprintf("SELECT count() FROM t WHERE n > %d", before)) })
			t.Logf("%s %s: caught up after %s", s.role, signal, time.Since(began).Round(100*time.Millisecond))
			s.process.Kill()
			c.start(s)
		}
	}
	require.NoError(t, c.check(true))
}
