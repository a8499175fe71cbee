package web

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/status"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

func TestASwapThatIsDueCountsAsLag(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var refusals atomic.Int64
	var allowed atomic.Bool
	pass := testenv.Forward(w.db.Server.HTTPAddr)
	clickhouse := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || !allowed.Load() && bytes.Contains(body, []byte("REPLACE PARTITION")) {
			refusals.Add(1)
			panic(http.ErrAbortHandler)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		pass.ServeHTTP(out, r)
	}))
	t.Cleanup(clickhouse.Close)
	// On Kafka no record need wait meanwhile: the sink's position may stand at a transaction's marker.
	w.configure(fmt.Sprintf("clickhouse: {url: %q}\nkafka: {brokers: [%q], topic_prefix: swap%d}", clickhouse.URL, testenv.Kafka(t).Brokers[0], time.Now().UnixNano()),
		map[string]string{"p": ""})
	w.put("p", "dt=1/a", "1|old|1")
	service := w.start("run")
	now := func() string {
		p := service.status("p")
		if len(p.Partitions) == 0 {
			return ""
		}
		return fmt.Sprint(p.Partitions[0].State, " ", p.Rows.Loaded, " ", p.LagSeconds > 0)
	}
	rig.Await(t, fmt.Sprint(status.Loaded, " 1 false"), now)

	w.put("p", "dt=1/.b", "2|new|1", "3|new|1")
	require.NoError(t, os.Remove(w.Path("p/dt=1/a")))
	require.NoError(t, os.Rename(w.Path("p/dt=1/.b"), w.Path("p/dt=1/b")))
	rig.Await(t, true, func() bool { return refusals.Load() > 0 })
	require.Equal(t, fmt.Sprint(status.Replacing, " 2 true"), now())
	require.Equal(t, "old", w.db.Query(t, "SELECT DISTINCT word FROM p"))

	allowed.Store(true)
	rig.Await(t, fmt.Sprint(status.Loaded, " 2 false"), now)
	require.Equal(t, "new", w.db.Query(t, "SELECT DISTINCT word FROM p"))
}
