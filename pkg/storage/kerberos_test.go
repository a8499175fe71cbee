//go:build long

package storage_test

import (
	"io/fs"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func addUser(t *testing.T, kdc *devstack.KDC, name string, lifetime time.Duration) config.HDFS {
	t.Helper()
	login, err := kdc.AddPrincipal(name, lifetime)
	require.NoError(t, err)
	return config.HDFS{Kerberos: &login}
}

func requireRefusal(t *testing.T, settings config.HDFS, location, advice string) {
	t.Helper()
	cluster, dir, err := newResolver(t, settings).Resolve(location)
	if err == nil {
		_, err = cluster.Stat(t.Context(), dir)
	}
	require.ErrorContains(t, err, advice)
	require.True(t, fault.IsUsage(err), err)
	t.Log(err)
}

func TestKerberisedHDFS(t *testing.T) {
	kdc := testenv.KDC(t)
	dir := testenv.OwnHDFS(t, devstack.HDFSOptions{KDC: kdc, BlockSize: testenv.BlockSize})
	require.NoError(t, dir.Client.Chmod(dir.Dir, 0o777))
	t.Setenv("HADOOP_CONF_DIR", dir.Server.ConfDir)
	loader := addUser(t, kdc, "loader", time.Hour)

	t.Run("reads and writes as the principal", func(t *testing.T) {
		p := resolve(t, loader, dir.URL())
		readThroughARename(t, p)
		require.NoError(t, dir.Client.Chmod(p.path("f"), 0))
		_, err := p.Open(t.Context(), p.stat(t, "f"))
		require.ErrorIs(t, err, fs.ErrPermission)
	})

	t.Run("outlasts its tickets", func(t *testing.T) {
		const lifetime = 3 * time.Second
		proxy := testenv.Proxy(t, dir.Server.NameNodes[0])
		p := resolve(t, addUser(t, kdc, "brief", lifetime), "hdfs://"+proxy.Addr()+dir.Dir)
		for start := time.Now(); time.Since(start) < 3*lifetime; <-time.After(100 * time.Millisecond) {
			proxy.Drop() // so that each call has to show a ticket
			require.True(t, p.stat(t, ".").Dir)
		}
	})

	t.Run("refuses wrong logins", func(t *testing.T) {
		requireRefusal(t, config.HDFS{}, dir.URL(), "requires Kerberos")

		stale := addUser(t, kdc, "stale", time.Hour)
		require.NoError(t, kdc.RotateKey(stale.Kerberos.Principal, filepath.Join(t.TempDir(), "elsewhere")))
		requireRefusal(t, stale, dir.URL(), "its keytab")

		requireRefusal(t, loader, testenv.HDFS(t).URL(), "does not use Kerberos")

		configureHadoop(t)
		requireRefusal(t, config.HDFS{}, dir.URL(), "requires Kerberos")
		requireRefusal(t, loader, dir.URL(), "dfs.namenode.kerberos.principal")
		configureHadoop(t, "dfs.namenode.kerberos.principal", "nobody/localhost")
		requireRefusal(t, loader, dir.URL(), "nobody/localhost")
		configureHadoop(t, "dfs.namenode.kerberos.principal", "loader")
		requireRefusal(t, loader, dir.URL(), "dfs.namenode.kerberos.principal")
	})
}

func TestEachLevelOfProtectionCarriesFilesBothWays(t *testing.T) {
	for name, properties := range map[string]map[string]string{
		"authentication": nil,
		"integrity":      {"hadoop.rpc.protection": "integrity", "dfs.data.transfer.protection": "integrity"},
		"privacy":        {"hadoop.rpc.protection": "privacy", "dfs.data.transfer.protection": "privacy"},
		"encrypted":      {"dfs.encrypt.data.transfer": "true", "dfs.encrypt.data.transfer.cipher.suites": "AES/CTR/NoPadding"},
	} {
		t.Run(name, func(t *testing.T) {
			kdc := testenv.KDC(t)
			dir := testenv.OwnHDFS(t, devstack.HDFSOptions{KDC: kdc, BlockSize: testenv.BlockSize, Properties: properties})
			t.Setenv("HADOOP_CONF_DIR", dir.Server.ConfDir)
			p := resolve(t, addUser(t, kdc, "loader", time.Hour), dir.URL())
			writer, err := dir.Client.Create(p.path("log"))
			require.NoError(t, err)
			content := string(noise(300_000))
			hflush(t, writer, content)
			require.True(t, content == readAll(t, p.open(t, p.stat(t, "log"))))
			require.NoError(t, testenv.CloseHDFS(writer))

			blocks := noise(2*testenv.BlockSize + 777)
			require.True(t, string(blocks) == readAll(t, p.open(t, p.write(t, "blocks", blocks))))
		})
	}
}
