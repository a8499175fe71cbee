//go:build long

package e2e

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestAPipelineReadsKerberisedHDFSWithAKeytab(t *testing.T) {
	kdc := testenv.KDC(t)
	hdfs := testenv.OwnHDFS(t, devstack.HDFSOptions{KDC: kdc})
	require.NoError(t, hdfs.Client.MkdirAll(hdfs.Path("dt=1"), 0o755))
	file, err := hdfs.Client.Create(hdfs.Path("dt=1", "a"))
	require.NoError(t, err)
	_, err = file.Write([]byte("1,a\n2,b\n"))
	require.NoError(t, err)
	require.NoError(t, testenv.CloseHDFS(file))
	loader, err := kdc.AddPrincipal("loader", time.Hour)
	require.NoError(t, err)
	stale, err := kdc.AddPrincipal("stale", time.Hour)
	require.NoError(t, err)
	require.NoError(t, kdc.RotateKey(stale.Principal, filepath.Join(t.TempDir(), "rotated")))

	as := func(t *testing.T, login config.Kerberos) *world {
		w := newWorld(t, "")
		w.Env, w.location = []string{"HADOOP_CONF_DIR=" + hdfs.Server.ConfDir}, hdfs.URL()
		if login.Principal != "" {
			w.servers = fmt.Sprintf("hdfs: {kerberos: {principal: %q, keytab: %q, krb5_conf: %q}}", login.Principal, login.Keytab, kdc.Krb5Conf)
		}
		w.configure("")
		return w
	}
	// A keytab's entry ends with its key, and at most a version of four bytes.
	var keys []string
	for _, login := range []config.Kerberos{loader, stale} {
		keytab := readFile(t, login.Keytab)
		key := keytab[len(keytab)-16 : len(keytab)-4]
		keys = append(keys, key, fmt.Sprintf("%x", key))
	}

	w := as(t, loader)
	for _, args := range [][]string{{"check", "-v"}, {"run", "--once", "-v"}, {"status", "--json"}, {"verify", "p"}} {
		result := discreet(t, w.Site, keys, args...)
		require.Zero(t, result.Status, "%s", result)
	}
	require.Equal(t, "1:1:a 1:2:b", w.rows())

	for name, c := range map[string]struct {
		login config.Kerberos
		says  string
	}{
		"no login":         {says: "requires Kerberos"},
		"an old key":       {stale, "keytab"},
		"another's keytab": {config.Kerberos{Principal: loader.Principal, Keytab: stale.Keytab}, "keytab"},
		"no keytab":        {config.Kerberos{Principal: loader.Principal, Keytab: "missing"}, "keytab"},
	} {
		t.Run(name, func(t *testing.T) {
			w := as(t, c.login)
			for _, args := range [][]string{{"run", "--once"}, {"check"}} {
				result := discreet(t, w.Site, keys, args...)
				require.Equal(t, 2, result.Status, "%s", result)
				oneLine(t, result, c.says)
			}
			discreet(t, w.Site, keys, "run", "--once", "-v")
		})
	}
}
