package testenv

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// TCPProxy stands between clients and a server, and fails as a network does.
type TCPProxy struct {
	target   string
	listener net.Listener
	pumps    sync.WaitGroup

	mu      sync.Mutex
	resumed *sync.Cond
	links   map[*link]struct{}
	stalled bool
	refuse  bool
	loss    *loss
}

// link is a client's connection and ours to the server.
type link struct {
	client, server net.Conn
	doomed         atomic.Pointer[loss]
}

// loss is a reply that is to be lost.
type loss struct {
	matches func(request []byte) bool
	done    chan struct{}
}

// Proxy forwards connections from a new loopback port to target, until the test ends.
func Proxy(t testing.TB, target string) *TCPProxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &TCPProxy{target: target, listener: listener, links: map[*link]struct{}{}}
	p.resumed = sync.NewCond(&p.mu)
	p.pumps.Go(p.accept)
	t.Cleanup(func() {
		require.NoError(t, listener.Close())
		p.Refuse()
		p.locked(func() { p.stalled = false })
		p.resumed.Broadcast()
		p.pumps.Wait()
	})
	return p
}

// Addr is the host:port for clients.
func (p *TCPProxy) Addr() string { return p.listener.Addr().String() }

// Drop cuts every open connection. New ones work.
func (p *TCPProxy) Drop() {
	p.locked(func() {
		for l := range p.links {
			l.cut()
		}
	})
}

// Refuse cuts every open connection, and each new one until Resume.
func (p *TCPProxy) Refuse() {
	p.locked(func() { p.refuse = true })
	p.Drop()
}

// Stall holds back all bytes in both directions until Resume. Connections stay open.
func (p *TCPProxy) Stall() { p.locked(func() { p.stalled = true }) }

// Resume ends Stall and Refuse.
func (p *TCPProxy) Resume() {
	p.locked(func() { p.stalled, p.refuse = false, false })
	p.resumed.Broadcast()
}

// LoseReply delivers the next request, then cuts its connection when the server answers.
// The channel closes when that has happened.
func (p *TCPProxy) LoseReply() <-chan struct{} {
	return p.LoseReplyTo(func([]byte) bool { return true })
}

// LoseReplyTo is LoseReply for the first request that matches. The function sees what clients
// send, one read at a time, and is never called concurrently.
func (p *TCPProxy) LoseReplyTo(matches func(request []byte) bool) <-chan struct{} {
	next := &loss{matches: matches, done: make(chan struct{})}
	p.locked(func() { p.loss = next })
	return next.done
}

func (p *TCPProxy) locked(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

func (p *TCPProxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.pumps.Go(func() { p.serve(client) })
	}
}

func (p *TCPProxy) serve(client net.Conn) {
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		_ = client.Close() // the client learns of the outage from this
		return
	}
	l := &link{client: client, server: server}
	p.locked(func() {
		p.links[l] = struct{}{}
		if p.refuse {
			l.cut()
		}
	})
	defer p.locked(func() { delete(p.links, l) })

	p.pumps.Go(func() {
		defer l.cut()
		p.pump(client, server, func([]byte) bool {
			lost := l.doomed.Load()
			if lost != nil {
				close(lost.done)
			}
			return lost == nil
		})
	})
	defer l.cut()
	p.pump(server, client, func(request []byte) bool {
		p.locked(func() {
			if p.loss != nil && p.loss.matches(request) {
				l.doomed.Store(p.loss)
				p.loss = nil
			}
		})
		return true
	})
}

// pump copies until either side fails or pass refuses some bytes.
func (p *TCPProxy) pump(to, from net.Conn, pass func([]byte) bool) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		p.locked(func() {
			for p.stalled {
				p.resumed.Wait()
			}
		})
		if err != nil || !pass(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (l *link) cut() {
	_, _ = l.client.Close(), l.server.Close() // both pumps cut, so one finds them closed
}
