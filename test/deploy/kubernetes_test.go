//go:build long && linux

package deploy

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/test/rig"
)

type cluster struct {
	*devstack.Kubernetes
	t *testing.T
}

func (c cluster) create(path, object string) {
	c.t.Helper()
	response, err := c.Client.Post(c.URL+path, "application/yaml", strings.NewReader(object))
	require.NoError(c.t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	require.NoError(c.t, response.Body.Close())
	require.Equal(c.t, http.StatusCreated, response.StatusCode, "%s", body)
}

func (c cluster) list(resource string) manifest {
	c.t.Helper()
	status, body := get(c.t, c.Client, c.URL+"/api/v1/namespaces/"+namespace+"/"+resource, "")
	require.Equal(c.t, http.StatusOK, status, body)
	var list struct{ Items manifest }
	require.NoError(c.t, yaml.Unmarshal([]byte(body), &list))
	return list.Items
}

// services names the service of each pod that has been admitted.
func (c cluster) services(release string) string {
	var services []string
	for _, p := range c.list("pods?labelSelector=app.kubernetes.io/instance=" + release) {
		services = append(services, p.Metadata.Labels["app.kubernetes.io/component"])
	}
	slices.Sort(services)
	return strings.Join(services, " ")
}

// helm returns the command's standard error, which has the API server's warnings.
func (c cluster) helm(args ...string) string {
	c.t.Helper()
	_, warnings := succeed(c.t, helm(c.t, append(args, "--kubeconfig", c.Kubeconfig)...))
	return warnings
}

func TestTheChartInstallsUnderRestrictedPodSecurity(t *testing.T) {
	k, err := devstack.StartKubernetes(t.Context(), t.TempDir())
	requireInstalled(t, err)
	t.Cleanup(k.Close)
	c := cluster{k, t}
	// These stand in for the Prometheus Operator's definitions, and take any spec.
	for _, kind := range []string{"ServiceMonitor", "PrometheusRule"} {
		plural := strings.ToLower(kind) + "s"
		c.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", fmt.Sprintf(`
metadata: {name: %s.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {plural: %[1]s, kind: %s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`, plural, kind))
	}
	c.create("/api/v1/namespaces", `metadata: {name: `+namespace+`, labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/warn: restricted}}`)

	require.Empty(t, c.helm("install", release, chart, minimal))
	rig.Await(t, "dedup idgen idgen ingest sink", func() string { return c.services(release) })
	require.Len(t, c.list("persistentvolumeclaims"), 1)

	token := func() map[string]string { return c.list("secrets?fieldSelector=metadata.name=hivetail-token")[0].Data }
	before := token()
	require.Empty(t, c.helm("upgrade", release, chart, minimal, "--set=config.pipelines.orders.sink.nulls=default,dedup.memory=3GiB"))
	require.Equal(t, before, token())

	longest := strings.Repeat("long-name-", 5) + "abc"
	require.Empty(t, c.helm("install", longest, chart, secured))
	rig.Await(t, "dedup dedup idgen idgen ingest ingest sink sink", func() string { return c.services(longest) })

	// The level is really in force.
	require.Contains(t, c.helm("install", "root", chart, minimal, "--set=pod.securityContext.runAsNonRoot=false"), "would violate PodSecurity")
	require.Empty(t, c.services("root"))

	require.Empty(t, c.helm("uninstall", longest))
}
