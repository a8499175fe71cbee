// Package clickhouse talks to ClickHouse over HTTP. Its errors are single lines, sorted by package
// fault, and hold no password.
package clickhouse

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	driver "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
)

// Client is safe for concurrent use. It keeps to one endpoint until that cannot be reached, and
// never repeats a statement that may have run.
type Client struct {
	address   address
	cluster   string
	transport transport
	endpoints []endpoint
	current   atomic.Int32
	doubted   atomic.Bool // the current endpoint failed, or has not been tried
}

type endpoint struct {
	host string
	conn driver.Conn
}

// Open checks the configuration. It does not connect.
func Open(c config.ClickHouse) (*Client, error) {
	a, err := parseAddress(c)
	if err != nil {
		return nil, err
	}
	if a.secure {
		c.TLS = cmp.Or(c.TLS, new(config.TLS))
	}
	secure, err := c.TLS.Build()
	if err != nil {
		return nil, err
	}
	client := &Client{address: a, cluster: c.Cluster, transport: transport{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure, DisableCompression: true,
			MaxIdleConnsPerHost: 16, IdleConnTimeout: idleTimeout, WriteBufferSize: 64 << 10,
			DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, TLSHandshakeTimeout: connectTimeout,
		},
		clientCertificate: secure != nil && c.TLS.CertFile != "",
	}}
	client.doubted.Store(true)
	for _, host := range a.hosts {
		conn, err := driver.Open(&driver.Options{
			Protocol: driver.HTTP, Addr: []string{host}, TLS: secure,
			Auth:        driver.Auth{Username: a.user, Password: a.password},
			DialTimeout: connectTimeout, MaxOpenConns: 1 << 16, MaxIdleConns: 16, ConnMaxLifetime: 24 * time.Hour,
			TransportFunc: func(*http.Transport) (http.RoundTripper, error) { return roundTripper(client.transport.RoundTrip), nil },
		})
		if err != nil {
			return nil, errors.Join(err, client.Close())
		}
		client.endpoints = append(client.endpoints, endpoint{host, conn})
	}
	return client, nil
}

// roundTripper hides CloseIdleConnections, which the driver would call on the shared transport
// after every failed statement.
type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// Close ends the client, and those that Pin made from it.
func (c *Client) Close() error {
	var err error
	for _, e := range c.endpoints {
		err = errors.Join(err, e.conn.Close())
	}
	c.transport.CloseIdleConnections()
	return err
}

// Cluster is the configured cluster, or empty.
func (c *Client) Cluster() string { return c.cluster }

// HasFailover reports whether further endpoints are configured.
func (c *Client) HasFailover() bool { return len(c.address.hosts) > 1 }

// Pin returns a client that keeps to the endpoint now in use, come what may. It needs no Close.
func (c *Client) Pin(ctx context.Context) (*Client, error) {
	c.doubted.Store(true)
	e, err := c.endpoint(ctx)
	if err != nil {
		return nil, err
	}
	return &Client{address: c.address, cluster: c.cluster, transport: c.transport, endpoints: []endpoint{e}}, nil
}

func (c *Client) endpoint(ctx context.Context) (endpoint, error) {
	current := int(c.current.Load())
	if len(c.endpoints) == 1 || !c.doubted.Load() {
		return c.endpoints[current], nil
	}
	var first error
	for i := range c.endpoints {
		next := (current + i) % len(c.endpoints)
		e := c.endpoints[next]
		probe, cancel := context.WithTimeout(ctx, connectTimeout)
		err := c.explain(ctx, e.host, e.conn.Exec(probe, "SELECT 1"))
		cancel()
		if err == nil {
			c.current.Store(int32(next))
			c.doubted.Store(false)
			return e, nil
		}
		if !fault.IsUnavailable(err) {
			return endpoint{}, err
		}
		first = cmp.Or(first, err)
	}
	return endpoint{}, fault.Unavailablef("%w; no failover endpoint answers either", first)
}
