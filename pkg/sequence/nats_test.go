package sequence

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/testcert"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func connect(t *testing.T, settings config.NATS) *NATS {
	t.Helper()
	n, err := Connect(settings)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, n.Close()) })
	return n
}

func requireWorks(t *testing.T, settings config.NATS) {
	t.Helper()
	n := connect(t, settings)
	require.NoError(t, n.Check(t.Context()))
	w := newWorld(1)
	w.leaser = n.Direct()
	require.Equal(t, Range{1, 3}, number(t, joined(t, w, 0), 3))
}

func requireRefused(t *testing.T, settings config.NATS, remedy string) {
	t.Helper()
	_, err := Connect(settings)
	require.ErrorContains(t, err, remedy)
	require.NotContains(t, err.Error(), "secret")
}

func TestEmbeddedCounterOutlivesItsProcess(t *testing.T) {
	t.Parallel()
	dir, w := t.TempDir(), newWorld(1)
	for _, want := range []Range{{1, 3}, {4, 3}} {
		n, err := Embed(dir)
		require.NoError(t, err)
		require.Nil(t, n.server.Addr())
		_, err = Embed(dir)
		require.ErrorContains(t, err, "another hivetail process")
		w.leaser = n.Direct()
		require.Equal(t, want, number(t, joined(t, w, 0), 3))
		require.NoError(t, n.Close())
	}
}

func TestBucketThatForgetsIsRefused(t *testing.T) {
	t.Parallel()
	url := testenv.NATS(t).URL()
	for _, settings := range []jetstream.KeyValueConfig{{Bucket: "ttl", TTL: time.Hour}, {Bucket: "memory", Storage: jetstream.MemoryStorage}} {
		n := connect(t, config.NATS{URL: url, Bucket: settings.Bucket})
		js, err := jetstream.New(n.Conn)
		require.NoError(t, err)
		_, err = js.CreateKeyValue(t.Context(), settings)
		require.NoError(t, err)
		_, err = n.Direct().Status(t.Context(), "orders")
		require.True(t, fault.IsUsage(err), err)
	}
	_, err := connect(t, config.NATS{URL: url, Replicas: 3}).Direct().Status(t.Context(), "orders")
	require.True(t, fault.IsUsage(err), err)
	require.ErrorContains(t, err, "nats.replicas")
}

func TestASingleServerWithAClustersName(t *testing.T) {
	t.Parallel()
	url := testenv.NATS(t, func(o *server.Options) { o.Cluster.Name = "edge" }).URL()
	require.Equal(t, "edge", connect(t, config.NATS{URL: url}).Conn.ConnectedClusterName())
	requireWorks(t, config.NATS{URL: url})
}

func TestADeniedSubjectIsNamed(t *testing.T) {
	t.Parallel()
	address := testenv.NATS(t, func(o *server.Options) {
		denied := &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{"$JS.>"}}}
		o.Users = []*server.User{{Username: "loader", Password: "secret", Permissions: denied}}
	}).Addr(0)
	kept := &bucket{NATS: connect(t, config.NATS{URL: "nats://loader:secret@" + address})}
	_, _, err := kept.Get(t.Context(), "orders")
	require.ErrorContains(t, err, "denied access")
	require.ErrorContains(t, err, "$JS.API.STREAM.INFO")
}

func TestPassword(t *testing.T) {
	t.Parallel()
	nats := testenv.NATS(t, func(o *server.Options) { o.Username, o.Password = "loader", "secret" })
	address := nats.Addr(0)
	requireWorks(t, config.NATS{URL: "nats://loader:secret@" + address})
	requireRefused(t, config.NATS{URL: "nats://loader:wrong-secret@" + address}, "refused the login")
	requireRefused(t, config.NATS{URL: address}, "refused the login")
	for _, unescaped := range []string{"secret/x", "1/secret", "%secret", "secret,x", "1,secret"} {
		_, err := hostsOf("nats://loader:" + unescaped + "@" + address)
		require.ErrorContains(t, err, "percent-encoded", unescaped)
	}
	nats.Kill(0)
	requireRefused(t, config.NATS{URL: "nats://loader:secret@" + address}, "check that it is running")
}

func TestTLS(t *testing.T) {
	t.Parallel()
	mutual, client := testcert.Mutual(t)
	_, stranger := testcert.Mutual(t)
	url := testenv.NATS(t, func(o *server.Options) { o.TLSConfig, o.TLSVerify, o.TLSTimeout = mutual, true, 60 }).URL()
	requireWorks(t, config.NATS{URL: url, TLS: &client})
	for _, wrong := range []*config.TLS{nil, &stranger, {CAFile: client.CAFile}, {CAFile: client.CAFile, CertFile: stranger.CertFile, KeyFile: stranger.KeyFile}} {
		requireRefused(t, config.NATS{URL: url, TLS: wrong}, "nats.tls")
	}
	requireRefused(t, config.NATS{URL: testenv.NATS(t).URL(), TLS: &client}, "nats.tls")
}

func newKey(t *testing.T, kind nkeys.PrefixByte) (nkeys.KeyPair, string) {
	pair, err := nkeys.CreatePair(kind)
	require.NoError(t, err)
	public, err := pair.PublicKey()
	require.NoError(t, err)
	return pair, public
}

func credentialsFile(t *testing.T, account nkeys.KeyPair) string {
	user, public := newKey(t, nkeys.PrefixByteUser)
	token, err := jwt.NewUserClaims(public).Encode(account)
	require.NoError(t, err)
	seed, err := user.Seed()
	require.NoError(t, err)
	content, err := jwt.FormatUserConfig(token, seed)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "user.creds")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func TestCredentialsFile(t *testing.T) {
	t.Parallel()
	operator, operatorKey := newKey(t, nkeys.PrefixByteOperator)
	accounts := &server.MemAccResolver{}
	newAccount := func(storage int64) (nkeys.KeyPair, string) {
		account, public := newKey(t, nkeys.PrefixByteAccount)
		claims := jwt.NewAccountClaims(public)
		claims.Limits.DiskStorage = storage
		token, err := claims.Encode(operator)
		require.NoError(t, err)
		require.NoError(t, accounts.Store(public, token))
		return account, public
	}
	_, system := newAccount(0)
	account, _ := newAccount(jwt.NoLimit)
	url := testenv.NATS(t, func(o *server.Options) {
		o.TrustedKeys, o.AccountResolver, o.SystemAccount = []string{operatorKey}, accounts, system
	}).URL()
	requireWorks(t, config.NATS{URL: url, CredentialsFile: credentialsFile(t, account)})

	stranger, _ := newKey(t, nkeys.PrefixByteAccount)
	garbage := filepath.Join(t.TempDir(), "garbage")
	require.NoError(t, os.WriteFile(garbage, []byte("secret"), 0o600))
	for _, wrong := range []string{"", credentialsFile(t, stranger), garbage, garbage + ".missing"} {
		requireRefused(t, config.NATS{URL: url, CredentialsFile: wrong}, "nats.credentials_file")
	}
}
