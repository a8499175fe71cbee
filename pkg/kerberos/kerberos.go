// Package kerberos logs in from a keytab, and again whenever the ticket runs out.
package kerberos

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/jcmturner/gokrb5/v8/client"
	krb5 "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/krberror"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
)

// Session is a login that lasts as long as its keytab is valid. It is safe for concurrent use.
type Session struct {
	settings config.Kerberos

	mu     sync.Mutex
	client *client.Client // nil before the first login
}

// Login checks the principal, the keytab and krb5.conf. The KDC is first asked by Client, so that
// a service can start while the KDC is down.
func Login(settings config.Kerberos) (*Session, error) {
	if _, err := newClient(settings); err != nil {
		return nil, err
	}
	return &Session{settings: settings}, nil
}

// Client returns a client that holds a valid ticket. Call it for each new connection: once the
// ticket has expired it reads the files again, and so picks up a rotated keytab.
func (s *Session) Client() (*client.Client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil && s.client.AffirmLogin() == nil {
		return s.client, nil
	}
	fresh, err := newClient(s.settings)
	if err != nil {
		return nil, err
	}
	if err := fresh.Login(); err != nil {
		return nil, Explain(s.settings.Principal, err)
	}
	s.client = fresh // the old one stopped renewing when its ticket expired
	return fresh, nil
}

// Close stops the renewal of tickets. Nothing may use a client afterwards.
func (s *Session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil {
		s.client.Destroy()
		s.client = nil
	}
}

// Explain sorts the failure to get a ticket for a principal into an outage or a wrong setting.
func Explain(principal string, err error) error {
	// The library passes causes on only as text.
	if strings.Contains(err.Error(), krberror.NetworkingError) {
		return fault.Unavailablef("cannot reach the Kerberos KDC for %s; check the kdc lines in krb5.conf: %w", principal, err)
	}
	return fault.Usagef("Kerberos gave no ticket for %s; check the principal, its keytab and this machine's clock: %w", principal, err)
}

func newClient(settings config.Kerberos) (*client.Client, error) {
	if settings.Principal == "" || settings.Keytab == "" {
		return nil, fault.Usagef("a Kerberos login needs both kerberos.principal and kerberos.keytab")
	}
	conf, err := loadConf(settings.Krb5Conf)
	if err != nil {
		return nil, err
	}
	keys, err := loadKeytab(settings.Keytab)
	if err != nil {
		return nil, err
	}
	name, realm, _ := strings.Cut(settings.Principal, "@")
	realm = cmp.Or(realm, conf.LibDefaults.DefaultRealm)
	if service, ok := strings.CutSuffix(name, "/_HOST"); ok {
		host, err := os.Hostname()
		if err != nil {
			return nil, err
		}
		name = service + "/" + strings.ToLower(host)
	}
	var held []string
	for _, entry := range keys.Entries {
		held = append(held, strings.Join(entry.Principal.Components, "/")+"@"+entry.Principal.Realm)
	}
	if slices.Sort(held); !slices.Contains(held, name+"@"+realm) {
		return nil, fault.Usagef("the keytab %s has no key for %s@%s; set kerberos.principal to one of %q",
			settings.Keytab, name, realm, slices.Compact(held))
	}
	// Active Directory does not answer the FAST negotiation.
	return client.NewWithKeytab(name, realm, keys, conf, client.DisablePAFXFAST(true)), nil
}

func loadConf(path string) (*krb5.Config, error) {
	path = cmp.Or(path, os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf")
	conf, err := krb5.Load(path)
	if err != nil && !errors.As(err, new(krb5.UnsupportedDirective)) {
		return nil, fault.Usagef("cannot read the Kerberos configuration; check kerberos.krb5_conf: %w", err)
	}
	// The library would keep trying to renew a renewable ticket that has expired. With tickets
	// that cannot be renewed, it logs in again.
	conf.LibDefaults.RenewLifetime = 0
	types.UnsetFlag(&conf.LibDefaults.KDCDefaultOptions, flags.RenewableOK)
	return conf, nil
}

func loadKeytab(path string) (*keytab.Keytab, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.Usagef("cannot read the keytab; check kerberos.keytab: %w", err)
	}
	keys := keytab.New()
	if keys.Unmarshal(content) != nil { // its error would quote the keys
		return nil, fault.Usagef("%s is not a keytab, or is damaged; check kerberos.keytab", path)
	}
	// Of keys written in the same second the library takes the first, and the newest comes last.
	slices.Reverse(keys.Entries)
	return keys, nil
}
