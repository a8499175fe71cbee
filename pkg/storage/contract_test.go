package storage_test

import (
	"context"
	"io"
	"io/fs"
	"math/rand/v2"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// place is an empty directory on some file system.
type place struct {
	storage.FS
	dir string
}

func onEach(t *testing.T, test func(*testing.T, place)) {
	t.Run("local", func(t *testing.T) { test(t, place{storage.Local(), t.TempDir()}) })
	t.Run("hdfs", func(t *testing.T) {
		dir := testenv.HDFS(t)
		test(t, place{dir.FS(t), dir.Dir})
	})
}

func (p place) path(name string) string { return path.Join(p.dir, name) }

func (p place) write(t testing.TB, name string, pieces ...[]byte) storage.Entry {
	t.Helper()
	file, err := p.Create(t.Context(), p.path(name))
	require.NoError(t, err)
	for _, piece := range pieces {
		_, err = file.Write(piece)
		require.NoError(t, err)
	}
	require.NoError(t, file.Close())
	return p.stat(t, name)
}

func (p place) stat(t testing.TB, name string) storage.Entry {
	t.Helper()
	entry, err := p.Stat(t.Context(), p.path(name))
	require.NoError(t, err)
	return entry
}

func (p place) open(t testing.TB, entry storage.Entry) storage.File {
	t.Helper()
	file, err := p.Open(t.Context(), entry)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, file.Close()) })
	return file
}

func readAll(t testing.TB, file storage.File) string {
	t.Helper()
	content, err := io.ReadAll(io.NewSectionReader(file, 0, 1<<40))
	require.NoError(t, err)
	require.EqualValues(t, file.Size(), len(content))
	return string(content)
}

func noise(size int) []byte {
	content := make([]byte, size)
	random := rand.New(rand.NewPCG(1, uint64(size)))
	for i := range content {
		content[i] = byte(random.Uint32())
	}
	return content
}

func TestListGivesEveryNameInByteOrder(t *testing.T) {
	onEach(t, func(t *testing.T, p place) {
		names := []string{".hidden", "B", "_SUCCESS", "a b%3A#?", "dt=1", "中文"}
		for _, name := range []string{"中文", "a b%3A#?", "dt=1/part", "_SUCCESS", "B", ".hidden"} {
			p.write(t, name, []byte(name))
		}
		entries, err := p.List(t.Context(), p.dir)
		require.NoError(t, err)
		require.Len(t, entries, len(names))
		for i, entry := range entries {
			require.Equal(t, p.stat(t, names[i]), entry)
			require.Equal(t, names[i] == "dt=1", entry.Dir)
		}
		require.Equal(t, "中文", readAll(t, p.open(t, entries[5])))
	})
}

func TestWrongPathsAreNotOutages(t *testing.T) {
	onEach(t, func(t *testing.T, p place) {
		file := p.write(t, "file")
		for _, name := range []string{"missing", "file/beneath"} {
			_, err := p.Stat(t.Context(), p.path(name))
			require.ErrorIs(t, err, fs.ErrNotExist)
			require.ErrorContains(t, err, p.URL(p.path(name)))
		}
		_, err := p.List(t.Context(), p.path("missing"))
		require.ErrorIs(t, err, fs.ErrNotExist)
		_, err = p.Create(t.Context(), file.Path)
		require.ErrorIs(t, err, fs.ErrExist)
		require.NoError(t, p.RemoveAll(t.Context(), p.path("missing")))

		_, listing := p.List(t.Context(), file.Path)
		_, opening := p.Open(t.Context(), p.stat(t, "."))
		for _, err := range []error{listing, opening, p.MkdirAll(t.Context(), p.path("file/beneath"))} {
			require.Error(t, err)
			require.False(t, fault.IsUnavailable(err), err)
			require.NotContains(t, err.Error(), "\n")
		}
	})
}

func TestFilesOfAwkwardSizesRoundTrip(t *testing.T) {
	onEach(t, func(t *testing.T, p place) {
		for _, size := range []int{0, 1, 512, testenv.BlockSize, 2*testenv.BlockSize + 1} {
			content := noise(size)
			entry := p.write(t, "f", nil, content, nil)
			require.EqualValues(t, size, entry.Size)
			require.True(t, string(content) == readAll(t, p.open(t, entry)), "size %d", size)
			require.NoError(t, p.RemoveAll(t.Context(), entry.Path))
		}
	})
}

