package deploy

import (
	"encoding/base64"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/test/rig"
)

type podTemplate struct {
	Metadata metadata
	Spec     struct {
		Containers []container
		Volumes    []struct {
			Name      string
			ConfigMap struct{ Name string } `yaml:"configMap"`
			Secret    struct {
				Name string `yaml:"secretName"`
			}
		}
	}
}

type container struct {
	Args       []string
	WorkingDir string `yaml:"workingDir"`
	Env        []struct {
		Name, Value string
		From        struct {
			Secret struct{ Name, Key string } `yaml:"secretKeyRef"`
			Field  struct {
				Path string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
	Mounts []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
	Resources struct{ Requests, Limits map[string]string }
}

type probe struct {
	Get struct{ Path string } `yaml:"httpGet"`
}

// existing is a Secret or ConfigMap that the operator has made.
func existing(kind, name string, data map[string]string) object {
	o := object{Kind: kind, Metadata: metadata{Name: name}, Data: map[string]string{}}
	for key, value := range data {
		if o.Data[key] = value; kind == "Secret" {
			o.Data[key] = base64.StdEncoding.EncodeToString([]byte(value))
		}
	}
	return o
}

func (m manifest) secret(t *testing.T, name string) map[string]string {
	t.Helper()
	data := map[string]string{}
	for key, encoded := range m.one(t, "Secret", name).Data {
		value, err := base64.StdEncoding.DecodeString(encoded)
		require.NoError(t, err)
		data[key] = string(value)
	}
	return data
}

// pod is a rendered pod as a local process. In place of a container it has a directory for its
// mounts and a loopback port, and those are all that is changed in what the chart rendered.
type pod struct {
	container
	service, addr string
	site          *rig.Site
	process       *rig.Process
}

func (m manifest) pod(t *testing.T, workload object) *pod {
	t.Helper()
	spec := workload.Spec.Template.Spec
	require.Len(t, spec.Containers, 1)
	port, err := devstack.ReservePort()
	require.NoError(t, err)
	t.Cleanup(port.Release)
	p := &pod{container: spec.Containers[0], service: workload.Metadata.Labels["app.kubernetes.io/component"], addr: port.Addr(), site: rig.New(t)}

	changes := []string{"listen: :8080", "listen: " + p.addr, ":8080", strings.TrimPrefix(p.addr, "127.0.0.1")}
	for _, mount := range p.Mounts {
		if mount.Path != "/tmp" { // the tests' own files are there
			changes = append(changes, mount.Path, p.site.Path(mount.Path))
		}
	}
	localize := strings.NewReplacer(changes...).Replace

	volumes := map[string]map[string]string{}
	for _, v := range spec.Volumes {
		if v.ConfigMap.Name != "" {
			volumes[v.Name] = m.one(t, "ConfigMap", v.ConfigMap.Name).Data
		} else if v.Secret.Name != "" {
			volumes[v.Name] = m.secret(t, v.Secret.Name)
		}
	}
	for _, mount := range p.Mounts {
		for name, content := range volumes[mount.Name] {
			if name == "hivetail.yaml" {
				require.Contains(t, content, changes[0])
				content = localize(content)
			}
			p.site.Write(path.Join(mount.Path, name), content)
		}
	}
	for _, variable := range p.Env {
		value := localize(variable.Value)
		if from := variable.From; from.Field.Path == "status.podIP" {
			value = "127.0.0.1"
		} else if from.Secret.Name != "" {
			data := m.secret(t, from.Secret.Name)
			require.Contains(t, data, from.Secret.Key)
			value = data[from.Secret.Key]
		}
		p.site.Env = append(p.site.Env, variable.Name+"="+value)
	}
	p.site.Dir = p.site.Path(p.WorkingDir)
	return p
}

// run starts every replica of every workload, and waits for their probes. It returns them by service.
func (m manifest) run(t *testing.T) map[string][]*pod {
	t.Helper()
	services := map[string][]*pod{}
	for _, workload := range m.workloads() {
		for range workload.Spec.Replicas {
			p := m.pod(t, workload)
			p.start()
			services[p.service] = append(services[p.service], p)
		}
	}
	for _, pods := range services {
		for _, p := range pods {
			p.awaitProbes(t)
		}
	}
	return services
}

func (p *pod) awaitProbes(t *testing.T) {
	t.Helper()
	for _, probe := range []probe{p.Liveness, p.Readiness} {
		rig.Await(t, http.StatusOK, func() int {
			status, _ := p.get(t, probe.Get.Path, "")
			return status
		})
	}
}

func (p *pod) start() { p.process = p.site.Start(p.Args...) }

// exec is `kubectl exec POD -- hivetail -c hivetail.yaml ARGS`, which must succeed.
func (p *pod) exec(args ...string) string {
	return p.site.OK(append([]string{"-c", "hivetail.yaml"}, args...)...)
}

func (p *pod) get(t *testing.T, path, token string) (int, string) {
	t.Helper()
	return get(t, http.DefaultClient, "http://"+p.addr+path, token)
}
