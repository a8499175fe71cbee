package web

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/monitor"
	"github.com/hivetail/hivetail/pkg/rejects"
	"github.com/hivetail/hivetail/pkg/status"
)

// fiveRejects is a pipeline that has rejected its first five rows.
type fiveRejects struct{ tallies http.HandlerFunc }

func (fiveRejects) Rejects(_ context.Context, _ string, visit func(rejects.Entry) error) error {
	for row := range int64(5) {
		if err := visit(rejects.Entry{Row: rejects.Row{Row: row + 1}}); err != nil {
			return err
		}
	}
	return nil
}

func (f fiveRejects) Tallies() (http.Handler, error) { return f.tallies, nil }

func answerNothing(http.ResponseWriter, *http.Request) {}

const quotedRow = "constraint violated by 'Ada'"

type running struct {
	t    *testing.T
	url  string // on loopback, wherever it listens
	stop func()
}

func start(t *testing.T, listen string, api config.API, tallies http.HandlerFunc) running {
	t.Helper()
	m := monitor.New([]monitor.Source{{Name: "p", Trouble: func() error { return nil }, Read: func(context.Context) (*status.Pipeline, error) {
		return &status.Pipeline{
			Name: "p", At: time.Now(), Verdict: status.Stalled, Error: quotedRow,
			Stages: []status.Stage{{Shards: []status.Shard{{Error: quotedRow}}}},
		}, nil
	}}})
	s, err := Listen(Options{
		Listen: listen, API: api, Monitor: m, Metrics: http.HandlerFunc(answerNothing),
		Pipelines: map[string]Pipeline{"p": fiveRejects{tallies}}, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	s.Ready(http.HandlerFunc(answerNothing))
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	var served error
	serving.Go(func() { m.Run(ctx) })
	serving.Go(func() { served = s.Serve(ctx) })
	stop := func() {
		cancel()
		serving.Wait()
		require.NoError(t, served)
	}
	t.Cleanup(stop)
	return running{t, fmt.Sprint("http://127.0.0.1:", s.listener.Addr().(*net.TCPAddr).Port), stop}
}

// call sends "METHOD PATH" with headers spelled "Name: value".
func (r running) call(route string, headers ...string) (int, string) {
	r.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.url+path, nil)
	require.NoError(r.t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(r.t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(r.t, err)
	require.NoError(r.t, response.Body.Close())
	return response.StatusCode, string(body)
}

func TestWhoIsAnswered(t *testing.T) {
	const right = "Authorization: Bearer secret"
	for name, c := range map[string]struct {
		listen, token string
		headers       []string
		open, private int
	}{
		"loopback":                     {"127.0.0.1:0", "", nil, 200, 200},
		"loopback by name":             {"127.0.0.1:0", "", []string{"Host: LocalHost:1"}, 200, 200},
		"loopback by IPv6":             {"127.0.0.1:0", "", []string{"Host: [::1]:1"}, 200, 200},
		"loopback by the advertised":   {"127.0.0.1:0", "", []string{"Host: hivetail.example"}, 200, 200},
		"loopback without its token":   {"127.0.0.1:0", "secret", nil, 200, 401},
		"loopback with its token":      {"127.0.0.1:0", "secret", []string{right}, 200, 200},
		"anywhere, no token set":       {":0", "", nil, 200, 403},
		"anywhere, an empty token":     {":0", "", []string{"Authorization: Bearer "}, 200, 403},
		"anywhere, a wrong token":      {":0", "secret", []string{"Authorization: Bearer secre"}, 200, 401},
		"anywhere, another scheme":     {":0", "secret", []string{"Authorization: Basic secret"}, 200, 401},
		"anywhere, the token":          {":0", "secret\n", []string{right, "Host: service.example"}, 200, 200},
		"the page's own request":       {"127.0.0.1:0", "", []string{"Sec-Fetch-Site: same-origin"}, 200, 200},
		"another site":                 {"127.0.0.1:0", "", []string{"Sec-Fetch-Site: cross-site"}, 403, 403},
		"another port":                 {"127.0.0.1:0", "", []string{"Sec-Fetch-Site: same-site"}, 403, 403},
		"another origin, with a token": {":0", "secret", []string{right, "Origin: http://other.example"}, 403, 403},
		"a sandboxed page":             {"127.0.0.1:0", "", []string{"Origin: null"}, 403, 403},
		"a rebound name":               {"127.0.0.1:0", "", []string{"Host: localhost.other.example", "Sec-Fetch-Site: same-origin"}, 403, 403},
		"a rebound name, anywhere":     {":0", "secret", []string{"Host: other.example", "Sec-Fetch-Site: same-origin"}, 200, 401},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, c.listen, config.API{Token: c.token, Advertise: "https://hivetail.example/"}, answerNothing)
			for _, route := range []string{"GET /healthz", "GET /readyz", "GET /metrics", "GET /page/app.js", "GET /api/v1/status", "GET /api/v1/pipelines/p/history"} {
				code, _ := s.call(route, c.headers...)
				require.Equal(t, c.open, code, route)
			}
			for _, route := range []string{"GET /api/v1/pipelines/p/rejects", "GET /api/v1/pipelines/p/counts/a/top", "HEAD /api/v1/pipelines/p/entries",
				"POST /api/v1/sequences/a/ranges", "GET /api/v1/sequences/a", "GET /debug/pprof/", "GET /debug/pprof/goroutine"} {
				code, _ := s.call(route, c.headers...)
				require.Equal(t, c.private, code, route)
			}
			_, body := s.call("GET /api/v1/status", c.headers...)
			require.Equal(t, c.private == 200, strings.Contains(body, "Ada"), body)
		})
	}
}

