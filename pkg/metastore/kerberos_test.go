//go:build long

package metastore_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestKerberosAtEveryLevelOfProtection(t *testing.T) {
	for _, protection := range []string{"authentication", "integrity", "privacy"} {
		t.Run(protection, func(t *testing.T) {
			kdc := testenv.KDC(t)
			login, err := kdc.AddPrincipal("loader", time.Hour)
			require.NoError(t, err)
			_, err = kdc.AddPrincipal("other/localhost", time.Hour)
			require.NoError(t, err)
			server := testenv.Metastore(t, devstack.MetastoreOptions{KDC: kdc, Protection: protection})
			settings := config.Metastore{
				URI: strings.Replace(server.URI(), "127.0.0.1", "localhost", 1), Principal: "hive/_HOST@" + devstack.Realm, Kerberos: &login,
			}
			// Only a request that was understood, and a reply that was, give this error.
			require.ErrorContains(t, fetch(t.Context(), t, settings), "the metastore has no table db.missing")

			settings.Principal = "other/_HOST@" + devstack.Realm
			err = fetch(t.Context(), t, settings)
			require.ErrorContains(t, err, "check metastore.principal")
			require.True(t, fault.IsUsage(err))

			require.ErrorContains(t, fetch(t.Context(), t, config.Metastore{URI: server.URI()}), "if it uses Kerberos")
		})
	}
}
