package idclient

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/sequence"
)

const (
	requestTimeout = 15 * time.Second
	maxReplyBytes  = 64 << 10
)

// HTTP is idgen's HTTP API. It sends each request once.
type HTTP struct {
	URL    string       // such as http://127.0.0.1:8080
	Token  string       // the server's api.token, if it has one
	Client *http.Client // nil: http.DefaultClient
}

var _ sequence.Named = HTTP{}

// Start implements sequence.Named.
func (h HTTP) Start(ctx context.Context, name string, request sequence.StartRequest) (status sequence.Status, err error) {
	err = h.call(ctx, http.MethodPut, name, "", request, &status)
	return status, err
}

// Status implements sequence.Named.
func (h HTTP) Status(ctx context.Context, name string) (status sequence.Status, err error) {
	err = h.call(ctx, http.MethodGet, name, "", nil, &status)
	return status, err
}

// Take implements sequence.Named.
func (h HTTP) Take(ctx context.Context, name string, request sequence.TakeRequest) (granted sequence.Range, err error) {
	err = h.call(ctx, http.MethodPost, name, "/ranges", request, &granted)
	if err == nil && (granted.First == 0 || granted.Count != request.Count) {
		return sequence.Range{}, errors.New("the answer is not the range that was asked for: check that the URL is hivetail's")
	}
	return granted, err
}

func (h HTTP) call(ctx context.Context, method, name, suffix string, request, reply any) error {
	var body []byte
	if request != nil {
		var err error
		if body, err = json.Marshal(request); err != nil {
			return err
		}
	}
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// A name of dots alone would otherwise be taken for a step in the path.
	path := sequence.HTTPPath + strings.ReplaceAll(url.PathEscape(name), ".", "%2E") + suffix
	r, err := http.NewRequestWithContext(limited, method, strings.TrimSuffix(h.URL, "/")+path, bytes.NewReader(body))
	if err != nil || r.URL.Host == "" {
		return fault.Usagef("idgen's URL must look like http://host:8080")
	}
	r.Header.Set("Content-Type", "application/json")
	if h.Token != "" {
		r.Header.Set("Authorization", "Bearer "+h.Token)
	}
	response, err := cmp.Or(h.Client, http.DefaultClient).Do(r)
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
		err = errors.Join(err, response.Body.Close())
	}
	if err != nil {
		return cmp.Or(ctx.Err(), fault.Unavailablef("cannot reach idgen: %w", err))
	}
	if response.StatusCode == http.StatusOK {
		return sequence.DecodeReply(body, reply)
	}
	var failure sequence.Failure
	if json.Unmarshal(body, &failure) == nil && failure.Code != "" {
		return failure.Err()
	}
	if response.StatusCode >= http.StatusInternalServerError {
		return fault.Unavailablef("idgen at %s answered %s", r.URL.Host, response.Status)
	}
	return fmt.Errorf("idgen at %s answered %s: check the URL, the token and the sequence's name", r.URL.Host, response.Status)
}
