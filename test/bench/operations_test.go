//go:build long && linux

package bench

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

// operated is a pipeline whose commands and calls are timed one by one.
type operated struct {
	*rig.Site
	t    *testing.T
	size string
	url  string
}

func (o *operated) report(what string, took time.Duration) {
	fmt.Printf("| %s | %s | %.1f ms |\n", o.size, what, took.Seconds()*1000)
}

func (o *operated) command(status int, line string) string {
	began := time.Now()
	result := o.Expect(status, append(strings.Fields(line), "-c", "hivetail.yaml")...)
	o.report(line, time.Since(began))
	return result.Stdout
}

// call reports the median of five.
func (o *operated) call(method, path, body string) (answer string) {
	var seconds []float64
	for range 5 {
		request, err := http.NewRequestWithContext(o.t.Context(), method, o.url+path, strings.NewReader(body))
		require.NoError(o.t, err)
		request.Header.Set("Content-Type", "application/json")
		began := time.Now()
		response, err := http.DefaultClient.Do(request)
		require.NoError(o.t, err)
		text, err := io.ReadAll(response.Body)
		require.NoError(o.t, err)
		require.NoError(o.t, response.Body.Close())
		require.Equal(o.t, http.StatusOK, response.StatusCode, "%s: %s", path, text)
		seconds, answer = append(seconds, time.Since(began).Seconds()), string(text)
	}
	o.report(method+" "+path, time.Duration(median(seconds)*float64(time.Second)))
	return answer
}

var pageURL = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

// TestOperations times every command and call on a pipeline. One row in a hundred is rejected.
func TestOperations(t *testing.T) {
	db := testenv.OwnClickHouse(t)
	for _, size := range []struct{ partitions, rows int }{{1, 1000}, {1, int(scaled(t, 4_000_000))}, {int(scaled(t, 1000)), 100}} {
		t.Run(fmt.Sprint(size.partitions, "x", size.rows), func(t *testing.T) {
			o := &operated{Site: rig.New(t), t: t, size: fmt.Sprint(size.partitions, " × ", size.rows, " rows")}
			var text []byte
			for n := range size.rows {
				if n%100 == 99 {
					text = append(text, "bad"...)
				}
				text = fmt.Appendf(text, "%d,%d,%d,/shop/item/%d\n", n, n*7919%1_000_003, n%350, n%9973)
			}
			for dt := range size.partitions {
				o.Write(fmt.Sprintf("warehouse/dt=%d/a", dt), string(text))
			}
			o.Write("events.sql", eventsDDL)
			db.Query(t, "CREATE TABLE t (n Int64, user_id Int64, area Int32, page String, dt String, id UInt64) ENGINE MergeTree ORDER BY (dt, n)")
			defer func() {
				for table := range strings.FieldsSeq(db.Query(t, "SHOW TABLES")) {
					db.Query(t, "DROP TABLE "+table+" SYNC")
				}
			}()
			o.Write("hivetail.yaml", fmt.Sprintf("listen: 127.0.0.1:0\nclickhouse: {url: %q}\n%s\npipelines: {p: {source: {ddl: events.sql, location: warehouse}, dedup: {},"+
				" count: [user_id], collect: [{by: [area], column: page}], id: {column: id}, sink: {table: t, max_rejects: 2%%}}}\n", db.URL(), brokers(t)))
			rejected := size.partitions * (size.rows / 100)

			o.command(0, "check")
			o.command(3, "run --once")
			o.command(0, "run --once")
			o.command(0, "status")
			o.command(0, "verify p")
			o.command(0, "verify p 0")
			o.command(0, "replay p --dry-run")
			require.Equal(t, rejected, strings.Count(o.command(0, "rejects p --format jsonl"), "\n"))
			o.command(0, "dups p --columns user_id --top 100")
			o.command(3, "reload p 0")
			o.command(0, "rejects p --retry")
			o.command(0, "replay p --into copy")
			require.Equal(t, fmt.Sprint(size.partitions*size.rows-rejected), db.Query(t, "SELECT count() FROM copy"))
			o.whileRunning()
			o.command(0, "reset p")
			o.command(0, "run --once")
			o.command(0, "verify p")
		})
	}
}

func (o *operated) whileRunning() {
	service := o.Start("run", "-c", "hivetail.yaml")
	rig.Await(o.t, true, func() bool {
		o.url = pageURL.FindString(service.Log())
		return o.url != "" && strings.Contains(o.Run("status", "--json", "--server", o.url).Stdout, "caught_up")
	})
	o.command(0, "dups p --columns user_id --min-count 1")
	o.command(0, "collect p --by area --column page")
	for _, path := range []string{"/", "/metrics", "/api/v1/status", "/api/v1/status?max_age=2&max_partitions=50"} {
		o.call(http.MethodGet, path, "")
	}
	for path := range strings.FieldsSeq(`history rejects tallies counts/user_id/value?value=7919 counts/user_id/values counts/user_id/repeated
		counts/user_id/top counts/user_id/distinct collect/area/page/group?value=1 collect/area/page/groups?limit=10`) {
		o.call(http.MethodGet, "/api/v1/pipelines/p/"+path, "")
	}
	o.call(http.MethodPut, "/api/v1/sequences/s", `{"start": 1}`)
	o.call(http.MethodPost, "/api/v1/sequences/s/ranges", `{"count": 100}`)
	o.call(http.MethodGet, "/api/v1/sequences/s", "")
	o.command(0, "pause p")
	o.command(0, "resume p")
	peak := peakOf(service.PID())
	service.Stop()
	fmt.Printf("| %s | the service's peak | %d MiB |\n", o.size, peak>>20)
}
