package idgen

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/hivetail/hivetail/pkg/sequence"
)

// Path is where Handler must be mounted, with nothing stripped.
const Path = sequence.HTTPPath

// Handler serves named sequences, and never a pipeline's. It works without Run, and leaves
// authentication to whoever mounts it.
func (s *Service) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET "+Path+"{name}", s.serve(sequence.OpStatus))
	mux.Handle("PUT "+Path+"{name}", s.serve(sequence.OpStart))
	mux.Handle("POST "+Path+"{name}/ranges", s.serve(sequence.OpTake))
	return mux
}

func (s *Service) serve(op sequence.Operation) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		reply, err := s.call(op, r)
		status := http.StatusOK
		if err != nil {
			reply, status = sequence.FailureOf(err)
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(reply) // it fails only if the caller has gone
	}
}

func (s *Service) call(op sequence.Operation, r *http.Request) (any, error) {
	// Ignoring the customary header would give a repeated request a second range.
	if r.Header.Get("Idempotency-Key") != "" {
		return nil, fmt.Errorf("%w: send the key as idempotency_key in the body, not as a header", sequence.ErrInvalid)
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxRequestBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", sequence.ErrInvalid, err)
	}
	return s.operations[op](r.Context(), r.PathValue("name"), body)
}
