package kerberos_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/kerberos"
	"github.com/hivetail/hivetail/pkg/testenv"
)

const service = "kafka/localhost"

func realmWithUser(t *testing.T, lifetime time.Duration) (*devstack.KDC, config.Kerberos) {
	t.Helper()
	kdc := testenv.KDC(t)
	_, err := kdc.AddPrincipal(service, time.Hour)
	require.NoError(t, err)
	user, err := kdc.AddPrincipal("loader", lifetime)
	require.NoError(t, err)
	return kdc, user
}

func login(t *testing.T, user config.Kerberos) *kerberos.Session {
	t.Helper()
	session, err := kerberos.Login(user)
	require.NoError(t, err)
	t.Cleanup(session.Close)
	return session
}

func getTicket(session *kerberos.Session) error {
	client, err := session.Client()
	if err == nil {
		_, _, err = client.GetServiceTicket(service)
	}
	return err
}

func TestAKDCOutageIsWaitedOut(t *testing.T) {
	kdc, user := realmWithUser(t, time.Hour)
	user.Principal = "loader" // the realm comes from krb5.conf
	kdc.Kill()
	session := login(t, user)
	require.True(t, fault.IsUnavailable(getTicket(session)))
	require.NoError(t, kdc.Restart(t.Context()))
	require.NoError(t, getTicket(session))
}

func TestAnOldKeyIsRefusedUntilTheKeytabIsRenewed(t *testing.T) {
	kdc, user := realmWithUser(t, time.Hour)
	session := login(t, user)
	require.NoError(t, kdc.RotateKey(user.Principal, filepath.Join(t.TempDir(), "elsewhere")))
	require.True(t, fault.IsUsage(getTicket(session)))
	require.NoError(t, kdc.RotateKey(user.Principal, user.Keytab))
	require.NoError(t, getTicket(session))
}

func TestWrongSettingsAreNamed(t *testing.T) {
	_, user := realmWithUser(t, time.Hour)
	keys, err := os.ReadFile(user.Keytab)
	require.NoError(t, err)
	cut := filepath.Join(t.TempDir(), "cut")
	require.NoError(t, os.WriteFile(cut, keys[:len(keys)-10], 0o600))

	for want, settings := range map[string]config.Kerberos{
		`one of ["loader@HIVETAIL.TEST"]`:                    {Principal: "other", Keytab: user.Keytab, Krb5Conf: user.Krb5Conf},
		"cannot read the keytab":                             {Principal: "loader", Keytab: cut + "x", Krb5Conf: user.Krb5Conf},
		"not a keytab, or is damaged; check kerberos.keytab": {Principal: "loader", Keytab: cut, Krb5Conf: user.Krb5Conf},
		"kerberos.krb5_conf":                                 {Principal: "loader", Keytab: user.Keytab, Krb5Conf: cut + "x"},
		"needs both":                                         {Principal: "loader"},
	} {
		_, err := kerberos.Login(settings)
		require.ErrorContains(t, err, want)
		require.True(t, fault.IsUsage(err))
	}
}

func TestATicketThatExpiredInAnOutageIsReplaced(t *testing.T) {
	kdc, user := realmWithUser(t, 2*time.Second)
	session := login(t, user)
	require.NoError(t, getTicket(session))

	kdc.Kill()
	require.Eventually(t, func() bool {
		_, err := session.Client()
		return fault.IsUnavailable(err)
	}, time.Minute, 100*time.Millisecond)
	require.NoError(t, kdc.Restart(t.Context()))
	require.NoError(t, getTicket(session))
}
