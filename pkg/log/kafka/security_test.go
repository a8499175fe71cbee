package kafka

import (
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/log/logtest"
	"github.com/hivetail/hivetail/pkg/testcert"
	"github.com/hivetail/hivetail/pkg/testenv"
)

// requireWorks uses every kind of connection that the log makes.
func requireWorks(t *testing.T, settings config.Kafka) {
	t.Helper()
	l, err := Open(t.Context(), settings, Options{})
	require.NoError(t, err)
	defer func() { require.NoError(t, l.Close()) }()
	topic := logtest.Topic(t, l, log.Topic{})
	member := logtest.Join(t, l, topic+".group", topic)
	defer member.Leave()
	logtest.Commit(t, <-member.Turns, 0, log.Record{Topic: topic, Value: []byte("x")})
	require.Equal(t, []string{"x"}, logtest.Values(t, l, topic, 0))
}

func requireRefused(t *testing.T, settings config.Kafka, remedy string) error {
	t.Helper()
	_, err := Open(t.Context(), settings, Options{patience: 2 * time.Second})
	require.ErrorContains(t, err, remedy)
	require.NotContains(t, err.Error(), "secret")
	require.NotContains(t, err.Error(), "\n")
	return err
}

func TestTLS(t *testing.T) {
	t.Parallel()
	mutual, client := testcert.Mutual(t)
	_, stranger := testcert.Mutual(t)
	oneWay := mutual.Clone()
	oneWay.ClientAuth = tls.NoClientCert
	requireWorks(t, config.Kafka{Brokers: testenv.Kafka(t, kfake.TLS(oneWay)).Brokers, TLS: &config.TLS{CAFile: client.CAFile}})

	brokers := testenv.Kafka(t, kfake.TLS(mutual)).Brokers
	requireWorks(t, config.Kafka{Brokers: brokers, TLS: &client})
	for _, wrong := range []*config.TLS{
		nil,
		&stranger,
		{CAFile: client.CAFile},
		{CAFile: client.CAFile, CertFile: stranger.CertFile, KeyFile: stranger.KeyFile},
		{CAFile: client.CAFile, CertFile: client.CertFile, KeyFile: client.KeyFile, ServerName: "another"},
	} {
		_ = requireRefused(t, config.Kafka{Brokers: brokers, TLS: wrong}, "kafka.tls")
	}
}

func TestPasswords(t *testing.T) {
	t.Parallel()
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		brokers := testenv.Kafka(t, kfake.EnableSASL(), kfake.Superuser(strings.ToUpper(mechanism), "loader", "secret")).Brokers
		requireWorks(t, config.Kafka{Brokers: brokers, SASL: &config.SASL{Mechanism: mechanism, Username: "loader", Password: "secret"}})
		for _, wrong := range []*config.SASL{nil, {Mechanism: mechanism, Username: "loader", Password: "wrong secret"}, {Mechanism: "ntlm"}} {
			_ = requireRefused(t, config.Kafka{Brokers: brokers, SASL: wrong}, "kafka.sasl")
		}
	}
}

func TestMissingRightsAreAUsageError(t *testing.T) {
	t.Parallel()
	brokers := testenv.Kafka(t, kfake.EnableSASL(), kfake.EnableACLs(), kfake.User("PLAIN", "guest", "secret")).Brokers
	l, err := Open(t.Context(), config.Kafka{Brokers: brokers, SASL: &config.SASL{Mechanism: "plain", Username: "guest", Password: "secret"}}, Options{})
	require.NoError(t, err)
	err = l.Ensure(t.Context(), log.Topic{Name: "hivetail.p.rows", Shards: 1})
	require.True(t, fault.IsUsage(err), err)
	require.ErrorContains(t, err, "denied access")
	require.NoError(t, l.Close())
}

func TestKerberos(t *testing.T) {
	t.Parallel()
	kdc := testenv.KDC(t)
	user, err := kdc.AddPrincipal("loader", time.Hour)
	require.NoError(t, err)
	cluster := testenv.Kafka(t, kfake.NumBrokers(1))
	host, _, err := net.SplitHostPort(cluster.Brokers[0])
	require.NoError(t, err)
	broker, err := kdc.AddPrincipal("kafka/"+host, time.Hour)
	require.NoError(t, err)
	_, err = kdc.AddPrincipal("another/"+host, time.Hour)
	require.NoError(t, err)
	keys, err := keytab.Load(broker.Keytab)
	require.NoError(t, err)
	acceptTickets(cluster.Fake, keys)

	login := func(service string) config.Kafka {
		return config.Kafka{Brokers: cluster.Brokers, SASL: &config.SASL{Mechanism: "gssapi", Service: service, Kerberos: &user}}
	}
	requireWorks(t, login(""))
	require.True(t, fault.IsUsage(requireRefused(t, login("another"), "refused the login")))
	require.True(t, fault.IsUsage(requireRefused(t, login("unknown"), "kafka.sasl.service")))
	require.NoError(t, kdc.RotateKey(user.Principal, user.Keytab+".new"))
	require.True(t, fault.IsUsage(requireRefused(t, login(""), "keytab")))
}

// acceptTickets gives kfake the broker's side of GSSAPI, which it lacks.
func acceptTickets(cluster *kfake.Cluster, keys *keytab.Keytab) {
	cluster.ControlKey(kmsg.SASLHandshake.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return request.ResponseKind(), nil, true
	})
	cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		var err error
		if response.SASLAuthBytes, err = challenge(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes, keys); err != nil {
			response.ErrorCode = kerr.SaslAuthenticationFailed.Code
		}
		return response, nil, true
	})
}

func challenge(sent []byte, keys *keytab.Keytab) ([]byte, error) {
	if new(gssapi.WrapToken).Unmarshal(sent, false) == nil {
		return nil, nil // the client's last word
	}
	var token spnego.KRB5Token
	if err := token.Unmarshal(sent); err != nil {
		return nil, err
	}
	if err := token.APReq.Ticket.DecryptEncPart(keys, nil); err != nil {
		return nil, err
	}
	session := token.APReq.Ticket.DecryptedEncPart.Key
	noSecurityLayer := gssapi.WrapToken{Flags: 1, EC: 12, Payload: []byte{1, 0, 0, 0}}
	err := errors.Join(token.APReq.DecryptAuthenticator(session), noSecurityLayer.SetCheckSum(session, keyusage.GSSAPI_ACCEPTOR_SEAL))
	if err != nil {
		return nil, err
	}
	noSecurityLayer.EC = uint16(len(noSecurityLayer.CheckSum))
	return noSecurityLayer.Marshal()
}
