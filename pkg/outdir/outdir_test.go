package outdir

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/storage"
)

func writeOne(ctx context.Context, d Dir) error {
	return d.WriteFile(ctx, "dt=1/part", func(w io.Writer) error {
		_, err := io.WriteString(w, "row\n")
		return err
	})
}

func names(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

func TestOutputAppearsOnlyWhenWhole(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(root, "empty"), 0o777))
	require.NoError(t, os.Symlink(t.TempDir(), filepath.Join(root, "link")))
	for _, name := range []string{"new/parent/out", "empty", "link"} {
		dir := filepath.Join(root, name)
		require.NoError(t, Write(t.Context(), storage.Local(), dir, func(d Dir) error {
			require.NoError(t, writeOne(t.Context(), d))
			require.NoDirExists(t, filepath.Join(dir, "dt=1"))
			return nil
		}))
		require.Equal(t, []string{"_SUCCESS", "dt=1"}, names(t, dir))
	}
	require.Equal(t, []string{"empty", "link", "new"}, names(t, root))
}

func TestAFailureOrInterruptLeavesNothing(t *testing.T) {
	root, failure := t.TempDir(), errors.New("failure")
	for _, want := range []error{failure, context.Canceled} {
		ctx, interrupt := context.WithCancel(t.Context())
		err := Write(ctx, storage.Local(), filepath.Join(root, "parent", "out"), func(d Dir) error {
			require.NoError(t, writeOne(ctx, d))
			if errors.Is(want, failure) {
				return failure
			}
			interrupt()
			return nil
		})
		interrupt()
		require.ErrorIs(t, err, want)
		require.Empty(t, names(t, root))
	}
}

func TestOthersFilesAreNeverReplaced(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "out")
	err := Write(t.Context(), storage.Local(), dir, func(Dir) error { return writeOne(t.Context(), Dir{storage.Local(), dir}) })
	require.ErrorContains(t, err, "something else has written")
	for _, taken := range []string{dir, dir + "/dt=1/part", dir + "/dt=1/part/below"} {
		err := Write(t.Context(), storage.Local(), taken, func(Dir) error { return errors.New("called") })
		require.True(t, fault.IsUsage(err), err)
	}
	require.Equal(t, []string{"out"}, names(t, root))
	require.Equal(t, []string{"dt=1"}, names(t, dir))
}
