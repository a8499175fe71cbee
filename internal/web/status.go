package web

import (
	"context"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/hivetail/hivetail/pkg/monitor"
	"github.com/hivetail/hivetail/pkg/status"
)

const (
	statusPath = "/api/v1/status"
	// statusWait is how long a caller waits for the log before it gets the last reading.
	statusWait = 10 * time.Second
)

func (s *Server) serveStatus(w http.ResponseWriter, r *http.Request) error {
	query, err := parameters(r, "pipeline", "max_partitions", "max_age")
	if err != nil {
		return err
	}
	shown, err := count(query, "max_partitions", math.MaxInt32, math.MaxInt32)
	if err != nil {
		return err
	}
	maxAge, err := count(query, "max_age", 0, 3600)
	if err != nil {
		return err
	}
	name := query.Get("pipeline")
	if name != "" && !s.Monitor.Has(name) {
		return noPipeline(name)
	}
	ctx, cancel := context.WithTimeout(r.Context(), statusWait)
	defer cancel()
	pipelines := s.Monitor.Status(ctx, name, time.Duration(maxAge)*time.Second)
	for i, shared := range pipelines {
		p := *shared
		if p.Partitions = p.Partitions[:min(shown, len(p.Partitions))]; !s.guard.trusts(r) {
			withhold(&p)
		}
		pipelines[i] = &p
	}
	return sendJSON(w, http.StatusOK, status.Deployment{Pipelines: pipelines})
}

func noPipeline(name string) error { return notFoundf("no pipeline %q is served here", name) }

const withheld = "(the message needs the API token)"

// withhold takes out the errors' messages, since ClickHouse's may quote a row. It changes
// nothing that p shares with the reading it was copied from.
func withhold(p *status.Pipeline) {
	hide := func(message *string) {
		if *message != "" {
			*message = withheld
		}
	}
	hide(&p.Error)
	p.Stages = slices.Clone(p.Stages)
	for i := range p.Stages {
		shards := slices.Clone(p.Stages[i].Shards)
		for j := range shards {
			hide(&shards[j].Error)
		}
		p.Stages[i].Shards = shards
	}
}

func (s *Server) serveHistory(w http.ResponseWriter, r *http.Request) error {
	if _, err := parameters(r); err != nil {
		return err
	}
	name := r.PathValue("pipeline")
	if !s.Monitor.Has(name) {
		return noPipeline(name)
	}
	return sendJSON(w, http.StatusOK, map[string][]monitor.Point{"points": s.Monitor.History(name)})
}
