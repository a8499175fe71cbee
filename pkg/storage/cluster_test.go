//go:build long

package storage_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestRestartsAreWaitedOut(t *testing.T) {
	dir := testenv.OwnHDFS(t, devstack.HDFSOptions{BlockSize: testenv.BlockSize})
	p := place{dir.FS(t), dir.Dir}
	content := noise(3 * testenv.BlockSize)
	file := p.open(t, p.write(t, "f", content))
	unclosed, err := dir.Client.Create(p.path("open"))
	require.NoError(t, err)
	hflush(t, unclosed, "flushed\n")

	dir.Server.KillDataNode()
	_, err = file.ReadAt(make([]byte, len(content)), 0)
	requireOutage(t, err)
	writer, err := p.Create(t.Context(), p.path("g"))
	require.NoError(t, err)
	_, err = writer.Write(content)
	requireOutage(t, err)
	requireOutage(t, writer.Close())

	require.NoError(t, dir.Server.RestartDataNode(t.Context()))
	require.True(t, string(content) == readAll(t, file))

	_, err = p.Open(t.Context(), p.stat(t, "open"))
	requireOutage(t, err)
	require.Eventually(t, func() bool {
		closed, err := dir.Client.RecoverLease(p.path("open"))
		return err == nil && closed
	}, time.Minute, 3*time.Second)
	require.Equal(t, "flushed\n", readAll(t, p.open(t, p.stat(t, "open"))))

	require.NoError(t, dir.Server.RestartNameNode(t.Context(), 0))
	require.True(t, string(content) == readAll(t, p.open(t, p.stat(t, "f"))))
}

func TestAWriterThatPausesKeepsItsDataNode(t *testing.T) {
	const timeout = 2 * time.Second
	dir := testenv.OwnHDFS(t, devstack.HDFSOptions{Properties: map[string]string{"dfs.client.socket-timeout": fmt.Sprint(timeout.Milliseconds())}})
	p := place{dir.FS(t), dir.Dir}
	storage.SetPatience(p.FS, timeout*3/4)
	content := noise(12 << 20)
	writer, err := p.Create(t.Context(), p.path("f"))
	require.NoError(t, err)
	for half := range slices.Chunk(content, len(content)/2+1) {
		_, err = writer.Write(half)
		require.NoError(t, err)
		<-time.After(2 * timeout)
	}
	require.NoError(t, writer.Close())
	require.True(t, string(content) == readAll(t, p.open(t, p.stat(t, "f"))))
}

func TestADataNodeThatDiesWithinABlockFailsTheFile(t *testing.T) {
	dir := testenv.OwnHDFS(t, devstack.HDFSOptions{})
	p := place{dir.FS(t), dir.Dir}
	writer, err := p.Create(t.Context(), p.path("f"))
	require.NoError(t, err)
	_, err = writer.Write(noise(3 << 20))
	require.NoError(t, err)
	dir.Server.KillDataNode()
	requireOutage(t, writer.Close())
}

func TestACorruptBlockIsNotAnOutage(t *testing.T) {
	dir := testenv.OwnHDFS(t, devstack.HDFSOptions{})
	p := place{dir.FS(t), dir.Dir}
	content := noise(5000)
	entry := p.write(t, "f", content)
	require.NoError(t, filepath.WalkDir(filepath.Dir(dir.Server.ConfDir), func(path string, d fs.DirEntry, err error) error {
		if err != nil || !strings.HasPrefix(d.Name(), "blk_") || filepath.Ext(path) != "" {
			return nil //nolint:nilerr // the DataNode deletes files meanwhile
		}
		return os.WriteFile(path, make([]byte, len(content)), 0o600)
	}))
	_, err := p.open(t, entry).ReadAt(content, 0)
	require.ErrorContains(t, err, "checksum")
	require.False(t, fault.IsUnavailable(err))
}

func TestAFailoverIsFollowed(t *testing.T) {
	dir := testenv.OwnHDFS(t, devstack.HDFSOptions{HighAvailability: true})
	t.Setenv("HADOOP_CONF_DIR", dir.Server.ConfDir)
	p := resolve(t, config.HDFS{}, "hdfs://"+dir.Dir)
	entry := p.write(t, "f", []byte("before"))

	require.NoError(t, dir.Server.Failover(t.Context(), 1))
	require.Equal(t, "before", readAll(t, p.open(t, entry)))
	entry = p.write(t, "g", []byte("after"))

	dir.Server.KillNameNode(1)
	_, err := p.Stat(t.Context(), p.dir)
	requireOutage(t, err)
	require.NoError(t, dir.Server.Failover(t.Context(), 0))
	require.Equal(t, "after", readAll(t, p.open(t, entry)))
}
