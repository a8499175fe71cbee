package embedded

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/log/logtest"
)

func closing(t testing.TB, l *Log, err error) *Log {
	t.Helper()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, l.Close()) })
	return l
}

func open(t testing.TB, disk vfs.FS, dir string, options Options) *Log {
	t.Helper()
	l, err := openOn(disk, dir, options)
	return closing(t, l, err)
}

func throwaway(t testing.TB, options Options) *Log {
	t.Helper()
	l, err := Throwaway(options)
	return closing(t, l, err)
}

func TestConformance(t *testing.T) {
	for name, l := range map[string]*Log{
		"on disk":       open(t, vfs.Default, t.TempDir(), Options{}),
		"with no cache": open(t, vfs.Default, t.TempDir(), Options{Cache: 1}),
		"throwaway":     throwaway(t, Options{}),
	} {
		t.Run(name, func(t *testing.T) { logtest.Run(t, l, l) })
	}
}

// attachedPeer is what a command sees, with the calls that only the holder may make left to it.
type attachedPeer struct {
	log.Log
	holder *Log
}

func (p attachedPeer) Ensure(ctx context.Context, topics ...log.Topic) error {
	return p.holder.Ensure(ctx, topics...)
}

func (p attachedPeer) Own(ctx context.Context, group, topic string, work func(context.Context, log.Shard) error) error {
	return p.holder.Own(ctx, group, topic, work)
}

func TestConformanceWhenAttached(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("too long for a socket ", 6))
	holder, err := Open(dir, Options{})
	closing(t, holder, err)
	attached, err := Attach(dir, Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, attached.Close()) })
	require.ErrorAs(t, attached.Ensure(t.Context()), new(*LockedError))
	logtest.Run(t, attachedPeer{attached, holder}, attachedPeer{attached, holder})
}
