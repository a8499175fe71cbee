//go:build long

package deploy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/test/rig"
)

type prometheus struct {
	t   *testing.T
	url string
}

// scrape starts a Prometheus on the chart's rules, with the labels that the ServiceMonitor gives.
func (d *deployment) scrape(t *testing.T) prometheus {
	t.Helper()
	rules, err := yaml.Marshal(map[string]any{"groups": d.one(t, "PrometheusRule", release).Spec.Groups})
	require.NoError(t, err)
	var targets []string
	for _, pods := range d.services {
		for _, p := range pods {
			targets = append(targets, fmt.Sprintf("%q", p.addr))
		}
	}
	server, err := devstack.StartPrometheus(t.Context(), t.TempDir(), fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: %s, static_configs: [{targets: [%s], labels: {namespace: %s}}]}]
`, writeTemp(t, string(rules)), d.one(t, "ServiceMonitor", release).Spec.Endpoints[0].Relabelings[0].Replacement, strings.Join(targets, ", "), namespace))
	requireInstalled(t, err)
	t.Cleanup(server.Close)
	return prometheus{t, server.URL()}
}

type series struct {
	Metric map[string]string
	Value  [2]any
	Values [][2]any
}

func (p prometheus) ask(path string, parameters url.Values) []series {
	p.t.Helper()
	status, body := get(p.t, http.DefaultClient, p.url+"/api/v1/"+path+"?"+parameters.Encode(), "")
	require.Equal(p.t, http.StatusOK, status, "%s: %s", parameters, body)
	var answer struct{ Data struct{ Result []series } }
	require.NoError(p.t, json.Unmarshal([]byte(body), &answer))
	return answer.Data.Result
}

// now spells a query's present answer as sorted words: each series' alert name, or else its value.
func (p prometheus) now(query string) string {
	p.t.Helper()
	var words []string
	for _, s := range p.ask("query", url.Values{"query": {query}}) {
		word, isAlert := s.Metric["alertname"]
		if !isAlert {
			word = fmt.Sprint(s.Value[1])
		}
		words = append(words, word)
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func (p prometheus) await(want, query string) {
	p.t.Helper()
	rig.Await(p.t, want, func() string { return p.now(query) })
}

func (p prometheus) hasDataSince(start time.Time, query string) bool {
	p.t.Helper()
	found := p.ask("query_range", url.Values{"query": {query}, "step": {"1"}, "start": {fmt.Sprint(start.Unix())}, "end": {fmt.Sprint(time.Now().Unix())}})
	return slices.ContainsFunc(found, func(s series) bool {
		return slices.ContainsFunc(s.Values, func(sample [2]any) bool { return sample[1] != "NaN" })
	})
}

// dashboardQueries gives each panel's queries by its title, with the variables filled in as Grafana would.
func (d *deployment) dashboardQueries(t *testing.T) map[string][]string {
	t.Helper()
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(d.one(t, "ConfigMap", "hivetail-dashboard").Data["hivetail.json"]), &dashboard))
	fill := strings.NewReplacer("$namespace", namespace, "$job", release, "$pipeline", ".+", "$__rate_interval", "1m").Replace
	queries := map[string][]string{}
	for _, panel := range dashboard.Panels {
		require.NotEmpty(t, panel.Targets, panel.Title)
		for _, target := range panel.Targets {
			queries[panel.Title] = append(queries[panel.Title], fill(target.Expr))
		}
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			selector := strings.TrimSuffix(strings.TrimPrefix(variable.Query, "label_values("), ", "+variable.Name+")")
			queries["$"+variable.Name] = []string{fmt.Sprintf(`label_replace(%s, "found", "yes", %q, ".+") and on (found) label_replace(vector(1), "found", "yes", "", "")`, fill(selector), variable.Name)}
		}
	}
	return queries
}

func TestPrometheusSeesThePipelineAsItIs(t *testing.T) {
	t.Parallel()
	d := deploy(t, `
config: {pipelines: {orders: {sink: {types: {order_no: UInt8}}}}}
serviceMonitor: {enabled: true}
dashboard: {enabled: true}
alerts:
  enabled: true
  lagSeconds: 15
  overrides: {HivetailLagHigh: {for: 2s}, HivetailStalled: {for: 2s}, HivetailPartitionsHeld: {for: 2s}}`)
	started, p := time.Now(), d.scrape(t)
	const firing = `ALERTS{alertstate="firing"}`
	d.warehouse.Write("dt=1/a", "1,Oslo\n2,Rome\n1,Oslo\n")
	d.awaitRows(t, 2)

	t.Log("idle, on topics that end in transaction markers, for longer than it takes to be called stalled")
	p.await("1 1 1 1", `hivetail_verdict{verdict="caught_up"}`)
	p.await("0", `max(max_over_time(hivetail_lag_records[40s])) + max(max_over_time(hivetail_lag_seconds[40s])) and on () count(up offset 40s)`)
	require.Empty(t, p.now(`count_over_time(ALERTS[35s])`))

	t.Log("with no sink")
	sink := d.services["sink"][0]
	sink.process.Stop()
	d.warehouse.Write("dt=1/b", "3,Lima\n")
	p.await("HivetailLagHigh HivetailStalled", firing)
	require.Equal(t, "1", p.now(`max(hivetail_lag_seconds{stage="sink"}) > bool 15`))

	t.Log("with the sink back")
	sink.start()
	d.awaitRows(t, 3)
	p.await("", "ALERTS")

	t.Log("with a rejected row and a held partition")
	d.warehouse.Write("dt=1/c", "300,Quito\n4,Accra\n")
	d.warehouse.Write("dt=2/damaged.gz", "this is no gzip stream, and it is long enough to tell\n")
	d.awaitRows(t, 4)
	p.await("HivetailPartitionsHeld HivetailRowsRejected", firing)

	queries := d.dashboardQueries(t)
	for title, want := range map[string]string{"Held partitions": "1", "Rejected rows": "1", "Stalled pipelines": "0", "Verdict": "1", "Processes": "1 1 1 1"} {
		p.await(want, queries[title][0])
	}
	p.await("1", `count(rate(hivetail_insert_duration_seconds_count[1m]) > 0)`)
	for title, panel := range queries {
		for _, query := range panel {
			require.True(t, p.hasDataSince(started, query), "%s: %s", title, query)
		}
	}
}
