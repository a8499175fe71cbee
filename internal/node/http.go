package node

import (
	"context"
	"net/http"
	"path/filepath"
	"sync"

	"github.com/hivetail/hivetail/internal/web"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/monitor"
	"github.com/hivetail/hivetail/pkg/rejects"
	"github.com/hivetail/hivetail/pkg/status"
	"github.com/hivetail/hivetail/services/idgen"
)

// server joins the node to its HTTP server, monitor and metrics.
type server struct {
	node    *Node
	web     *web.Server
	monitor *monitor.Monitor

	// An idgen process is ready before it has the log, and stays so without it.
	mu    sync.Mutex
	noLog error
}

func (n *Node) listen() (*server, error) {
	c := n.Config
	s := &server{node: n, noLog: fault.Unavailablef("this process has not connected to the log yet")}
	var sources []monitor.Source
	pipelines := map[string]web.Pipeline{}
	if n.Role != IDGen || c.Kafka != nil { // an embedded log is another process's
		for _, p := range n.Pipelines {
			served := servedPipeline{s, p}
			sources = append(sources, monitor.Source{Name: p.Config.Name, Read: served.status, Trouble: served.trouble})
			pipelines[p.Config.Name] = served
		}
	}
	s.monitor = monitor.New(sources)

	state := map[string]string{"dedup": filepath.Join(n.home.dir, "dedup")}
	if n.Role == All && c.Kafka == nil {
		state["log"] = filepath.Join(c.StateDir, "log")
	}
	metrics := monitor.NewMetrics(monitor.Process{Role: string(n.Role), Memory: int64(c.Memory), State: state}, s.monitor)
	for _, p := range n.Pipelines {
		p.tally.next = metrics.Meter(p.Config.Name)
	}

	var err error
	s.web, err = web.Listen(web.Options{
		Listen: c.Listen, API: c.API, Monitor: s.monitor, Metrics: metrics.Handler(), Pipelines: pipelines, Logger: n.Logger,
	})
	if err != nil {
		return nil, err
	}
	n.url = s.web.URL()
	return s, nil
}

// serve answers requests until ctx ends.
func (s *server) serve(ctx context.Context) error {
	var monitoring sync.WaitGroup
	defer monitoring.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	monitoring.Go(func() { s.monitor.Run(ctx) })
	return s.web.Serve(ctx)
}

// ready opens the API once the node has connected. ids is nil in a process that grants none.
func (s *server) ready(ctx context.Context, ids *idgen.Service) error {
	var sequences http.Handler
	if ids != nil {
		sequences = ids.Handler()
	}
	if s.node.Role != IDGen {
		s.noteLog(nil)
	}
	s.web.Ready(sequences)
	if n := s.node; n.Role == IDGen && n.Config.Kafka != nil && len(n.Pipelines) > 0 {
		s.lookOn(ctx)
	}
	return nil
}

// lookOn lets an idgen process answer for the whole deployment, as the others do. It owns no shard.
func (s *server) lookOn(ctx context.Context) {
	n := s.node
	err := n.persist(ctx, func(ctx context.Context) error {
		err := n.openLog(ctx)
		if err != nil {
			s.noteLog(err)
		}
		return err
	})
	if err != nil {
		if ctx.Err() == nil {
			n.Logger.Warn("granting IDs, but showing no status", "error", err)
		}
		return
	}
	n.closeLater(n.log.Close)
	var following sync.WaitGroup
	for _, p := range n.Pipelines {
		p.connected()
		following.Go(func() { _ = p.serve(ctx) }) // only a process that numbers rows can fail
	}
	s.noteLog(nil)
	following.Wait()
}

func (s *server) noteLog(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.noLog = err
}

// checkLog gives nil once the node's log and the pipelines' trackers may be used.
func (s *server) checkLog() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.noLog
}

func (n *Node) peerClient() *http.Client { return web.Client(n.Config.API.Token) }

// servedPipeline is a pipeline as the monitor and the HTTP server need it.
type servedPipeline struct {
	server   *server
	pipeline *Pipeline
}

func (s servedPipeline) status(ctx context.Context) (*status.Pipeline, error) {
	if err := s.server.checkLog(); err != nil {
		return nil, err
	}
	return s.pipeline.Status.Status(ctx)
}

func (s servedPipeline) trouble() error {
	t := &s.pipeline.trouble
	t.mu.Lock()
	defer t.mu.Unlock()
	if f := t.failures[whole]; f != nil {
		return f.err
	}
	return nil
}

func (s servedPipeline) Rejects(ctx context.Context, partition string, visit func(rejects.Entry) error) error {
	if err := s.server.checkLog(); err != nil {
		return err
	}
	partitions, err := s.pipeline.Partitions(ctx, partition)
	if err != nil {
		return err
	}
	return s.pipeline.Rejects(ctx, partitions, visit)
}

func (s servedPipeline) Tallies() (http.Handler, error) {
	p := s.pipeline
	if !p.Config.HasDedupStage() {
		return nil, fault.Usagef("pipeline %s keeps no counts or sets: see its settings count and collect", p.Config.Name)
	}
	service := p.dedup.Load()
	if service == nil {
		return nil, fault.Unavailablef("pipeline %s has not started in this process; its status says why", p.Config.Name)
	}
	return service.Handler(), nil
}
