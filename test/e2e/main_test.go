// Package e2e runs the binary as users do, against real servers.
package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/status"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const eventsDDL = `CREATE TABLE shop.events (n int, word string) PARTITIONED BY (dt string)
ROW FORMAT DELIMITED FIELDS TERMINATED BY ','`

// world is a site with one pipeline, p, from the table events into the table t.
type world struct {
	*rig.Site
	t  *testing.T
	db *testenv.Database

	// These are written into the configuration by configure.
	servers, source, sink string
	location, clickhouse  string
}

func newWorld(t *testing.T, pipeline string) *world {
	t.Helper()
	w := &world{Site: rig.New(t), t: t, db: testenv.ClickHouse(t), location: "warehouse"}
	w.clickhouse = w.db.URL()
	w.Write("events.sql", eventsDDL)
	require.NoError(t, os.Mkdir(w.Path("warehouse"), 0o755))
	w.configure(pipeline)
	return w
}

// brokers is the configuration of a Kafka and a NATS for this test.
func brokers(t *testing.T, prefix string) string {
	t.Helper()
	return fmt.Sprintf("kafka: {brokers: [%q], topic_prefix: %s}\nnats: {url: %q}", testenv.Kafka(t).Brokers[0], prefix, testenv.NATS(t).URL())
}

// eachLog runs a test on the embedded log and on Kafka.
func eachLog(t *testing.T, pipeline string, test func(t *testing.T, w *world)) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		test(t, newWorld(t, pipeline))
	})
	t.Run("kafka", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t, pipeline)
		w.servers = brokers(t, fmt.Sprint("test", time.Now().UnixNano()))
		w.configure(pipeline)
		test(t, w)
	})
}

// configure writes the configuration. pipeline holds further settings, as in a flow mapping.
func (w *world) configure(pipeline string) {
	w.Write("hivetail.yaml", fmt.Sprintf(`listen: 127.0.0.1:0
clickhouse: {url: %q}
%s
pipelines:
  p: {source: {ddl: events.sql, location: %q, settle: 300ms, %s}, sink: {table: %s.t, %s}, %s}
`, w.clickhouse, w.servers, w.location, w.source, w.db.Name, w.sink, pipeline))
}

func withConfig(args []string) []string { return append(args, "-c", "hivetail.yaml") }

func (w *world) expect(status int, args ...string) rig.Result {
	w.t.Helper()
	return w.Expect(status, withConfig(args)...)
}

func (w *world) ok(args ...string) string {
	w.t.Helper()
	return w.expect(0, args...).Stdout
}

func (w *world) start(args ...string) *rig.Process { return w.Start(withConfig(args)...) }

var duration = regexp.MustCompile(`, in [0-9.]+ s`)

// once runs the pipeline once, and returns its summary without the time.
func (w *world) once(status int) string {
	w.t.Helper()
	return strings.TrimSpace(duration.ReplaceAllString(w.expect(status, "run", "--once").Stdout, ""))
}

// put writes a file of the table with these lines.
func (w *world) put(name string, lines ...string) {
	w.Write(filepath.Join("warehouse", name), strings.Join(append(lines, ""), "\n"))
}

func (w *world) remove(name string) { require.NoError(w.t, os.RemoveAll(w.Path("warehouse/"+name))) }

func (w *world) query(sql string) string { return w.db.Query(w.t, sql) }

// rows spells the table's rows as dt:n:word, in order. It is empty while there is no table.
func (w *world) rows() string {
	if w.query("EXISTS t") == "0" {
		return ""
	}
	return w.query(`SELECT arrayStringConcat(arraySort(groupArray(concat(dt, ':', ifNull(toString(n), 'NULL'), ':', ifNull(word, 'NULL')))), ' ') FROM t`)
}

func (w *world) awaitRows(want string) {
	w.t.Helper()
	rig.Await(w.t, want, w.rows)
}

// ids says whether the IDs are exactly 1 to the number of rows, and that number.
func (w *world) ids() string {
	return w.query("SELECT if(min(id) = 1 AND max(id) = count() AND uniqExact(id) = count(), 'gapless', 'not gapless'), count() FROM t")
}

func (w *world) status() *status.Pipeline {
	w.t.Helper()
	result := w.Run(withConfig([]string{"status", "--json"})...)
	var all status.Deployment
	require.NoError(w.t, json.Unmarshal([]byte(result.Stdout), &all), "%s", result)
	return all.Pipelines[0]
}

// oneLine checks that a command has failed with one line that has all these parts.
func oneLine(t *testing.T, result rig.Result, parts ...string) {
	t.Helper()
	require.Equal(t, 1, strings.Count(result.Stderr, "\n"), "%s", result)
	for _, part := range parts {
		require.Contains(t, result.Stderr, part)
	}
}
