package spill_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/spill"
)

// write commits one run whose pages are their own keys.
func write(t *testing.T, space *spill.Space, manifest string, pages ...string) spill.Run {
	t.Helper()
	var run spill.Run
	require.NoError(t, space.Write(func(b *spill.Batch) ([]byte, error) {
		run = b.NewRun()
		for _, page := range pages {
			require.NoError(t, b.Add(&run, []byte(page), []byte(page)))
		}
		return []byte(manifest), nil
	}))
	return run
}

func view(t *testing.T, space *spill.Space) *spill.View {
	t.Helper()
	v, err := space.View()
	require.NoError(t, err)
	t.Cleanup(v.Close)
	return v
}

func read(t *testing.T, v *spill.View, run spill.Run, from string) (pages []string) {
	t.Helper()
	for next := v.Pages(run, []byte(from)); ; {
		page, err := next()
		require.NoError(t, err)
		if page == nil {
			return pages
		}
		pages = append(pages, string(page))
	}
}

func open(t *testing.T, dir string) *spill.Store {
	store := spill.Open(dir, 1<<20)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

func TestStoreTouchesTheDiskOnlyToWrite(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	space := open(t, dir).Space("a")
	manifest, err := space.Manifest()
	require.NoError(t, err)
	require.Nil(t, manifest)
	require.NoError(t, errors.Join(space.Prune(nil), space.Clear()))
	require.NoDirExists(t, dir)
}

func TestRunsAndManifestOutliveTheProcess(t *testing.T) {
	dir := t.TempDir()
	first := open(t, dir)
	run := write(t, first.Space("a"), "of a", "b", "d", "f")
	write(t, first.Space("ab"), "of ab", "c")
	require.NoError(t, first.Close())

	space := open(t, dir).Space("a")
	manifest, err := space.Manifest()
	require.NoError(t, err)
	require.Equal(t, "of a", string(manifest))
	require.NoError(t, space.Prune([]spill.Run{run}))
	later := write(t, space, "later", "a")
	v := view(t, space)
	require.Equal(t, []string{"d", "f"}, read(t, v, run, "c"))
	require.Empty(t, read(t, v, run, "g"))
	require.Equal(t, []string{"a"}, read(t, v, later, ""))
}

func TestFailedWriteLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	space := open(t, dir).Space("a")
	write(t, space, "before", "x")
	var run spill.Run
	failure := errors.New("failed")
	require.ErrorIs(t, space.Write(func(b *spill.Batch) ([]byte, error) {
		run = b.NewRun()
		require.NoError(t, b.Add(&run, []byte("y"), []byte("y")))
		return []byte("after"), failure
	}), failure)

	manifest, err := space.Manifest()
	require.NoError(t, err)
	require.Equal(t, "before", string(manifest))
	require.Empty(t, read(t, view(t, space), run, ""))
	left, err := os.ReadDir(filepath.Join(dir, "incoming"))
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestPruneSparesLiveRunsAndOpenViews(t *testing.T) {
	store := open(t, t.TempDir())
	space, neighbour := store.Space("a"), store.Space("b")
	older, live, newer := write(t, space, "m", "1"), write(t, space, "m", "2"), write(t, space, "m", "3")
	other := write(t, neighbour, "m", "4")
	before := view(t, space)
	require.NoError(t, space.Prune([]spill.Run{live}))

	after := view(t, space)
	require.Empty(t, read(t, after, older, ""))
	require.Empty(t, read(t, after, newer, ""))
	require.Equal(t, []string{"2"}, read(t, after, live, ""))
	require.Equal(t, []string{"1"}, read(t, before, older, ""))

	require.NoError(t, space.Clear())
	require.Empty(t, read(t, view(t, space), live, ""))
	require.Equal(t, []string{"4"}, read(t, view(t, neighbour), other, ""))
}

func TestTemporaryStoreIsRemoved(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	store := spill.Temporary(1 << 20)
	write(t, store.Space("a"), "m", "x")
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, entries, 1)
	require.NoError(t, store.Close())
	require.NoDirExists(t, filepath.Join(dir, entries[0].Name()))
}

func TestRelieveEvictsTheLargestThatIsNotBusy(t *testing.T) {
	store := open(t, t.TempDir())
	var evicted []string
	join := func(name string, percent int64, busy bool) {
		var account *spill.Account
		account = store.Join(func() error {
			if !busy {
				evicted = append(evicted, name)
				account.Set(0)
			}
			return nil
		})
		account.Set(store.Limit() * percent / 100)
	}
	join("small", 20, false)
	join("busy", 45, true)
	require.NoError(t, store.Relieve())
	require.Empty(t, evicted)

	join("large", 40, false)
	require.NoError(t, store.Relieve())
	require.Equal(t, []string{"large"}, evicted)
}

func TestMergingKeepsRunsAndRewritesLogarithmic(t *testing.T) {
	const added = 4096
	var sizes []int64
	var written int64
	for range added {
		sizes = append(sizes, 1)
		from, merged := spill.MergeFrom(sizes, 4), int64(0)
		for _, size := range sizes[from:] {
			merged += size
		}
		sizes, written = append(sizes[:from], merged), written+merged
		require.LessOrEqual(t, len(sizes), 3*6)
	}
	require.LessOrEqual(t, written, int64(7*added))
}
