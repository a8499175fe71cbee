package main

import (
	"context"
	"net"
	"net/http"
	"sync"

	"github.com/hivetail/hivetail/internal/node"
)

// pipelineAPI reaches a pipeline's live counts and sets, through a server that only this process
// can connect to.
func (g *globals) pipelineAPI(ctx context.Context, pipeline string) (client *http.Client, baseURL string, closeAPI func(), err error) {
	options, err := g.visitor(pipeline)
	if err != nil {
		return nil, "", nil, err
	}
	options.Abort = abort
	n, err := node.New(options)
	if err != nil {
		return nil, "", nil, err
	}
	server := new(http.Server)
	var serving sync.WaitGroup
	closeAPI = func() { // nothing was written, so nothing can be lost
		_ = server.Close()
		serving.Wait()
		_ = n.Close()
	}
	if err = n.Connect(ctx); err == nil {
		server.Handler, err = n.Pipelines[0].Questions(ctx)
	}
	if err != nil {
		closeAPI()
		return nil, "", nil, err
	}
	pipes := &pipeListener{connections: make(chan net.Conn), closed: make(chan struct{})}
	serving.Go(func() { _ = server.Serve(pipes) })
	return &http.Client{Transport: &http.Transport{DialContext: pipes.dial}}, "http://hivetail", closeAPI, nil
}

// pipeListener is a net.Listener whose connections lie in memory.
type pipeListener struct {
	connections chan net.Conn
	closed      chan struct{}
}

func (l *pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case l.connections <- server:
		return client, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case connection := <-l.connections:
		return connection, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Close is called once, by the HTTP server.
func (l *pipeListener) Close() error {
	close(l.closed)
	return nil
}

func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{Name: "pipe"} }
