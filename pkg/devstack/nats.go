package devstack

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// NATS is a JetStream server or cluster inside this process, which syncs every write to disk.
// Kill, Restart, Wipe and Close must not run at the same time as each other.
type NATS struct {
	dir     string
	adjust  []func(*server.Options)
	clients ports
	routes  ports
	nodes   []*server.Server // nil while down
}

// StartNATS starts a server, or a cluster if there are several nodes, with its data in dir.
// Each adjust function may change a node's options, to add TLS or users.
func StartNATS(ctx context.Context, dir string, nodes int, adjust ...func(*server.Options)) (*NATS, error) {
	ports, err := reservePorts(2 * nodes)
	if err != nil {
		return nil, err
	}
	n := &NATS{dir: dir, adjust: adjust, clients: ports[:nodes], routes: ports[nodes:], nodes: make([]*server.Server, nodes)}
	if err := n.startAll(ctx); err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

// URL lists every node, separated by commas.
func (n *NATS) URL() string {
	var urls []string
	for node := range n.nodes {
		urls = append(urls, "nats://"+n.Addr(node))
	}
	return strings.Join(urls, ",")
}

// Addr is a node's host:port. Nodes count from 0.
func (n *NATS) Addr(node int) string { return n.clients[node].Addr() }

// Kill stops a node without draining its clients.
func (n *NATS) Kill(node int) {
	if s := n.nodes[node]; s != nil {
		s.Shutdown()
		s.WaitForShutdown()
		n.nodes[node] = nil
	}
}

// Restart stops a node if it is running, and starts it on the same ports and data.
func (n *NATS) Restart(ctx context.Context, node int) error {
	n.Kill(node)
	if err := n.start(node); err != nil {
		return err
	}
	return n.awaitLeader(ctx)
}

// Wipe stops every node, deletes all data, and starts them again.
func (n *NATS) Wipe(ctx context.Context) error {
	n.killAll()
	for node := range n.nodes {
		if err := os.RemoveAll(n.storeDir(node)); err != nil {
			return err
		}
	}
	return n.startAll(ctx)
}

// Close stops every node for good.
func (n *NATS) Close() {
	n.killAll()
	n.clients.release()
	n.routes.release()
}

func (n *NATS) killAll() {
	for node := range n.nodes {
		n.Kill(node)
	}
}

func (n *NATS) startAll(ctx context.Context) error {
	for node := range n.nodes {
		if err := n.start(node); err != nil {
			return err
		}
	}
	return n.awaitLeader(ctx)
}

func (n *NATS) storeDir(node int) string { return filepath.Join(n.dir, fmt.Sprint("node", node)) }

func (n *NATS) start(node int) error {
	options := &server.Options{
		ServerName: fmt.Sprint("node", node),
		Host:       loopback,
		Port:       n.clients[node].Number,
		JetStream:  true,
		StoreDir:   n.storeDir(node),
		SyncAlways: true,
		NoLog:      true,
		NoSigs:     true,
	}
	if len(n.nodes) > 1 {
		options.Cluster = server.ClusterOpts{Name: "devstack", Host: loopback, Port: n.routes[node].Number}
		for _, route := range n.routes {
			options.Routes = append(options.Routes, &url.URL{Scheme: "nats", Host: route.Addr()})
		}
	}
	for _, adjust := range n.adjust {
		adjust(options)
	}
	s, err := server.NewServer(options)
	if err != nil {
		return fmt.Errorf("starting NATS: %w", err)
	}
	n.nodes[node] = s
	s.Start()
	if !s.ReadyForConnections(time.Minute) {
		return errors.New("starting NATS: it does not listen on " + n.Addr(node))
	}
	return nil
}

// awaitLeader waits until a cluster can place streams on every running node. It returns at once
// if too few are running to elect a leader.
func (n *NATS) awaitLeader(ctx context.Context) error {
	running := slices.DeleteFunc(slices.Clone(n.nodes), func(s *server.Server) bool { return s == nil })
	if len(n.nodes) == 1 || len(running) <= len(n.nodes)/2 {
		return nil
	}
	leads := func(s *server.Server) bool {
		return s.JetStreamIsLeader() && len(s.JetStreamClusterPeers()) >= len(running)
	}
	lags := func(s *server.Server) bool { return !s.JetStreamIsCurrent() }

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !slices.ContainsFunc(running, leads) || slices.ContainsFunc(running, lags) {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("waiting for NATS to elect a leader: %w", ctx.Err())
		}
	}
	return nil
}
