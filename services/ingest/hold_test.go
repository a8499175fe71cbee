package ingest

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func (b *bench) held() bool { return b.stored().Hold != nil }

func TestAHoldEndsWhenItsPartitionIsLeftOut(t *testing.T) {
	b := newBench(t, "")
	b.put("dt=1/a.gz", "no gzip stream")
	b.until(b.held)
	b.Pipeline.Source.Partitions = []string{"dt=2"}
	b.restart()
	b.step()
	require.Nil(t, b.stored().Hold)
	require.Zero(t, b.stored().Backlog)
}

func TestAHoldEndsWhenItsPartitionIsDroppedAgain(t *testing.T) {
	b := newBench(t, "dedup: {scope: table}")
	b.load()
	b.remove("dt=1")
	b.until(func() bool { return b.stored().Dropped })
	b.put("dt=1/new", "2\n")
	b.until(b.held)
	b.remove("dt=1")
	b.until(func() bool { return !b.held() })
}

func TestAOneShotRunEndsTheHoldOfADroppedPartition(t *testing.T) {
	b := newBench(t, "")
	b.put("dt=1/a.gz", "no gzip stream")
	b.put("dt=2/a", "1\n")
	b.until(b.held)
	b.remove("dt=1")
	b.options.Once, b.Pipeline.Source.Settle = true, time.Hour
	b.restart()
	require.NoError(t, b.run(t.Context()))
	require.False(t, b.held())
}

func TestAHoldEndsSoonAfterALookThatCameToNothing(t *testing.T) {
	b := newBench(t, "")
	b.put("dt=1/a.gz", "no gzip stream")
	b.until(b.held)
	p := b.byName["dt=1"]
	p.heldUntil = time.Now().Add(lastHoldPoll)
	b.remove("dt=1/a.gz")
	b.put("dt=1/b", "1\n")
	b.notice()
	require.NoError(t, b.look(t.Context()))
	require.NoError(t, b.fail(t.Context(), p, os.ErrNotExist))
	b.until(func() bool { return !b.held() })
}

func TestTheBacklogOfAFileThatGoesUnreadIsCleared(t *testing.T) {
	b := newBench(t, "")
	b.load()
	b.put("dt=1/a", "2\n")
	b.put("dt=1/b", "3\n")
	b.notice()
	require.NoError(t, b.look(t.Context()))
	b.remove("dt=1/b")
	b.until(func() bool { return b.stored().Read == 2 && b.stored().Backlog == 0 })
}

func TestTwoLinksToOneFileHoldTheirPartition(t *testing.T) {
	b := newBench(t, "")
	b.put("dt=1/a", "1\n")
	require.NoError(t, os.Link(b.path("dt=1/a"), b.path("dt=1/b")))
	b.until(b.held)
	require.Contains(t, b.stored().Hold.Reason, "links to one file")
	b.remove("dt=1/b")
	b.until(func() bool { return b.stored().Sealed })
	require.EqualValues(t, 1, b.stored().Read)
}

func TestFilesOpenedAheadAreClosedWithTheirRound(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	b := newBench(t, "")
	b.put("dt=1/a.gz", "no gzip stream")
	for i := range 20 {
		b.put(fmt.Sprint("dt=1/b", i), "1\n")
	}
	b.until(b.held)
	descriptors, err := filepath.Glob("/proc/self/fd/*")
	require.NoError(t, err)
	for _, descriptor := range descriptors {
		if file, err := os.Readlink(descriptor); err == nil {
			require.False(t, strings.HasPrefix(file, b.path("dt=1")), file)
		}
	}
}

func TestTheOldestPassIsNotStarvedBySmallOnes(t *testing.T) {
	now := time.Now()
	large, small, newer := newPartition("a"), newPartition("c"), newPartition("b")
	large.Backlog, large.seen, large.served = commitBytes, now.Add(-time.Hour), now
	small.seen, newer.seen = now.Add(-time.Second), now
	passing := []*partition{large, newer, small}
	queue(passing, now)
	require.Equal(t, []*partition{small, newer, large}, passing)
	queue(passing, now.Add(2*longestWait))
	require.Equal(t, []*partition{large, small, newer}, passing)
}
