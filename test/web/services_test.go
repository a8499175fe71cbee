package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/status"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

// fourServices runs the pipeline p, and waits until it has done its first five rows.
func fourServices(t *testing.T) (*world, map[string]*service) {
	t.Helper()
	w := newWorld(t)
	w.configure(fmt.Sprintf("clickhouse: {url: %q}\nkafka: {brokers: [%q], topic_prefix: web%d}\nnats: {url: %q}",
		w.db.URL(), testenv.Kafka(t).Brokers[0], time.Now().UnixNano(), testenv.NATS(t).URL()),
		map[string]string{"p": "dedup: {}, count: [word], id: {column: id}, shards: 2"})
	w.put("p", "dt=1/a", "1|a|1", "2|a|1", "2|a|1", "3|b|1", "999|c|1")
	services := map[string]*service{}
	for _, role := range []string{"idgen", "ingest", "dedup", "sink"} {
		services[role] = w.start(role)
	}
	rig.Await(t, status.Rows{Read: 5, Loaded: 3, Duplicate: 1, Rejected: 1}, func() status.Rows { return services["sink"].status("p").Rows })
	return w, services
}

func TestEveryProcessTellsOfTheWholeDeployment(t *testing.T) {
	t.Parallel()
	w, services := fourServices(t)
	const sinkLag, sinkRecords = `hivetail_lag_seconds{pipeline="p",stage="sink"}`, `hivetail_lag_records{pipeline="p",stage="sink"}`
	for role, s := range services {
		// The transactions' markers lie past every position, and are no lag.
		for _, series := range []string{sinkLag, sinkRecords, `hivetail_lag_seconds{pipeline="p",stage="ingest"}`,
			`hivetail_lag_records{pipeline="p",stage="dedup"}`, `hivetail_source_backlog_bytes{pipeline="p"}`} {
			rig.Await(t, 0, func() float64 { return s.metric(series) })
		}
		rig.Await(t, 1, func() float64 { return s.metric(`hivetail_verdict{pipeline="p",verdict="caught_up"}`) })
		rig.Await(t, 1, func() float64 { return s.metric(`hivetail_current_rows{outcome="rejected",pipeline="p"}`) })
		rig.Await(t, true, func() bool {
			return strings.Contains(s.get("/api/v1/pipelines/p/counts/word/top?limit=1"), `"values":[{"value":"a","count":3}]`)
		})
		require.Regexp(t, `^200 {"total":1,"rejects":\[{"partition":"dt=1","file":".*/a","row":5,"column":"n",.*999`, s.get("/api/v1/pipelines/p/rejects"), role)
	}
	for outcome, want := range map[string]float64{"read": 5, "loaded": 3, "duplicate": 1, "rejected": 1} {
		rig.Await(t, want, func() (sum float64) {
			for _, s := range services {
				sum += s.metric(fmt.Sprintf(`hivetail_rows_total{outcome=%q,pipeline="p"}`, outcome))
			}
			return sum
		})
	}
	require.Positive(t, services["sink"].metric(`hivetail_insert_duration_seconds_count{pipeline="p"}`))

	idgen := services["idgen"]
	require.Contains(t, idgen.call(http.MethodPut, "/api/v1/sequences/a%2Fb", `{"start":7}`), `200 {"next":7,`)
	require.Contains(t, services["sink"].get("/api/v1/sequences/a%2Fb"), "404 ")
	require.Contains(t, idgen.get("/api/v1/pipelines/p/rejects?partition=2"), "400 ")

	services["sink"].Stop()
	w.put("p", "dt=2/a", "4|d|1")
	rig.Await(t, true, func() bool { return idgen.metric(sinkLag) > 0 && idgen.metric(sinkRecords) > 0 })
	require.Positive(t, idgen.metric(`hivetail_retention_left_seconds{pipeline="p",stage="sink"}`))
	w.start("sink")
	rig.Await(t, 4, func() int64 { return idgen.status("p").Rows.Loaded })
	rig.Await(t, 0, func() float64 { return idgen.metric(sinkLag) })

	require.Contains(t, w.OK("status", "--server", idgen.url), "6 rows read, 4 loaded, 1 duplicates, 1 rejected")
	require.Contains(t, w.Expect(2, "status", "q", "--server", idgen.url).Stderr, `no pipeline "q"`)
	require.Contains(t, w.Expect(2, "status", "--server", idgen.url+"/elsewhere").Stderr, "not with hivetail's status")
	idgen.Stop()
}

func TestProbesAnswerWhileKafkaIsDown(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	kafka := testenv.Proxy(t, testenv.Kafka(t).Brokers[0])
	kafka.Refuse()
	w.configure(fmt.Sprintf("clickhouse: {url: %q}\nkafka: {brokers: [%q], topic_prefix: down%d}\nnats: {url: %q}",
		w.db.URL(), kafka.Addr(), time.Now().UnixNano(), testenv.NATS(t).URL()), map[string]string{"p": ""})
	port, err := devstack.ReservePort()
	require.NoError(t, err)
	defer port.Release()
	address := port.Addr()
	sink := &service{Process: w.Start("sink", "-c", "hivetail.yaml", "--listen", address), t: t, url: "http://" + address}
	rig.Await(t, "200 ok", func() string { return sink.get("/healthz") })
	require.Contains(t, sink.get("/readyz"), "503 ")
	require.Zero(t, sink.metric(`hivetail_status_up{pipeline="p"}`))
	require.EqualValues(t, -1, sink.metric(`hivetail_lag_seconds{pipeline="p",stage="sink"}`), "an unknown lag is not 0")
	require.Contains(t, w.Expect(1, "status", "--server", address).Stderr, "has not connected")
	require.Contains(t, w.Expect(2, "sink", "-c", "hivetail.yaml", "--listen", address).Stderr, "address already in use")

	// IDs need no Kafka.
	idgen := w.start("idgen")
	require.Equal(t, status.Unknown, idgen.status("p").Verdict)
	require.Contains(t, w.Expect(1, "status", "--server", idgen.url).Stdout, "p: unknown")

	kafka.Resume()
	rig.Await(t, "200 ok", func() string { return sink.get("/readyz") })
	rig.Await(t, 1, func() float64 { return idgen.metric(`hivetail_status_up{pipeline="p"}`) })
	sink.Stop()
	idgen.Stop()
}