func TestWithholdingLeavesTheSharedReadingAlone(t *testing.T) {
	s := start(t, "127.0.0.1:0", config.API{Token: "secret"}, answerNothing)
	_, body := s.call("GET /api/v1/status")
	require.Equal(t, 2, strings.Count(body, withheld))
	_, body = s.call("GET /api/v1/status?max_age=3600", "Authorization: Bearer secret")
	require.Equal(t, 2, strings.Count(body, quotedRow))
}

func TestRejectedRowsComeInPages(t *testing.T) {
	s := start(t, "127.0.0.1:0", config.API{}, answerNothing)
	var rows []int64
	for query := "limit=2"; ; {
		var page rejectsPage
		_, body := s.call("GET /api/v1/pipelines/p/rejects?" + query)
		require.NoError(t, json.Unmarshal([]byte(body), &page))
		require.Equal(t, 5, page.Total)
		for _, r := range page.Rejects {
			rows = append(rows, r.Row)
		}
		if page.Next == nil {
			break
		}
		query = fmt.Sprint("limit=2&before=", *page.Next)
	}
	require.Equal(t, []int64{5, 4, 3, 2, 1}, rows)
}

func TestWrongRequestsAreExplained(t *testing.T) {
	s := start(t, "127.0.0.1:0", config.API{}, answerNothing)
	for path, want := range map[string]string{
		"status?pipline=p":              `400 .*unknown parameter \\"pipline\\"`,
		"status?pipeline=p&pipeline=q":  "400 .*only once",
		"status?max_partitions=-1":      "400 .*whole number",
		"status?pipeline=%zz":           "400 .*not URL-encoded",
		"status?pipeline=q":             "404 .*no pipeline",
		"pipelines/q/history":           "404 .*no pipeline",
		"pipelines/q/tallies":           "404 .*no pipeline",
		"pipelines/p/rejects?limit=501": "400 .*from 0 to 500",
	} {
		code, body := s.call("GET /api/v1/" + path)
		require.Regexp(t, want, fmt.Sprint(code, " ", body))
	}
}

func TestNoAnswerOutlivesTheServer(t *testing.T) {
	var ended atomic.Bool
	s := start(t, "127.0.0.1:0", config.API{Token: "secret"}, func(w http.ResponseWriter, r *http.Request) {
		defer ended.Store(true)
		for http.NewResponseController(w).Flush() == nil && r.Context().Err() == nil {
			_, _ = w.Write(make([]byte, 1<<16)) // it blocks, as the caller reads nothing
		}
	})
	response, err := Client("secret").Get(s.url + "/api/v1/pipelines/p/entries")
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode)
	s.stop()
	require.True(t, ended.Load())
	_, err = io.Copy(io.Discard, response.Body)
	require.Error(t, err, "an answer cut short must not pass for a whole one")
	require.NoError(t, response.Body.Close())
}

func TestOnlyTheDefaultAddressGivesWay(t *testing.T) {
	logger := slog.New(slog.DiscardHandler)
	first, err := listen(config.Default().Listen, logger)
	require.NoError(t, err)
	second, err := listen(config.Default().Listen, logger)
	require.NoError(t, err)
	require.True(t, second.Addr().(*net.TCPAddr).IP.IsLoopback())
	_, err = listen(second.Addr().String(), logger)
	require.True(t, fault.IsUsage(err), err)
	require.NoError(t, first.Close())
	require.NoError(t, second.Close())
}

func TestTheURLForPeers(t *testing.T) {
	anywhere := &net.TCPAddr{IP: net.IPv6unspecified, Port: 81}
	u, err := reachableURL("", anywhere)
	require.NoError(t, err)
	require.False(t, net.ParseIP(u.Hostname()).IsUnspecified())
	require.Equal(t, "81", u.Port())
	for advertised, want := range map[string]string{"pod:81": "http://pod:81", "https://[fd00::1]:81/a/": "https://[fd00::1]:81/a"} {
		u, err := reachableURL(advertised, anywhere)
		require.NoError(t, err)
		require.Equal(t, want, u.String())
	}
	for _, advertised := range []string{"http://:81", "ftp://pod", "http://ada:hunter2@pod", "http://pod?a", "http://"} {
		_, err := reachableURL(advertised, anywhere)
		require.True(t, fault.IsUsage(err), advertised)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
