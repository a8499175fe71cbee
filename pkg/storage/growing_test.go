package storage_test

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func hflush(t *testing.T, writer *hdfs.FileWriter, text string) {
	t.Helper()
	_, err := writer.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, writer.Sync())
}

func TestAnOpenHDFSFileShowsEveryFlushAndItsClose(t *testing.T) {
	dir := testenv.HDFS(t)
	p := place{dir.FS(t), dir.Dir}
	writer, err := dir.Client.Create(p.path("log"))
	require.NoError(t, err)
	listed := p.stat(t, "log")
	want := ""
	expect := func(growing bool) storage.File {
		file := p.open(t, listed)
		require.Equal(t, growing, file.Growing())
		require.True(t, want == readAll(t, file), "want %d bytes, and it has %d", len(want), file.Size())
		return file
	}

	expect(true)
	// The flushes end inside a block, at its very end, and just past it.
	for _, text := range []string{"1,a\n", "2,", "b", strings.Repeat("x", testenv.BlockSize-7), "y", "z\n"} {
		before, seen := p.open(t, listed), want
		hflush(t, writer, text)
		want += text
		expect(true)
		require.True(t, seen == readAll(t, before), "a file stays as it was when opened")
	}
	require.Less(t, p.stat(t, "log").Size, int64(len(want)), "the listed size should be stale")

	require.NoError(t, testenv.CloseHDFS(writer))
	expect(false)

	writer, err = dir.Client.Append(listed.Path)
	require.NoError(t, err)
	hflush(t, writer, "more\n")
	want += "more\n"
	expect(true)
	require.NoError(t, testenv.CloseHDFS(writer))
	expect(false)
}

func TestAFileClosedDuringOpenIsNeverFinalAndShort(t *testing.T) {
	dir := testenv.HDFS(t)
	p := place{dir.FS(t), dir.Dir}
	for range 30 {
		writer, err := dir.Client.Create(p.path("log"))
		require.NoError(t, err)
		hflush(t, writer, "whole\n")
		listed := p.stat(t, "log")

		var closing errgroup.Group
		closing.Go(func() error { return testenv.CloseHDFS(writer) })
		for growing := true; growing; {
			file, err := p.Open(t.Context(), listed)
			require.NoError(t, err)
			require.EqualValues(t, 6, file.Size())
			growing = file.Growing()
			require.NoError(t, file.Close())
		}
		require.NoError(t, closing.Wait())
		require.NoError(t, p.RemoveAll(t.Context(), listed.Path))
	}
}

func TestALocalFileIsClosedOnceQuiet(t *testing.T) {
	p := place{storage.Local(), t.TempDir()}
	entry := p.write(t, "f", []byte("x"))
	for age, growing := range map[time.Duration]bool{0: true, storage.LocalQuietPeriod: false} {
		require.NoError(t, os.Chtimes(entry.Path, time.Time{}, time.Now().Add(-age)))
		require.Equal(t, growing, p.open(t, entry).Growing())
	}
}

func TestALocalFileCutShortIsAnErrorNotAnEnd(t *testing.T) {
	p := place{storage.Local(), t.TempDir()}
	file := p.open(t, p.write(t, "f", []byte("four")))
	require.NoError(t, os.Truncate(p.path("f"), 2))
	_, err := file.ReadAt(make([]byte, 4), 0)
	require.ErrorContains(t, err, "cut short")
	require.NotErrorIs(t, err, io.EOF)
}

func TestANamedPipeIsRefusedWithoutWaiting(t *testing.T) {
	p := place{storage.Local(), t.TempDir()}
	require.NoError(t, syscall.Mkfifo(p.path("pipe"), 0o600))
	_, err := p.Open(t.Context(), p.stat(t, "pipe"))
	require.ErrorContains(t, err, "not a regular file")
}

func TestASnapshotHidesLaterAppends(t *testing.T) {
	dir := testenv.HDFS(t)
	p := place{dir.FS(t), dir.Dir}
	entry := p.write(t, "log", []byte("then\n"))
	require.NoError(t, dir.Client.AllowSnapshots(dir.Dir))
	_, err := dir.Client.CreateSnapshot(dir.Dir, "s")
	require.NoError(t, err)
	writer, err := dir.Client.Append(entry.Path)
	require.NoError(t, err)
	hflush(t, writer, "now\n")
	require.NoError(t, testenv.CloseHDFS(writer))
	require.Equal(t, "then\n", readAll(t, p.open(t, p.stat(t, ".snapshot/s/log"))))
}
