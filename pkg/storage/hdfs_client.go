package storage

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"reflect"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

const (
	dialTimeout = 10 * time.Second
	// A socket's buffer grows to largeBuffer once it has received that much. Taking several of a
	// DataNode's packets in one system call saves the kernel more than the extra copy costs.
	smallBuffer = 1 << 10
	largeBuffer = 256 << 10
)

// hdfsClient is a connection to one NameNode, with the DataNode connections made through it.
// It has one user at a time: the library runs one call at a time anyway, and so a call can be
// cancelled by cutting every socket.
type hdfsClient struct {
	*hdfs.Client
	alive context.Context
	cut   context.CancelFunc
}

// dialHDFS returns a client once the NameNode has shown that it is the active one. No socket of
// the client waits longer than patience for its peer, nor outlives the context lifetime.
func dialHDFS(ctx, lifetime context.Context, options hdfs.ClientOptions, nameNode string, patience time.Duration) (*hdfsClient, error) {
	c := &hdfsClient{}
	c.alive, c.cut = context.WithCancel(lifetime)
	defer context.AfterFunc(ctx, c.cut)()

	dial := func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(c.alive, network, address)
		if err != nil {
			return nil, err
		}
		return newSocket(c.alive, conn, patience), nil
	}
	options.Addresses, options.NamenodeDialFunc, options.DatanodeDialFunc = []string{nameNode}, dial, dial
	var err error
	if c.Client, err = hdfs.NewClient(options); err != nil {
		c.cut()
		return nil, err
	}
	// The library asks the KMS for an encrypted file's key with a private client that would wait for ever.
	kms := (*http.Client)(reflect.ValueOf(c.Client).Elem().FieldByName("http").UnsafePointer())
	kms.Transport = &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: dial}
	if _, err := c.Stat("/"); err != nil {
		c.discard()
		return nil, err
	}
	return c, nil
}

// during runs a call that ends early, and ruins the client, if ctx is cancelled.
func (c *hdfsClient) during(ctx context.Context, call func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, c.cut)
	err := translate(call())
	if !stop() {
		c.cut() // now, before anyone else can take the client
	}
	return err
}

func (c *hdfsClient) discard() {
	c.cut()
	_ = c.Close() // it finds its socket closed
}

// socket is a connection on which no read or write waits for ever.
type socket struct {
	net.Conn
	patience time.Duration
	forget   func() bool
	reader   *bufio.Reader
	received int64
}

func newSocket(lifetime context.Context, conn net.Conn, patience time.Duration) *socket {
	return &socket{
		Conn:     conn,
		patience: patience,
		forget:   context.AfterFunc(lifetime, func() { _ = conn.Close() }), // its user gets the error
		reader:   bufio.NewReaderSize(conn, smallBuffer),
	}
}

func (s *socket) Read(p []byte) (int, error) {
	if s.reader.Buffered() == 0 {
		if err := s.SetReadDeadline(time.Now().Add(s.patience)); err != nil {
			return 0, err
		}
		if s.received >= largeBuffer && s.reader.Size() < largeBuffer {
			s.reader = bufio.NewReaderSize(s.Conn, largeBuffer)
		}
	}
	n, err := s.reader.Read(p)
	s.received += int64(n)
	return n, err
}

func (s *socket) Write(p []byte) (int, error) {
	if err := s.SetWriteDeadline(time.Now().Add(s.patience)); err != nil {
		return 0, err
	}
	return s.Conn.Write(p)
}

func (s *socket) Close() error {
	s.forget()
	return s.Conn.Close()
}
