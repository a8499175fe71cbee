package clickhouse

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"
)

// A statement may run for as long as it needs. While it does, the server is pinged, so that one
// that has frozen is noticed.
const (
	connectTimeout = 10 * time.Second
	pingInterval   = 5 * time.Second
	pingTimeout    = 25 * time.Second
	// idleTimeout lies under the shortest default keep-alive of any ClickHouse version.
	idleTimeout = 2 * time.Second
)

var errFrozen = errors.New("it stopped answering for " + pingTimeout.String())

// payload is a request body that the driver cannot make. Its InsertFormat cuts a statement down
// to the table and columns, which would silently drop the SELECT that fences an insert.
type payload struct {
	contentType string
	body        io.Reader
}

type payloadKey struct{}

// carrier is the statement that the driver is given, in place of which a payload is sent.
const carrier = "-- payload"

// transport puts payloads into the driver's requests, and watches over the server.
type transport struct {
	*http.Transport
	clientCertificate bool
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, stop := context.WithCancelCause(request.Context())
	request = request.Clone(ctx)
	if !t.clientCertificate {
		// The driver takes TLS with no password to mean a login by certificate.
		request.Header.Del("X-ClickHouse-SSL-Certificate-Auth")
	}
	if p, ok := ctx.Value(payloadKey{}).(payload); ok && request.ContentLength == int64(len(carrier)) {
		request.Body, request.GetBody, request.ContentLength = io.NopCloser(p.body), nil, -1
		request.Header.Set("Content-Type", p.contentType)
	} else if query := request.URL.Query(); query.Has("query_id") {
		// The driver greets a new connection with the statement's settings. The server may still list
		// the greeting when the statement comes, and would then refuse its ID.
		query.Del("query_id")
		request.URL.RawQuery = query.Encode()
	}
	go t.watch(ctx, stop, url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host, Path: "/ping"})
	response, err := t.Transport.RoundTrip(request)
	if err != nil {
		stop(nil)
		return nil, err
	}
	response.Body = watchedBody{response.Body, stop}
	return response, nil
}

// watch ends with the request, and ends the request if the server falls silent.
func (t transport) watch(ctx context.Context, stop context.CancelCauseFunc, ping url.URL) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pingInterval):
		}
		if errors.Is(t.ping(ctx, ping), context.DeadlineExceeded) {
			stop(errFrozen)
		}
	}
}

func (t transport) ping(ctx context.Context, ping url.URL) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, ping.String(), nil)
	if err != nil {
		return err
	}
	response, err := t.Transport.RoundTrip(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

type watchedBody struct {
	io.ReadCloser
	stop context.CancelCauseFunc
}

func (b watchedBody) Close() error {
	defer b.stop(nil)
	return b.ReadCloser.Close()
}
