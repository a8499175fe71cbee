// Package deploy tests what operators install: the chart, its alerts and dashboard, the Compose
// file and the release archives.
package deploy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	repository = "../.."
	chart      = repository + "/deploy/helm"
	minimal    = "--values=" + chart + "/examples/minimal.yaml"
	secured    = "--values=" + chart + "/examples/secured.yaml"

	namespace = "data"
	release   = "hivetail"
)

func requireInstalled(t *testing.T, err error) {
	t.Helper()
	if missing, ok := errors.AsType[*devstack.MissingToolError](err); ok {
		testenv.Skip(t, missing.Error())
	}
	require.NoError(t, err)
}

// helm is a Helm command that knows no cluster, unless it is given --kubeconfig.
func helm(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	program, err := devstack.Helm(t.Context())
	requireInstalled(t, err)
	cmd := exec.CommandContext(t.Context(), program, append(args, "--namespace", namespace)...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	return cmd
}

// succeed runs a command, and returns its standard output and error.
func succeed(t *testing.T, cmd *exec.Cmd) (stdout, stderr string) {
	t.Helper()
	var out, log bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &log
	require.NoError(t, cmd.Run(), "%s\n%s%s", cmd, &out, &log)
	return out.String(), log.String()
}

func writeTemp(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// values is the Helm flag for a values file with this text.
func values(t *testing.T, text string) string { return "--values=" + writeTemp(t, text) }

// get returns a GET's status, which is 0 if nothing answers, and its body.
func get(t *testing.T, client *http.Client, url, token string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	body, err := io.ReadAll(response.Body)
	require.NoError(t, errors.Join(err, response.Body.Close()))
	return response.StatusCode, string(body)
}

// object has the fields that the tests read, of any kind of Kubernetes object.
type object struct {
	Kind     string
	Metadata metadata
	Data     map[string]string
	Spec     struct {
		Replicas int
		Template podTemplate
		Selector struct {
			MatchLabels map[string]string `yaml:"matchLabels"`
		}
		Groups    []ruleGroup
		Endpoints []struct {
			Relabelings []struct{ Replacement string }
		}
	}
}

type metadata struct {
	Name                string
	Labels, Annotations map[string]string
}

type ruleGroup struct {
	Name  string
	Rules []struct {
		Alert, Expr         string
		For                 string `yaml:",omitempty"`
		Labels, Annotations map[string]string
	}
}

type manifest []object

func render(t *testing.T, flags ...string) manifest {
	t.Helper()
	text, _ := succeed(t, helm(t, append([]string{"template", release, chart}, flags...)...))
	var m manifest
	for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
		var o object
		err := documents.Decode(&o)
		if errors.Is(err, io.EOF) {
			return m
		}
		require.NoError(t, err)
		m = append(m, o)
	}
}

func (m manifest) all(kinds ...string) manifest {
	return slices.DeleteFunc(slices.Clone(m), func(o object) bool { return !slices.Contains(kinds, o.Kind) })
}

func (m manifest) workloads() manifest { return m.all("Deployment", "StatefulSet") }

func (m manifest) one(t *testing.T, kind, name string) object {
	t.Helper()
	i := slices.IndexFunc(m, func(o object) bool { return o.Kind == kind && o.Metadata.Name == name })
	require.NotEqual(t, -1, i, "there is no %s %s", kind, name)
	return m[i]
}
