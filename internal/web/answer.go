package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/hivetail/hivetail/pkg/fault"
)

// failure is the body of every refusal.
type failure struct {
	Error string `json:"error"`
}

type notFound struct{ error }

func notFoundf(format string, args ...any) error { return notFound{fmt.Errorf(format, args...)} }

// endpoint is a handler that fails before it has written anything.
type endpoint func(http.ResponseWriter, *http.Request) error

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch err := e(w, r); {
	case err == nil:
	case errors.As(err, new(notFound)):
		sendError(w, http.StatusNotFound, err.Error())
	case fault.IsUsage(err):
		sendError(w, http.StatusBadRequest, err.Error())
	case fault.IsUnavailable(err):
		sendError(w, http.StatusServiceUnavailable, err.Error())
	default:
		sendError(w, http.StatusInternalServerError, err.Error())
	}
}

func sendError(w http.ResponseWriter, code int, message string) {
	_ = sendJSON(w, code, failure{message}) // a string can always be encoded
}

func sendJSON(w http.ResponseWriter, code int, body any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = w.Write(append(encoded, '\n')) // fails only if the caller has left
	return nil
}

// parameters reads a query, in which a misspelt name must not pass for an absent one.
func parameters(r *http.Request, known ...string) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, fault.Usagef("the query is not URL-encoded: %w", err)
	}
	for name, values := range query {
		if !slices.Contains(known, name) {
			return nil, fault.Usagef("unknown parameter %q; this route takes [%s]", name, strings.Join(known, " "))
		}
		if len(values) > 1 {
			return nil, fault.Usagef("give the parameter %s only once", name)
		}
	}
	return query, nil
}

// count reads a parameter that is a whole number from 0 to most.
func count(query url.Values, name string, absent, most int) (int, error) {
	if !query.Has(name) {
		return absent, nil
	}
	n, err := strconv.Atoi(query.Get(name))
	if err != nil || n < 0 || n > most {
		return 0, fault.Usagef("%s must be a whole number from 0 to %d", name, most)
	}
	return n, nil
}
