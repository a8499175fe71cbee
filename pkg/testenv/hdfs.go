package testenv

import (
	"context"
	"os"
	"path"
	"testing"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/storage"
)

// BlockSize is that of the shared HDFS: small, so that small files span blocks.
const BlockSize = 1 << 20

// Directory is an empty HDFS directory that belongs to one test.
type Directory struct {
	Dir    string
	Server *devstack.HDFS
	// Client is the superuser's, for Append, Sync (which is hflush), Truncate and permissions.
	Client *hdfs.Client
}

// HDFS returns a new directory on a cluster that all tests of the binary share.
func HDFS(t testing.TB) *Directory {
	t.Helper()
	return newDirectory(t, binary.hdfs.get(t, func(dir string) (*devstack.HDFS, error) {
		return devstack.StartHDFS(context.Background(), dir, devstack.HDFSOptions{BlockSize: BlockSize})
	}))
}

// OwnHDFS returns a directory on a new cluster, whose servers the test may kill.
func OwnHDFS(t testing.TB, options devstack.HDFSOptions) *Directory {
	t.Helper()
	return newDirectory(t, own(t, func(dir string) (*devstack.HDFS, error) {
		return devstack.StartHDFS(t.Context(), dir, options)
	}))
}

// KDC returns a new Kerberos server.
func KDC(t testing.TB) *devstack.KDC {
	t.Helper()
	return own(t, func(dir string) (*devstack.KDC, error) { return devstack.StartKDC(t.Context(), dir) })
}

func newDirectory(t testing.TB, server *devstack.HDFS) *Directory {
	t.Helper()
	client, err := server.Client()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	dir := "/" + freshName()
	require.NoError(t, client.Mkdir(dir, os.ModePerm))
	return &Directory{Dir: dir, Server: server, Client: client}
}

// URL is the location of the directory, or of a path beneath it.
func (d *Directory) URL(beneath ...string) string { return d.Server.URL() + d.Path(beneath...) }

// Path is URL without the scheme and host.
func (d *Directory) Path(beneath ...string) string {
	return path.Join(d.Dir, path.Join(beneath...))
}

// FS returns the cluster as hivetail sees it.
func (d *Directory) FS(t testing.TB) storage.FS {
	t.Helper()
	resolver := storage.NewResolver(config.HDFS{})
	t.Cleanup(func() { require.NoError(t, resolver.Close()) })
	fs, _, err := resolver.Resolve(d.URL())
	require.NoError(t, err)
	return fs
}

// CloseHDFS closes a file, asking again while the NameNode has not heard of its last block.
func CloseHDFS(file *hdfs.FileWriter) error {
	for deadline := time.Now().Add(time.Minute); ; {
		if err := file.Close(); !hdfs.IsErrReplicating(err) || time.Now().After(deadline) {
			return err
		}
	}
}
