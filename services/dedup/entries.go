package dedup

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/stored"
	"github.com/hivetail/hivetail/pkg/tally"
)

// The entries route is how replicas and commands read a tally whole: a line with a Description, and
// then one sorted run, as tally.Stream.Send writes it.

// Description says what entries mean.
type Description struct {
	Coverage
	Incarnation string     `json:"incarnation"`
	Columns     []string   `json:"columns"` // those of the key, then the collected one
	Spec        tally.Spec `json:"spec"`
}

func (s *Service) serveEntries(w http.ResponseWriter, r *http.Request) error {
	query := parameters{Values: r.URL.Query()}
	selection := selectionOf(query.Get("name"), query.Values)
	selection.Filter = tally.Filter{From: query.key("from"), To: query.key("to"), MinCount: query.number("min_count", 0, 0, maxNumber)}
	index := query.number("shard", -1, 0, int64(len(s.shards)-1))
	t, err := s.tallyNamed(selection.Name)
	if err != nil {
		return err
	}
	if query.err != nil {
		return query.err
	}
	var found *source
	if index < 0 {
		found, err = s.gather(r.Context(), t, &selection)
	} else {
		found, err = s.shards[index].snapshot(r.Context(), t, &selection)
	}
	if err != nil {
		return err
	}
	defer found.close()
	w.Header().Set("Content-Type", "application/octet-stream")
	out := bufio.NewWriterSize(w, 64<<10)
	description := stored.Encode(stateVersion, Description{found.Coverage, s.options.Incarnation, t.columns, t.spec})
	// From here on an error cannot be sent, but the reader misses the run's end.
	if _, err := out.Write(append(description, '\n')); err == nil {
		_ = tally.Merge(r.Context(), found.runs, selection.Filter).Send(out)
		_ = out.Flush()
	}
	return nil
}

// Client reads a pipeline's live state over HTTP.
type Client struct {
	HTTP     *http.Client
	BaseURL  string // of the process, without the API's path
	Pipeline string
}

// Entries is a tally, merged over shards. It must be closed.
type Entries struct {
	Description
	*tally.Stream
	io.Closer
}

// Entries starts reading the selected entries.
func (c Client) Entries(ctx context.Context, selection Selection) (*Entries, error) {
	description, pages, body, err := c.open(ctx, selection, url.Values{})
	if err != nil {
		return nil, err
	}
	return &Entries{description, tally.Merge(ctx, []tally.Pages{pages}, tally.Filter{}), body}, nil
}

// peerPatience is how long a replica may be silent before it is taken to be frozen.
const peerPatience = 20 * time.Second

// shard reads one shard from the replica that owns it.
func (c Client) shard(ctx context.Context, index int, incarnation string, t *tallied, selection Selection) (*source, error) {
	selection.Filter.MinCount = 0 // applies to the sum of all shards
	ctx, cancel := context.WithCancel(ctx)
	silence := time.AfterFunc(peerPatience, cancel)
	description, pages, body, err := c.open(ctx, selection, url.Values{"shard": {strconv.Itoa(index)}})
	if silence.Stop(); err != nil {
		cancel()
		return nil, err
	}
	found := &source{
		Coverage: description.Coverage,
		runs: []tally.Pages{func() ([]byte, error) {
			silence.Reset(peerPatience)
			defer silence.Stop()
			return pages()
		}},
		close: func() {
			_ = body.Close() // nothing was written
			cancel()
		},
	}
	if description.Incarnation != incarnation || description.Spec.Layout() != t.spec.Layout() {
		found.close()
		return nil, fault.Unavailablef("the replica at %s has other topics or column types than this one", c.BaseURL)
	}
	return found, nil
}

func (c Client) open(ctx context.Context, selection Selection, query url.Values) (description Description, _ tally.Pages, _ io.Closer, _ error) {
	query.Set("name", selection.Name)
	query.Set("partition", selection.Partition)
	query["partitions"] = selection.Ranges
	query.Set("from", base64.RawURLEncoding.EncodeToString(selection.Filter.From))
	query.Set("to", base64.RawURLEncoding.EncodeToString(selection.Filter.To))
	query.Set("min_count", strconv.FormatInt(selection.Filter.MinCount, 10))
	address := strings.TrimSuffix(c.BaseURL, "/") + apiRoot + url.PathEscape(c.Pipeline) + "/entries?" + query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return description, nil, nil, err
	}
	response, err := c.HTTP.Do(request)
	if err != nil {
		return description, nil, nil, fault.Unavailablef("cannot ask for the state of pipeline %s: %w", c.Pipeline, err)
	}
	body := bufio.NewReaderSize(response.Body, 64<<10)
	if response.StatusCode != http.StatusOK {
		err = refusal(response, body)
	} else if line, readErr := body.ReadBytes('\n'); readErr != nil {
		err = fault.Unavailablef("the answer from %s is cut short: %w", c.BaseURL, readErr)
	} else {
		err = stored.Decode(stateVersion, line, &description)
	}
	if err != nil {
		_ = response.Body.Close() // the error above says more
		return description, nil, nil, err
	}
	return description, tally.Receive(body), response.Body, nil
}

// refusal turns an error's response back into the error.
func refusal(response *http.Response, body io.Reader) error {
	var refused failure
	if json.NewDecoder(io.LimitReader(body, 1<<20)).Decode(&refused) != nil || refused.Error == "" {
		return fault.Unavailablef("%s answered %s", response.Request.URL.Host, response.Status)
	}
	switch response.StatusCode {
	case http.StatusBadRequest, http.StatusNotFound:
		return fault.Usagef("%s", refused.Error)
	case http.StatusServiceUnavailable:
		return fault.Unavailablef("%s", refused.Error)
	default:
		return fmt.Errorf("%s answered %s: %s", response.Request.URL.Host, response.Status, refused.Error)
	}
}
