package metastore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
)

const (
	connectTimeout = 5 * time.Second
	callTimeout    = 30 * time.Second
	// maxStringBytes bounds what a reply can make the client allocate at once.
	maxStringBytes = 64 << 20
)

// Client reaches a metastore. It connects for each request, so it holds nothing that needs
// closing or that can go stale. It is safe for concurrent use.
type Client struct {
	settings  config.Metastore
	addresses []string
	preferred atomic.Int32 // the address that answered last
}

// New checks the settings; it does not connect.
func New(settings config.Metastore) (*Client, error) {
	c := &Client{settings: settings}
	for uri := range strings.SplitSeq(settings.URI, ",") {
		u, err := url.Parse(strings.TrimSpace(uri))
		if err != nil || u.Scheme != "thrift" || u.Hostname() == "" {
			return nil, fault.Usagef("the metastore's URI must be thrift://host:9083, as hive.metastore.uris in hive-site.xml is")
		}
		c.addresses = append(c.addresses, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "9083")))
	}
	return c, nil
}

// session runs requests on one server after another, until one is available.
func (c *Client) session(ctx context.Context, requests func(*connection) error) error {
	var err error
	first := int(c.preferred.Load())
	for i := range c.addresses {
		at := (first + i) % len(c.addresses)
		if err = c.sessionAt(ctx, c.addresses[at], requests); ctx.Err() != nil {
			return ctx.Err()
		}
		if !fault.IsUnavailable(err) {
			c.preferred.Store(int32(at))
			break
		}
	}
	return err
}

func (c *Client) sessionAt(ctx context.Context, address string, requests func(*connection) error) error {
	dialer := net.Dialer{Timeout: connectTimeout}
	socket, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return fault.Unavailablef("cannot reach the metastore: %w; check metastore.uri or --metastore", err)
	}
	// Nothing is written that a failure to close could lose.
	hangUp := func() { _ = socket.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()

	stream, err := c.secure(socket, address)
	if err != nil {
		return err
	}
	protocol := thrift.NewTBinaryProtocolConf(thrift.NewStreamTransportRW(stream),
		&thrift.TConfiguration{MaxMessageSize: maxStringBytes, TBinaryStrictRead: new(true), TBinaryStrictWrite: new(true)})
	return requests(&connection{address, socket, thrift.NewTStandardClient(protocol, protocol)})
}

// secure logs in with Kerberos, if the metastore has a principal.
func (c *Client) secure(socket net.Conn, address string) (io.ReadWriter, error) {
	if c.settings.Principal == "" {
		return socket, nil
	}
	gss, err := newGSSContext(c.settings, address[:strings.LastIndex(address, ":")])
	if err != nil {
		return nil, err
	}
	stream, err := negotiate(socket, gss)
	if err == nil {
		return stream, nil
	}
	errorf := fault.Unavailablef
	if fault.IsUsage(err) {
		errorf = fault.Usagef
	}
	return nil, errorf("no Kerberos login to the metastore at %s: %w; check metastore.principal, and that the metastore uses Kerberos", address, err)
}

type connection struct {
	address string
	socket  net.Conn
	client  thrift.TClient
}

// call returns the reply also with an error. Its field 0 is the result, and any other an exception.
func (c *connection) call(ctx context.Context, method string, arguments record) (record, error) {
	reply := record{}
	err := c.socket.SetDeadline(time.Now().Add(callTimeout))
	if err == nil {
		_, err = c.client.Call(ctx, method, arguments, reply)
	}
	if failure, ok := errors.AsType[thrift.TException](err); ok && failure.TExceptionType() == thrift.TExceptionTypeApplication {
		return nil, fmt.Errorf("the metastore at %s refused %s: %w", c.address, method, err)
	}
	if err != nil {
		return nil, fault.Unavailablef("no answer from the metastore at %s: %w; check that this is the metastore's port, "+
			"and that metastore.principal is set if it uses Kerberos", c.address, err)
	}
	for id := range reply {
		if id != 0 {
			// The metastore reports the outage of its own database in this way too.
			message, _, _ := strings.Cut(field[string](field[record](reply, id), 1), "\n")
			return reply, fault.Unavailablef("the metastore at %s failed in %s: %s", c.address, method, message)
		}
	}
	return reply, nil
}
