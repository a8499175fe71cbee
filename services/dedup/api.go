package dedup

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/tally"
)

const apiRoot = "/api/v1/pipelines/"

// maxScans is how many questions that hold more than one count in memory are answered at once.
const maxScans = 4

// Handler serves the pipeline's counts and sets under /api/v1/pipelines/NAME/, at tallies, counts/,
// collect/ and entries. Every answer is row data, and nothing changes any.
func (s *Service) Handler() http.Handler {
	mux := http.NewServeMux()
	route := func(path string, serve func(http.ResponseWriter, *http.Request) error) {
		mux.HandleFunc("GET "+apiRoot+"{pipeline}/"+path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.Header().Set("Cache-Control", "no-store")
			var err error
			if name := r.PathValue("pipeline"); name != s.options.Pipeline.Name {
				err = notFound{fault.Usagef("no pipeline %q is served here", name)}
			} else if _, err = url.ParseQuery(r.URL.RawQuery); err != nil {
				err = fault.Usagef("the query is not URL-encoded: %w", err)
			} else {
				err = serve(w, r)
			}
			if err != nil {
				sendJSON(w, statusOf(err), failure{err.Error()})
			}
		})
	}
	route("tallies", s.serveTallies)
	route("entries", s.serveEntries)
	route("counts/{key}/value", s.answer(countOfValue))
	route("counts/{key}/values", s.answer(valuesFrom(1)))
	route("counts/{key}/repeated", s.answer(valuesFrom(2)))
	route("counts/{key}/top", s.answer(topValues))
	route("counts/{key}/distinct", s.answer(distinctCount))
	route("collect/{key}/{column}/group", s.answer(oneGroup))
	route("collect/{key}/{column}/groups", s.answer(allGroups))
	return mux
}

type failure struct {
	Error string `json:"error"`
}

func statusOf(err error) int {
	switch {
	case errors.As(err, new(notFound)):
		return http.StatusNotFound
	case fault.IsUsage(err):
		return http.StatusBadRequest
	case fault.IsUnavailable(err):
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

func sendJSON(w http.ResponseWriter, status int, body any) {
	encoded, err := json.Marshal(body)
	if err != nil {
		sendJSON(w, http.StatusInternalServerError, failure{err.Error()})
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(encoded, '\n')) // fails only if the caller has left
}

func (s *Service) serveTallies(w http.ResponseWriter, _ *http.Request) error {
	type column struct {
		Name string `json:"name"`
		Type string `json:"type"`
	}
	type listed struct {
		Path   string   `json:"path"`
		Key    []column `json:"key"`
		Column *column  `json:"column,omitempty"`
	}
	list := []listed{}
	for _, t := range s.tallies {
		key := url.PathEscape(CountName(t.columns[:len(t.spec.Key)]))
		entry := listed{Path: "counts/" + key}
		for i, of := range t.spec.Key {
			entry.Key = append(entry.Key, column{t.columns[i], of.String()})
		}
		if t.spec.Value != nil {
			entry.Column = &column{t.columns[len(t.spec.Key)], t.spec.Value.String()}
			entry.Path = fmt.Sprintf("collect/%s/%s", key, url.PathEscape(entry.Column.Name))
		}
		list = append(list, entry)
	}
	sendJSON(w, http.StatusOK, fields{"tallies": list})
	return nil
}

// fields are those of a JSON object.
type fields map[string]any

// question reads a request's parameters, and says which entries it needs and what to make of them.
type question func(*tallied, *parameters) (tally.Filter, func(*tally.Stream) (fields, error))

// answer builds the whole answer before it sends any, so that none is ever cut short.
func (s *Service) answer(ask question) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		key := strings.Split(r.PathValue("key"), "+")
		name := CountName(key)
		if column := r.PathValue("column"); column != "" {
			name = CollectName(key, column)
		}
		t, err := s.tallyNamed(name)
		if err != nil {
			return err
		}
		if collected := r.PathValue("column") != ""; collected != (t.spec.Value != nil) {
			return notFound{fault.Usagef("%q is not served at this path: see tallies", name)}
		}
		query := &parameters{Values: r.URL.Query(), maxBytes: max(s.options.Store.Limit()/(2*maxScans), pageBytes)}
		selection := selectionOf(name, query.Values)
		filter, read := ask(t, query)
		if selection.Filter = filter; query.err != nil {
			return query.err
		}
		if oneCount := filter.To != nil && t.spec.Value == nil; !oneCount {
			if err := s.scans.Acquire(r.Context(), 1); err != nil {
				return err
			}
			defer s.scans.Release(1)
		}
		found, err := s.gather(r.Context(), t, &selection)
		if err != nil {
			return err
		}
		defer found.close()
		answer, err := read(tally.Merge(r.Context(), found.runs, filter))
		if err != nil {
			return err
		}
		answer["partitions"], answer["loading"] = len(found.Partitions), found.Loading()
		sendJSON(w, http.StatusOK, answer)
		return nil
	}
}
