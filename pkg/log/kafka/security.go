package kafka

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	gssapi "github.com/twmb/franz-go/pkg/sasl/kerberos"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/kerberos"
)

func (l *Log) security() (options []kgo.Opt, err error) {
	secure, err := l.settings.TLS.Build()
	if err != nil {
		return nil, fmt.Errorf("kafka.%w", err)
	}
	if secure != nil {
		options = append(options, kgo.DialTLSConfig(secure))
	}
	if l.settings.SASL != nil {
		mechanism, err := l.mechanism(*l.settings.SASL)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	return options, nil
}

func (l *Log) mechanism(s config.SASL) (_ sasl.Mechanism, err error) {
	switch strings.ToLower(s.Mechanism) {
	case "plain":
		return plain.Auth{User: s.Username, Pass: s.Password}.AsMechanism(), nil
	case "scram-sha-256":
		return scram.Auth{User: s.Username, Pass: s.Password}.AsSha256Mechanism(), nil
	case "scram-sha-512":
		return scram.Auth{User: s.Username, Pass: s.Password}.AsSha512Mechanism(), nil
	case "gssapi":
		if s.Kerberos == nil {
			return nil, fault.Usagef("kafka.sasl.mechanism gssapi needs kafka.sasl.kerberos, with a principal and a keytab")
		}
		if l.login, err = kerberos.Login(*s.Kerberos); err != nil {
			return nil, err
		}
		service := cmp.Or(s.Service, "kafka")
		return explainedTickets{service, gssapi.Kerberos(func(context.Context) (gssapi.Auth, error) {
			client, err := l.login.Client()
			return gssapi.Auth{Client: client, Service: service, PersistAfterAuth: true}, err
		})}, nil
	}
	return nil, fault.Usagef("kafka.sasl.mechanism must be plain, scram-sha-256, scram-sha-512 or gssapi, not %q", s.Mechanism)
}

// explainedTickets tells a KDC that is down from one that has no ticket for the broker.
type explainedTickets struct {
	service string
	sasl.Mechanism
}

func (e explainedTickets) Authenticate(ctx context.Context, host string) (sasl.Session, []byte, error) {
	session, first, err := e.Mechanism.Authenticate(ctx, host)
	if err != nil && !fault.IsUsage(err) && !fault.IsUnavailable(err) {
		err = kerberos.Explain(fmt.Sprintf("the service %s (kafka.sasl.service) at %s", e.service, host), err)
	}
	return session, first, err
}
