// Package web is a process's HTTP server: probes, metrics, the API and the status page.
package web

import (
	"context"
	"embed"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/monitor"
	"github.com/hivetail/hivetail/pkg/rejects"
	"github.com/hivetail/hivetail/pkg/sequence"
)

//go:embed page
var page embed.FS

// Pipeline is where one pipeline's row data comes from.
type Pipeline interface {
	// Rejects visits the rejected rows of the partitions that a PARTITION argument selects, oldest first.
	Rejects(ctx context.Context, partition string, visit func(rejects.Entry) error) error
	// Tallies is the dedup service's API. Where the pipeline has none, it gives a usage error.
	Tallies() (http.Handler, error)
}

// Options say what a server serves.
type Options struct {
	Listen    string
	API       config.API
	Monitor   *monitor.Monitor
	Metrics   http.Handler
	Pipelines map[string]Pipeline
	Logger    *slog.Logger
}

// Server answers probes from the start, and everything else once it is Ready.
type Server struct {
	Options
	listener net.Listener
	url      *url.URL
	guard    guard
	scans    *semaphore.Weighted // of the rejects topic

	ready     atomic.Bool
	sequences http.Handler // may be read once ready is set
	// answering is held for reading by each request, and for writing, for good, once Serve is over.
	answering sync.RWMutex
}

// Listen takes the address. Serve gives it back.
func Listen(o Options) (*Server, error) {
	listener, err := listen(o.Listen, o.Logger)
	if err != nil {
		return nil, err
	}
	bound := listener.Addr().(*net.TCPAddr)
	s := &Server{Options: o, listener: listener, scans: semaphore.NewWeighted(parallelScans)}
	if s.url, err = reachableURL(o.API.Advertise, bound); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	s.guard = guard{
		token: strings.TrimSpace(o.API.Token), loopback: bound.IP.IsLoopback(), origins: http.NewCrossOriginProtection(),
		names: []string{strings.ToLower(s.url.Hostname()), strings.ToLower((&url.URL{Host: o.Listen}).Hostname())},
	}
	if !s.guard.loopback && s.guard.token == "" {
		o.Logger.Warn("listening beyond loopback without api.token: counts, rejected rows and ID ranges are refused, to other replicas too")
	}
	return s, nil
}

// URL is where other processes and people reach the server.
func (s *Server) URL() string { return s.url.String() }

// Ready says, once, that the process has connected. sequences is idgen's API, or nil.
func (s *Server) Ready(sequences http.Handler) {
	s.sequences = sequences
	s.ready.Store(true)
}

// grace is how long open requests may go on after the end.
const grace = time.Second

// Serve answers until ctx ends. When it returns, no handler is running.
func (s *Server) Serve(ctx context.Context) error {
	requests, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	// There is no time-out for writing, since some answers stream for as long as they take.
	server := &http.Server{
		Handler:           s.counted(withPolicies(s.guard.sameOrigin(s.routes()))),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 256 << 10,
		BaseContext: func(net.Listener) context.Context { return requests },
		ErrorLog:    slog.NewLogLogger(s.Logger.Handler(), slog.LevelWarn),
	}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(s.listener) }()
	var err error
	select {
	case err = <-ended:
	case <-ctx.Done():
		patient, stop := context.WithTimeout(requests, grace)
		_ = server.Shutdown(patient) // whoever is left is cut off next
		stop()
		<-ended
	}
	_ = server.Close() // the listener is closed already
	cancel()
	s.answering.Lock()
	return err
}

func (s *Server) counted(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.answering.TryRLock() {
			panic(http.ErrAbortHandler)
		}
		defer s.answering.RUnlock()
		next.ServeHTTP(w, r)
	})
}

func (s *Server) routes() http.Handler {
	mux, private := http.NewServeMux(), s.guard.private
	ok := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte("ok\n")) // fails only if the caller has left
	})
	mux.Handle("GET /healthz", ok)
	mux.Handle("GET /readyz", s.whenReady(ok))
	mux.Handle("GET /metrics", s.Metrics)

	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, page, "page/index.html") })
	mux.Handle("GET /page/{file}", http.FileServerFS(page))

	mux.Handle("GET "+statusPath, s.whenReady(endpoint(s.serveStatus)))
	mux.Handle("GET /api/v1/pipelines/{pipeline}/history", s.whenReady(endpoint(s.serveHistory)))
	mux.Handle("GET /api/v1/pipelines/{pipeline}/rejects", private(s.whenReady(endpoint(s.serveRejects))))
	mux.Handle("GET /api/v1/pipelines/{pipeline}/{tally...}", private(s.whenReady(endpoint(s.serveTallies))))
	mux.Handle(sequence.HTTPPath, private(s.whenReady(endpoint(s.serveSequences))))

	mux.Handle("GET /debug/pprof/", private(http.HandlerFunc(pprof.Index)))
	mux.Handle("GET /debug/pprof/profile", private(http.HandlerFunc(pprof.Profile)))
	mux.Handle("GET /debug/pprof/trace", private(http.HandlerFunc(pprof.Trace)))
	return mux
}

func (s *Server) whenReady(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.ready.Load() {
			next.ServeHTTP(w, r)
		} else {
			sendError(w, http.StatusServiceUnavailable, "this process has not connected to the log and NATS yet; its own log says why")
		}
	})
}
