package embedded

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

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
