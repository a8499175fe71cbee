package e2e

import (
	"crypto/tls"
	"fmt"
	"log"
	"maps"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/testcert"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

func newNATSKey(t *testing.T, kind nkeys.PrefixByte) (nkeys.KeyPair, string) {
	pair, err := nkeys.CreatePair(kind)
	require.NoError(t, err)
	public, err := pair.PublicKey()
	require.NoError(t, err)
	return pair, public
}

// natsUser gives the content of a credentials file, and the secret in it.
func natsUser(t *testing.T, account nkeys.KeyPair) (credentials, secret string) {
	user, public := newNATSKey(t, nkeys.PrefixByteUser)
	token, err := jwt.NewUserClaims(public).Encode(account)
	require.NoError(t, err)
	seed, err := user.Seed()
	require.NoError(t, err)
	content, err := jwt.FormatUserConfig(token, seed)
	require.NoError(t, err)
	return string(content), string(seed)
}

// securedNATS starts a server that lets in the users of one account.
func securedNATS(t *testing.T, certificates *tls.Config) (address string, account nkeys.KeyPair) {
	operator, operatorKey := newNATSKey(t, nkeys.PrefixByteOperator)
	accounts := &server.MemAccResolver{}
	newAccount := func(storage int64) (nkeys.KeyPair, string) {
		pair, public := newNATSKey(t, nkeys.PrefixByteAccount)
		claims := jwt.NewAccountClaims(public)
		claims.Limits.DiskStorage = storage
		token, err := claims.Encode(operator)
		require.NoError(t, err)
		require.NoError(t, accounts.Store(public, token))
		return pair, public
	}
	_, system := newAccount(0)
	account, _ = newAccount(jwt.NoLimit)
	return testenv.NATS(t, func(o *server.Options) {
		o.TrustedKeys, o.AccountResolver, o.SystemAccount = []string{operatorKey}, accounts, system
		o.TLSConfig, o.TLSVerify, o.TLSTimeout, o.AuthTimeout = certificates, true, 60, 60
	}).URL(), account
}

// behindHTTPS puts TLS before a server that has none of its own.
func behindHTTPS(t *testing.T, address string, certificates *tls.Config) string {
	front := httptest.NewUnstartedServer(testenv.Forward(address))
	front.TLS, front.Config.ErrorLog = certificates, log.New(t.Output(), "", 0)
	front.StartTLS()
	t.Cleanup(front.Close)
	return front.Listener.Addr().String()
}

// discreet runs a command, whose output and log must hold no secret.
func discreet(t *testing.T, site *rig.Site, secrets []string, args ...string) rig.Result {
	t.Helper()
	result := site.Run(withConfig(args)...)
	for _, secret := range secrets {
		require.NotContains(t, result.String(), secret, "hivetail %s", args)
	}
	return result
}

func TestEveryConnectionSecuredAtOnce(t *testing.T) {
	t.Parallel()
	const stem = "s3cret" // in every password, however it is escaped
	certificates, client := testcert.Mutual(t)
	_, stranger := testcert.Mutual(t)
	db := testenv.OwnClickHouse(t, devstack.ClickHouseOptions{Password: stem + "@/:#?%"})
	kafka := testenv.Kafka(t, kfake.TLS(certificates), kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "loader", stem+": 'k'"))
	nats, account := securedNATS(t, certificates.Clone())
	otherAccount, _ := newNATSKey(t, nkeys.PrefixByteAccount)
	credentials, seed := natsUser(t, account)
	otherCredentials, otherSeed := natsUser(t, otherAccount)
	secrets := []string{stem, seed, otherSeed, strings.Split(readFile(t, client.KeyFile), "\n")[1]}

	configuration := fmt.Sprintf(`listen: 127.0.0.1:0
api: {token: "${TOKEN}"}
clickhouse:
  url: "https://loader:${CLICKHOUSE_PASSWORD}@%s/test"
  tls: {ca_file: "${CLICKHOUSE_CA}", cert_file: %[2]q, key_file: %[3]q}
kafka:
  brokers: %[4]q
  tls: {ca_file: "${KAFKA_CA}", cert_file: %[2]q, key_file: %[3]q}
  sasl: {mechanism: scram-sha-512, username: loader, password: "${KAFKA_PASSWORD}"}
nats:
  url: %[5]q
  tls: {ca_file: "${NATS_CA}", cert_file: %[2]q, key_file: %[3]q}
  credentials_file: "${NATS_CREDENTIALS}"
pipelines:
  p: {source: {ddl: events.sql, location: warehouse}, dedup: {}, id: {column: id}, sink: {table: t}}
`, behindHTTPS(t, db.Server.HTTPAddr, certificates), client.CertFile, client.KeyFile, kafka.Brokers[0], nats)
	home := rig.New(t)
	for name, content := range map[string]string{
		"hivetail.yaml": configuration, "events.sql": eventsDDL, "warehouse/dt=1/a": "1,a\n1,a\n2,b\n",
		"user.creds": credentials, "other.creds": otherCredentials,
	} {
		home.Write(name, content)
	}
	newSite := func(t *testing.T, wrong map[string]string) *rig.Site {
		site := rig.New(t)
		site.Dir = home.Dir
		variables := map[string]string{
			"TOKEN": stem + "-of-the-api-0123456789", "CLICKHOUSE_PASSWORD": db.Server.Options.Password, "KAFKA_PASSWORD": stem + ": 'k'",
			"NATS_CREDENTIALS": "user.creds", "CLICKHOUSE_CA": client.CAFile, "KAFKA_CA": client.CAFile, "NATS_CA": client.CAFile,
		}
		maps.Copy(variables, wrong)
		for name, value := range variables {
			site.Env = append(site.Env, name+"="+value)
		}
		return site
	}

	site := newSite(t, nil)
	for _, args := range [][]string{{"check", "-v"}, {"run", "--once", "-v"}, {"status", "--json", "-v"}, {"verify", "p"}} {
		result := discreet(t, site, secrets, args...)
		require.Zero(t, result.Status, "%s", result)
	}
	require.Equal(t, "1\t1\n2\t2", db.Query(t, "SELECT id, n FROM t ORDER BY id"))

	for variable, c := range map[string]struct{ value, says string }{
		"CLICKHOUSE_PASSWORD": {stem + "-wrong", "password"},
		"CLICKHOUSE_CA":       {stranger.CAFile, "clickhouse.tls"},
		"KAFKA_PASSWORD":      {stem + "-wrong", "kafka.sasl"},
		"KAFKA_CA":            {stranger.CAFile, "kafka.tls"},
		"NATS_CREDENTIALS":    {"other.creds", "nats.credentials_file"},
		"NATS_CA":             {stranger.CAFile, "nats.tls"},
	} {
		t.Run("wrong "+variable, func(t *testing.T) {
			site := newSite(t, map[string]string{variable: c.value})
			var patience []string
			if variable == "KAFKA_PASSWORD" { // kfake hangs up without a word, which could be an outage
				patience = []string{"--give-up-after", "300ms"}
			}
			for _, args := range [][]string{{"run", "--once"}, {"check"}} {
				result := discreet(t, site, secrets, append(args, patience...)...)
				require.Positive(t, result.Status, "%s", result)
				oneLine(t, result, c.says)
			}
			discreet(t, site, secrets, append(patience, "run", "--once", "-v")...)
			discreet(t, site, secrets, append(patience, "status", "--json", "-v")...)
		})
	}
}