func TestConcurrentReadsAnywhereGiveTheFilesBytes(t *testing.T) {
	onEach(t, func(t *testing.T, p place) {
		content := noise(3*testenv.BlockSize + 777)
		file := p.open(t, p.write(t, "f", content))
		var readers errgroup.Group
		for seed := range uint64(6) {
			readers.Go(func() error {
				random := rand.New(rand.NewPCG(seed, 0))
				offset := 0
				for range 40 {
					if random.IntN(3) == 0 || offset == len(content) {
						offset = random.IntN(len(content))
					}
					buffer := make([]byte, 1+random.IntN(1<<random.IntN(21)))
					want := content[offset:min(offset+len(buffer), len(content))]
					n, err := file.ReadAt(buffer, int64(offset))
					if err != nil && (err != io.EOF || n == len(buffer)) { //nolint:errorlint // readers return io.EOF itself
						return err
					}
					assert.True(t, string(want) == string(buffer[:n]), "%d bytes at %d", len(buffer), offset)
					offset += n
				}
				return nil
			})
		}
		require.NoError(t, readers.Wait())
	})
}

func TestAReplacedFileIsNotOpened(t *testing.T) {
	onEach(t, func(t *testing.T, p place) {
		listed := p.write(t, "f", []byte("old"))
		p.write(t, "next", []byte("new"))
		require.NoError(t, p.RemoveAll(t.Context(), listed.Path))
		require.NoError(t, p.Rename(t.Context(), p.path("next"), listed.Path))
		_, err := p.Open(t.Context(), listed)
		require.ErrorIs(t, err, fs.ErrNotExist)
	})
}

func TestAnOpenFileIsReadThroughARename(t *testing.T) { onEach(t, readThroughARename) }

func readThroughARename(t *testing.T, p place) {
	content := noise(2 * testenv.BlockSize)
	listed := p.write(t, "f", content)
	file := p.open(t, listed)
	require.NoError(t, p.Rename(t.Context(), listed.Path, p.path("moved")))
	require.Equal(t, listed.ID, p.stat(t, "moved").ID)
	p.write(t, "f", make([]byte, len(content)))

	half := make([]byte, testenv.BlockSize)
	for _, offset := range []int{testenv.BlockSize, 0} { // backwards, so that HDFS opens it again
		_, err := file.ReadAt(half, int64(offset))
		require.NoError(t, err)
		require.True(t, string(half) == string(content[offset:][:len(half)]))
	}
}

func TestRenameReplacesOnlyAnEmptyDirectory(t *testing.T) {
	onEach(t, func(t *testing.T, p place) {
		for _, name := range []string{"file", "other", "staged/part", "full/part"} {
			p.write(t, name)
		}
		require.NoError(t, p.MkdirAll(t.Context(), p.path("empty")))
		rename := func(from, to string) error { return p.Rename(t.Context(), p.path(from), p.path(to)) }

		require.ErrorIs(t, rename("file", "other"), fs.ErrExist)
		require.ErrorIs(t, rename("file", "full"), fs.ErrExist)
		require.ErrorIs(t, rename("staged", "file"), fs.ErrExist)
		require.ErrorIs(t, rename("staged", "full"), fs.ErrExist)
		require.ErrorIs(t, rename("missing", "new"), fs.ErrNotExist)
		require.NoError(t, rename("staged", "empty"))
		require.False(t, p.stat(t, "empty/part").Dir)
	})
}

func TestCancellingEndsReadsAndWrites(t *testing.T) {
	onEach(t, func(t *testing.T, p place) {
		ctx, cancel := context.WithCancel(t.Context())
		file, err := p.Open(ctx, p.write(t, "f", []byte("x")))
		require.NoError(t, err)
		writer, err := p.Create(ctx, p.path("g"))
		require.NoError(t, err)
		cancel()

		_, err = file.ReadAt(make([]byte, 1), 0)
		require.ErrorIs(t, err, context.Canceled)
		require.NoError(t, file.Close())
		_, err = writer.Write([]byte("x"))
		require.ErrorIs(t, err, context.Canceled)
		_ = writer.Close() // HDFS repeats the error, and a disk does not
		require.EqualValues(t, 1, p.stat(t, "f").Size)
	})
}

func TestAJumpBackToAnEarlierBlockGivesThatBlocksBytes(t *testing.T) {
	onEach(t, func(t *testing.T, p place) {
		content := noise(2 * testenv.BlockSize)
		file := p.open(t, p.write(t, "f", content))
		got := make([]byte, 100)
		for _, offset := range []int{testenv.BlockSize + 5000, 6000} {
			_, err := file.ReadAt(got, int64(offset))
			require.NoError(t, err)
			require.Equal(t, content[offset:][:len(got)], got)
		}
	})
}
