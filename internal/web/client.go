package web

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/status"
)

// Client calls other processes of the deployment. It goes through no proxy and follows no redirect,
// so the token goes only where the caller sends it, and it has no time-out, since answers stream.
func Client(token string) *http.Client {
	transport := &http.Transport{
		DialContext: (&net.Dialer{Timeout: 5 * time.Second}).DialContext, TLSHandshakeTimeout: 10 * time.Second, IdleConnTimeout: time.Minute,
	}
	return &http.Client{
		Transport:     bearer{transport, strings.TrimSpace(token)},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type bearer struct {
	*http.Transport
	token string
}

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	if b.token != "" {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+b.token)
	}
	return b.Transport.RoundTrip(r)
}

// FetchStatus asks a running process for one pipeline's status, or with no name for all.
func FetchStatus(ctx context.Context, client *http.Client, server *url.URL, pipeline string) ([]*status.Pipeline, error) {
	address := server.String() + statusPath + "?" + url.Values{"pipeline": {pipeline}}.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, fault.Unavailablef("no answer from %s: %w; check that hivetail runs and listens there", server, wrapped.Err)
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }() // it was only read
	var answer struct {
		status.Deployment
		failure
	}
	switch err := json.NewDecoder(response.Body).Decode(&answer); {
	case ctx.Err() != nil:
		return nil, fault.Unavailablef("no whole answer from %s: %w", server, ctx.Err())
	case err == nil && response.StatusCode == http.StatusOK && isWhole(answer.Pipelines):
		return answer.Pipelines, nil
	case err != nil || answer.Error == "":
		return nil, fault.Usagef("%s answered %s, but not with hivetail's status: check the URL", server, response.Status)
	case response.StatusCode >= http.StatusInternalServerError:
		return nil, fault.Unavailablef("%s: %s", server, answer.Error)
	default:
		return nil, fault.Usagef("%s: %s", server, answer.Error)
	}
}

func isWhole(pipelines []*status.Pipeline) bool {
	for _, p := range pipelines {
		if p == nil || p.Verdict == "" {
			return false
		}
	}
	return pipelines != nil
}
