package sequence

import (
	"errors"
	"net/http"

	"github.com/hivetail/hivetail/pkg/fault"
)

// HTTPPath is followed by a named sequence's name in idgen's HTTP API.
const HTTPPath = "/api/v1/sequences/"

// Operation is the part of a request's subject that says what to do.
type Operation string

// The operations of Leaser and of Named.
const (
	OpJoin   Operation = "pipeline.join"
	OpLease  Operation = "pipeline.lease"
	OpStart  Operation = "named.start"
	OpTake   Operation = "named.take"
	OpStatus Operation = "named.status"
)

// SubjectPrefix is followed by a sequence's encoded name.
func (n *NATS) SubjectPrefix(op Operation) string { return n.bucket + ".ids.v1." + string(op) + "." }

// Failure is an error as idgen sends it, over NATS and HTTP alike.
type Failure struct {
	Code    string `json:"code"`
	Message string `json:"error"`
}

const (
	codeUnavailable = "unavailable"
	codeFailed      = "failed"
)

type reason struct {
	code   string
	err    error
	status int
}

func reasons() []reason {
	return []reason{
		{"invalid", ErrInvalid, http.StatusBadRequest},
		{"missing", ErrMissing, http.StatusNotFound},
		{"mismatch", ErrMismatch, http.StatusConflict},
		{"stopped", ErrStopped, http.StatusConflict},
		{"exhausted", ErrExhausted, http.StatusConflict},
		{"fenced", ErrFenced, http.StatusConflict},
	}
}

// FailureOf describes an error, and gives its HTTP status.
func FailureOf(err error) (Failure, int) {
	for _, r := range reasons() {
		if errors.Is(err, r.err) {
			return Failure{r.code, err.Error()}, r.status
		}
	}
	if fault.IsUnavailable(err) {
		return Failure{codeUnavailable, err.Error()}, http.StatusServiceUnavailable
	}
	return Failure{codeFailed, err.Error()}, http.StatusInternalServerError
}

// Err gives an error that tests as the original did, or nil for the zero Failure.
func (f Failure) Err() error {
	switch f.Code {
	case "":
		return nil
	case codeUnavailable:
		return fault.Unavailablef("%s", f.Message)
	}
	return remoteError(f)
}

type remoteError Failure

func (e remoteError) Error() string { return e.Message }

func (e remoteError) Unwrap() error {
	for _, r := range reasons() {
		if r.code == e.Code {
			return r.err
		}
	}
	return nil
}
