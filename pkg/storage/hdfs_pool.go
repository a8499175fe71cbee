package storage

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// mostCalls is how many calls one process has under way at a cluster's NameNode.
	mostCalls = 8
	// idleLifetime is short because the library calls the NameNode each second, even when idle.
	idleLifetime = 10 * time.Second
	// defaultPatience is how long a NameNode or DataNode may stay silent.
	defaultPatience = 30 * time.Second
)

// pool lends out clients of a cluster's active NameNode.
type pool struct {
	nameNodes []string
	login     login
	patience  time.Duration
	calls     chan struct{}
	active    atomic.Int32 // the NameNode that answered last
	lifetime  context.Context
	end       context.CancelFunc

	mu   sync.Mutex
	idle []idleClient // the most recently used is last, so that spare ones grow old
}

type idleClient struct {
	*hdfsClient
	expiry *time.Timer
}

func newPool(nameNodes []string, login login) *pool {
	p := &pool{nameNodes: nameNodes, login: login, patience: defaultPatience, calls: make(chan struct{}, mostCalls)}
	p.lifetime, p.end = context.WithCancel(context.Background())
	return p
}

// do runs a call as borrow does, and gives the client back.
func (p *pool) do(ctx context.Context, call func(*hdfsClient) error) error {
	client, err := p.borrow(ctx, call)
	if err == nil {
		p.giveBack(client)
	}
	return err
}

// borrow runs a call and, if that succeeds, leaves its client with the caller. After an outage it
// runs the call once more, on a new connection to whichever NameNode is active by then.
func (p *pool) borrow(ctx context.Context, call func(*hdfsClient) error) (*hdfsClient, error) {
	select {
	case p.calls <- struct{}{}:
		defer func() { <-p.calls }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	client := p.takeIdle()
	for retried := false; ; retried = true {
		var err error
		if client == nil {
			if client, err = p.dial(ctx); err != nil {
				return nil, err
			}
		}
		if err = client.during(ctx, func() error { return call(client) }); err == nil {
			return client, nil
		}
		if !isOutage(err) {
			p.giveBack(client)
			return nil, err
		}
		client.discard()
		if client = nil; retried || ctx.Err() != nil {
			return nil, err
		}
	}
}

func (p *pool) dial(ctx context.Context) (*hdfsClient, error) {
	if p.lifetime.Err() != nil {
		return nil, fs.ErrClosed
	}
	options, err := p.login.options()
	if err != nil {
		return nil, err
	}
	var failures []string
	first := int(p.active.Load())
	for i := range p.nameNodes {
		node := (first + i) % len(p.nameNodes)
		client, err := dialHDFS(ctx, p.lifetime, options, p.nameNodes[node], p.patience)
		if err == nil {
			p.active.Store(int32(node))
			return client, nil
		}
		if refusal := loginRefusal(err, options); refusal != nil {
			return nil, refusal
		}
		failures = append(failures, p.nameNodes[node]+": "+rootCause(err))
	}
	return nil, fmt.Errorf("no active NameNode (%s)", strings.Join(failures, "; "))
}

func (p *pool) takeIdle() *hdfsClient {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	last := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	last.expiry.Stop()
	return last.hdfsClient
}

func (p *pool) giveBack(client *hdfsClient) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if client.alive.Err() != nil {
		client.discard()
		return
	}
	p.idle = append(p.idle, idleClient{client, time.AfterFunc(idleLifetime, func() { p.expire(client) })})
}

func (p *pool) expire(client *hdfsClient) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.idle, func(c idleClient) bool { return c.hdfsClient == client }); i >= 0 {
		p.idle = slices.Delete(p.idle, i, i+1)
		client.discard()
	}
}

func (p *pool) close() {
	p.end()
	for client := p.takeIdle(); client != nil; client = p.takeIdle() {
		client.discard()
	}
	if p.login.session != nil {
		p.login.session.Close()
	}
}
