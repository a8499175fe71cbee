package web

import (
	"math"
	"net/http"
	"slices"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/rejects"
)

// With rejects.MaxText, these bound the memory that listing rejected rows takes.
const (
	parallelScans = 2
	mostRejects   = 500
)

// rejectedRow has the fields of `hivetail rejects`.
type rejectedRow struct {
	Partition string `json:"partition"`
	File      string `json:"file"`
	Row       int64  `json:"row"`
	Column    string `json:"column"`
	Reason    string `json:"reason"`
	Text      string `json:"text"`
}

type rejectsPage struct {
	Total   int           `json:"total"`
	Rejects []rejectedRow `json:"rejects"` // newest first
	Next    *int          `json:"next"`    // the `before` that gives the older ones
}

func (s *Server) pipelineOf(r *http.Request) (Pipeline, error) {
	name := r.PathValue("pipeline")
	if p := s.Pipelines[name]; p != nil {
		return p, nil
	}
	return nil, noPipeline(name)
}

func (s *Server) serveRejects(w http.ResponseWriter, r *http.Request) error {
	p, err := s.pipelineOf(r)
	if err != nil {
		return err
	}
	query, err := parameters(r, "partition", "limit", "before")
	if err != nil {
		return err
	}
	limit, err := count(query, "limit", 100, mostRejects)
	if err != nil {
		return err
	}
	before, err := count(query, "before", math.MaxInt, math.MaxInt)
	if err != nil {
		return err
	}
	if err := s.scans.Acquire(r.Context(), 1); err != nil {
		return err
	}
	page := rejectsPage{Rejects: []rejectedRow{}}
	err = p.Rejects(r.Context(), query.Get("partition"), func(e rejects.Entry) error {
		if page.Total++; page.Total <= before {
			page.Rejects = append(page.Rejects, rejectedRow{e.Partition, e.File, e.Row.Row, e.Column, e.Reason, e.Text})
			page.Rejects = page.Rejects[max(len(page.Rejects)-limit, 0):]
		}
		return nil
	})
	if s.scans.Release(1); err != nil {
		return err
	}
	slices.Reverse(page.Rejects)
	if older := min(before, page.Total) - len(page.Rejects); older > 0 && limit > 0 {
		page.Next = &older
	}
	return sendJSON(w, http.StatusOK, page)
}

func (s *Server) serveTallies(w http.ResponseWriter, r *http.Request) error {
	p, err := s.pipelineOf(r)
	if err != nil {
		return err
	}
	tallies, err := p.Tallies()
	if fault.IsUsage(err) {
		return notFound{err}
	} else if err != nil {
		return err
	}
	tallies.ServeHTTP(w, r)
	return nil
}

func (s *Server) serveSequences(w http.ResponseWriter, r *http.Request) error {
	if s.sequences == nil {
		return notFoundf("this process grants no IDs: ask one that runs `hivetail idgen` or `hivetail run`")
	}
	s.sequences.ServeHTTP(w, r)
	return nil
}
