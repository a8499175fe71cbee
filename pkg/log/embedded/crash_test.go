package embedded

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/log/logtest"
)

// Transaction n of the workload adds record n to "queue", consumes all but the last few records of
// it, and overwrites the one key of "latest". Half of the values are large.
func valueOf(n int64) []byte { return bytes.Repeat(fmt.Append(nil, n, " "), 1+int(n%2)*60_000) }

const lag = 3

var small = Options{Retention: 300_000}

func workload(ctx context.Context, l *Log, committed func(n int64)) error {
	err := l.Ensure(ctx, log.Topic{Name: "queue", Shards: 1}, log.Topic{Name: "latest", Shards: 1, Compacted: true})
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ownErr := l.Own(ctx, "group", "queue", func(ctx context.Context, s log.Shard) error {
		defer stop()
		var bounds log.Bounds
		bounds, err = l.Bounds(ctx, "queue", 0)
		for n := bounds.End; err == nil && ctx.Err() == nil; n++ {
			err = s.Append(ctx, log.Record{Topic: "queue", Value: valueOf(n)}, log.Record{Topic: "latest", Key: []byte("k"), Value: valueOf(n)})
			if err == nil {
				err = s.Commit(ctx, log.Position{Offset: max(0, n-lag), Note: fmt.Sprint(n)})
			}
			if err == nil {
				committed(n)
			}
		}
		return err
	})
	if ownErr != nil {
		return ownErr
	}
	return err
}

// requireWhole checks that a log holds whole transactions of the workload, up to at least one.
func requireWhole(t *testing.T, l log.Log, acknowledged int64) {
	t.Helper()
	queue := logtest.Records(t, l, "queue", 0)
	last := queue[len(queue)-1].Offset
	require.GreaterOrEqual(t, last, acknowledged)
	for i, r := range queue {
		require.Equal(t, queue[0].Offset+int64(i), r.Offset)
		require.True(t, bytes.Equal(valueOf(r.Offset), r.Value), "record %d", r.Offset)
	}
	position, err := l.Position(t.Context(), "group", "queue", 0)
	require.NoError(t, err)
	require.Equal(t, log.Position{Offset: max(0, last-lag), Note: fmt.Sprint(last)}, position)
	require.LessOrEqual(t, queue[0].Offset, position.Offset)
	latest := logtest.Records(t, l, "latest", 0)
	require.True(t, bytes.Equal(valueOf(last), latest[len(latest)-1].Value))
}

const childVariable = "HIVETAIL_TEST_LOG_CHILD"

func TestMain(m *testing.M) {
	dir := os.Getenv(childVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	l, err := Open(dir, small)
	if err == nil {
		err = workload(context.Background(), l, func(n int64) { fmt.Println(n) })
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

func TestKilledProcessLeavesWholeTransactions(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for round := range 6 {
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env, child.Stderr = append(os.Environ(), childVariable+"="+dir), os.Stderr
		output, err := child.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, child.Start())
		var acknowledged int64
		lines := bufio.NewReader(output)
		for range 5 + 3*round {
			_, err := fmt.Fscanln(lines, &acknowledged)
			require.NoError(t, err)
		}
		if round == 0 {
			_, err := openAndServe(dir, small)
			require.ErrorAs(t, err, new(*LockedError))
			attached, err := Attach(dir, small)
			require.NoError(t, err)
			bounds, err := attached.Bounds(t.Context(), "queue", 0)
			require.NoError(t, err)
			require.Greater(t, bounds.End, acknowledged)
			require.NoError(t, attached.Close())
		}
		require.NoError(t, child.Process.Kill())
		require.ErrorContains(t, child.Wait(), "killed")

		l, err := Attach(dir, small)
		require.NoError(t, err)
		requireWhole(t, l, acknowledged)
		require.NoError(t, l.Close())
	}
}

func TestPowerLossLeavesWholeTransactions(t *testing.T) {
	t.Parallel()
	type crash struct {
		disk         *vfs.MemFS
		acknowledged int64
	}
	var crashes []crash
	var acknowledged atomic.Int64
	acknowledged.Store(-1)
	disk, random := vfs.NewCrashableMem(), rand.New(rand.NewPCG(1, 2))
	turn := make(chan struct{}, 1)
	cutPower := errorfs.InjectorFunc(func(op errorfs.Op) error {
		turn <- struct{}{}
		defer func() { <-turn }()
		if n := acknowledged.Load(); n >= 0 && op.Kind.ReadOrWrite() == errorfs.OpIsWrite && random.IntN(6) == 0 {
			crashes = append(crashes, crash{disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * random.IntN(2), RNG: random}), n})
		}
		return nil
	})
	l := open(t, errorfs.Wrap(disk, cutPower), "/state/log", small)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	require.NoError(t, workload(ctx, l, func(n int64) {
		if acknowledged.Store(n); n == 30 {
			stop()
		}
	}))
	acknowledged.Store(-1)
	require.NoError(t, l.Close())
	require.NotEmpty(t, crashes)
	for _, c := range crashes {
		l := open(t, c.disk, "/state/log", small)
		requireWhole(t, l, c.acknowledged)
		require.NoError(t, l.Close())
	}
}

func TestFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	for _, files := range []string{".seg", ".log"} {
		var full atomic.Bool
		disk := vfs.NewMem()
		l, err := openOn(errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if full.Load() && (op.Kind == errorfs.OpFileWrite || op.Kind == errorfs.OpFileWriteAt) && strings.HasSuffix(op.Path, files) {
				return syscall.ENOSPC
			}
			return nil
		})), "log", small)
		require.NoError(t, err)
		var acknowledged int64
		err = workload(t.Context(), l, func(n int64) { acknowledged = n; full.Store(n >= 10) })
		require.ErrorContains(t, err, "no space left on device")
		require.ErrorContains(t, err, "state_dir")
		requireWhole(t, l, acknowledged)

		full.Store(false)
		if files == ".seg" {
			require.True(t, fault.IsUnavailable(err))
			require.NoError(t, l.Put(t.Context(), log.Record{Topic: "latest", Key: []byte("k"), Value: valueOf(acknowledged)}))
			require.NoError(t, l.Close())
		} else {
			require.Error(t, l.Close())
		}
		requireWhole(t, open(t, disk, "log", small), acknowledged)
	}
}
