package deploy

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/hivetail/hivetail/pkg/testenv"
)

const ruleTests = "testdata/alerts.yaml"

func TestAlertsPassPromtool(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("promtool"); err != nil {
		testenv.Skip(t, "promtool is not on PATH: install Prometheus, which has it")
	}
	succeed(t, exec.CommandContext(t.Context(), "promtool", "test", "rules", ruleTests))
}

func TestEveryAlertHasATestAndARunbookEntry(t *testing.T) {
	var file struct{ Groups []ruleGroup }
	require.NoError(t, yaml.Unmarshal([]byte(read(t, chart+"/files/alerts.yaml")), &file))
	require.Len(t, file.Groups, 1)
	runbook, tests := read(t, repository+"/docs/runbook.md"), read(t, ruleTests)
	for _, rule := range file.Groups[0].Rules {
		require.Contains(t, runbook, "\n## "+rule.Alert+"\n")
		require.True(t, strings.HasSuffix(rule.Annotations["runbook_url"], "/docs/runbook.md#"+strings.ToLower(rule.Alert)), rule.Alert)
		require.Contains(t, tests, `alertname="`+rule.Alert+`"`)
	}
}

func TestAlertsKeepToTheirReleaseAndTakeOverrides(t *testing.T) {
	t.Parallel()
	m := render(t, secured, values(t, `alerts:
  lagSeconds: 1000000
  runbookURL: https://wiki.example.com/hivetail
  overrides:
    HivetailLagHigh: {for: 1h, labels: {team: data}}
    HivetailPaused: {enabled: false}`))
	rules := m.one(t, "PrometheusRule", release).Spec.Groups[0].Rules
	lag := rules[0]
	require.Contains(t, lag.Expr, ") > 1000000\n")
	require.Equal(t, "1h", lag.For)
	require.Equal(t, map[string]string{"severity": "warning", "team": "data"}, lag.Labels)
	require.Equal(t, "https://wiki.example.com/hivetail#hivetaillaghigh", lag.Annotations["runbook_url"])

	monitor := m.one(t, "ServiceMonitor", release).Spec
	scope := `{namespace="` + namespace + `", job="` + monitor.Endpoints[0].Relabelings[0].Replacement + `"`
	for _, rule := range rules {
		require.NotEqual(t, "HivetailPaused", rule.Alert)
		require.Equal(t, strings.Count(rule.Expr, "hivetail_"), strings.Count(rule.Expr, scope), rule.Expr)
	}

	// A pod that two monitored Services selected would be counted twice.
	var monitored []string
	for _, service := range m.all("Service") {
		matches := true
		for label, value := range monitor.Selector.MatchLabels {
			matches = matches && service.Metadata.Labels[label] == value
		}
		if matches {
			monitored = append(monitored, service.Metadata.Name)
		}
	}
	require.Equal(t, []string{"hivetail-pods"}, monitored)
}
