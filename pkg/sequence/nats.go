package sequence

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
)

// DefaultBucket holds the counters unless nats.bucket names another.
const DefaultBucket = "hivetail"

var bucketName = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

// NATS is a connection, which comes back by itself after an outage.
type NATS struct {
	Conn     *nats.Conn
	bucket   string
	replicas int
	hosts    string // for errors; it holds no secret

	server *server.Server // if embedded
	lock   io.Closer
}

// Connect makes one attempt. A server that cannot be reached gives an error for which
// fault.IsUnavailable is true.
func Connect(settings config.NATS) (*NATS, error) {
	n := &NATS{bucket: cmp.Or(settings.Bucket, DefaultBucket), replicas: settings.Replicas}
	if !bucketName.MatchString(n.bucket) {
		return nil, fault.Usagef("nats.bucket may hold only ASCII letters, digits, hyphens and underscores")
	}
	var err error
	if n.hosts, err = hostsOf(settings.URL); err != nil {
		return nil, err
	}
	options := []nats.Option{
		nats.Name("hivetail"), nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond), nats.IgnoreAuthErrorAbort(),
		// A request that cannot go now fails, and is not sent later when nobody awaits it.
		nats.ReconnectBufSize(-1),
		nats.PingInterval(5 * time.Second),
		// Each request reports its own failure; the default handler would print to standard error.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}
	if secure, err := settings.TLS.Build(); err != nil {
		return nil, fmt.Errorf("nats.%w", err)
	} else if secure != nil {
		options = append(options, nats.Secure(secure))
	}
	if settings.CredentialsFile != "" {
		if _, err := os.ReadFile(settings.CredentialsFile); err != nil {
			return nil, fault.Usagef("nats.credentials_file: %w", err)
		}
		options = append(options, nats.UserCredentials(settings.CredentialsFile))
	}
	n.Conn, err = nats.Connect(settings.URL, options...)
	switch {
	case err == nil:
		return n, nil
	case errors.Is(err, nats.ErrAuthorization), errors.Is(err, nats.ErrAuthExpired), strings.Contains(err.Error(), "nkey"):
		return nil, fault.Usagef("NATS at %s refused the login (%w): check the user in nats.url, or nats.credentials_file", n.hosts, err)
	case errors.As(err, new(*tls.CertificateVerificationError)), errors.Is(err, nats.ErrSecureConnWanted), strings.Contains(err.Error(), "remote error: tls"):
		return nil, fault.Usagef("no TLS connection to NATS at %s (%w): check nats.tls", n.hosts, err)
	}
	return nil, n.unavailable(err)
}

func hostsOf(urls string) (string, error) {
	var hosts []string
	for one := range strings.SplitSeq(urls, ",") {
		one = strings.TrimSpace(one)
		bare := !strings.Contains(one, "://")
		if bare {
			one = "nats://" + one
		}
		parsed, err := url.Parse(one)
		// An "@" past the host, or after a comma, means that part of a password was taken for a host.
		if err != nil || parsed.Host == "" || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") || bare && len(hosts) > 0 && parsed.User != nil {
			return "", fault.Usagef("nats.url must look like nats://host:4222, with any password percent-encoded")
		}
		hosts = append(hosts, parsed.Host)
	}
	return strings.Join(hosts, ","), nil
}

// Embed starts a NATS server in this process, on no port, and connects to it. The server keeps its
// data in dir, which it locks, and syncs every write.
func Embed(dir string) (_ *NATS, err error) {
	n := &NATS{bucket: DefaultBucket, replicas: 1, hosts: dir}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fault.Usagef("cannot keep the ID counters: %w; check state_dir", err)
	}
	if n.lock, err = vfs.Default.Lock(filepath.Join(dir, "LOCK")); errors.As(err, new(*fs.PathError)) {
		return nil, fault.Usagef("cannot keep the ID counters: %w; check state_dir", err)
	} else if err != nil {
		return nil, fault.Usagef("another hivetail process is using %s: stop it, or choose another state directory", dir)
	}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("cannot start the embedded NATS in %s: %w", dir, err), n.Close())
		}
	}()
	n.server, err = server.NewServer(&server.Options{DontListen: true, JetStream: true, StoreDir: dir, SyncAlways: true, NoLog: true, NoSigs: true})
	if err != nil {
		return nil, err
	}
	n.server.Start()
	if !n.server.JetStreamEnabled() {
		return nil, errors.New("JetStream cannot use the directory")
	}
	n.Conn, err = nats.Connect("", nats.InProcessServer(n.server))
	return n, err
}

// Close ends the connection, and an embedded server.
func (n *NATS) Close() error {
	if n.Conn != nil {
		n.Conn.Close()
	}
	if n.server != nil {
		n.server.Shutdown()
		n.server.WaitForShutdown()
	}
	if n.lock != nil {
		return n.lock.Close()
	}
	return nil
}

// denial names a subject that the server has refused, which a request sees only as silence.
func (n *NATS) denial() error {
	if n.Conn == nil || !errors.Is(n.Conn.LastError(), nats.ErrPermissionViolation) {
		return nil
	}
	return fault.Unavailablef("NATS at %s does not answer, and has denied access (%w): grant this user that subject", n.hosts, n.Conn.LastError())
}

func (n *NATS) unavailable(err error) error {
	if denial := n.denial(); denial != nil && errors.Is(err, context.DeadlineExceeded) {
		return denial
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("no answer in time")
	} else if errors.Is(err, nats.ErrReconnectBufExceeded) {
		err = nats.ErrDisconnected
	}
	return fault.Unavailablef("cannot use NATS at %s (%w): check that it is running with JetStream, and nats.url and nats.tls", n.hosts, err)
}
