// Package web tests the binary's HTTP server and status page against real servers and a real browser.
package web

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/status"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const token = "sésame-ouvre-toi"

// world is a site whose pipelines each load a table of their own name. An n above 255 is rejected.
type world struct {
	*rig.Site
	t  *testing.T
	db *testenv.Database
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{Site: rig.New(t), t: t, db: testenv.ClickHouse(t)}
	w.Write("events.sql", `CREATE TABLE shop.events (n int, word string, account bigint) PARTITIONED BY (dt string)
ROW FORMAT DELIMITED FIELDS TERMINATED BY '|'`)
	return w
}

// configure writes the configuration. pipelines has each one's further settings, as in a flow mapping.
func (w *world) configure(servers string, pipelines map[string]string) {
	config := fmt.Sprintf("listen: 127.0.0.1:0\napi: {token: %s}\n%s\npipelines:\n", token, servers)
	for name, settings := range pipelines {
		require.NoError(w.t, os.MkdirAll(w.Path(name), 0o755))
		config += fmt.Sprintf("  %s: {source: {ddl: events.sql, location: %[1]s, settle: 300ms}, sink: {table: %s.%[1]s, types: {n: UInt8}}, %[3]s}\n",
			name, w.db.Name, settings)
	}
	w.Write("hivetail.yaml", config)
}

func (w *world) put(pipeline, file string, lines ...string) {
	w.Write(filepath.Join(pipeline, file), strings.Join(append(lines, ""), "\n"))
}

// service is a running process.
type service struct {
	*rig.Process
	t   *testing.T
	url string
}

var started = regexp.MustCompile(`msg=started .* status=(\S+)`)

func (w *world) start(role string, flags ...string) *service {
	w.t.Helper()
	s := &service{Process: w.Start(append([]string{role, "-c", "hivetail.yaml"}, flags...)...), t: w.t}
	rig.Await(w.t, true, func() bool { return started.MatchString(s.Log()) })
	s.url = started.FindStringSubmatch(s.Log())[1]
	rig.Await(w.t, "200 ok", func() string { return s.call(http.MethodGet, "/readyz", "") })
	return s
}

// call sends a request with the token, and gives the status code and the body.
func (s *service) call(method, path, body string) string {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	require.NoError(s.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	answer, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	require.NoError(s.t, response.Body.Close())
	return fmt.Sprint(response.StatusCode, " ", strings.TrimSpace(string(answer)))
}

func (s *service) get(path string) string {
	s.t.Helper()
	return s.call(http.MethodGet, path, "")
}

func (s *service) status(pipeline string) *status.Pipeline {
	s.t.Helper()
	var all status.Deployment
	answer := s.get("/api/v1/status?pipeline=" + pipeline)
	require.NoError(s.t, json.Unmarshal([]byte(strings.TrimPrefix(answer, "200 ")), &all), answer)
	return all.Pipelines[0]
}

// metric is the value of a series, spelled as in the exposition, or -1 if there is none.
func (s *service) metric(series string) float64 {
	s.t.Helper()
	for line := range strings.SplitSeq(s.get("/metrics"), "\n") {
		if value, found := strings.CutPrefix(line, series+" "); found {
			n, err := strconv.ParseFloat(value, 64)
			require.NoError(s.t, err)
			return n
		}
	}
	return -1
}
