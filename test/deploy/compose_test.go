//go:build long

package deploy

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

// The commands, variables and mounts are those that Compose makes of the file. The servers are local ones.
func TestTheComposeServicesLoadTheExample(t *testing.T) {
	program, err := devstack.Compose(t.Context())
	requireInstalled(t, err)
	cmd := exec.CommandContext(t.Context(), program, "--file", repository+"/compose.yaml", "config")
	cmd.Env = []string{"HOME=" + t.TempDir()}
	text, warnings := succeed(t, cmd)
	require.Empty(t, warnings)
	var project struct {
		Services map[string]struct {
			Command     []string
			Environment map[string]string
			WorkingDir  string `yaml:"working_dir"`
			Volumes     []struct{ Source, Target string }
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(text), &project))

	db := testenv.OwnClickHouse(t, devstack.ClickHouseOptions{Password: project.Services["clickhouse"].Environment["CLICKHOUSE_PASSWORD"]})
	kafka, err := devstack.StartFakeKafka(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(kafka.Close)
	nats := testenv.NATS(t)
	for _, name := range []string{"ingest", "dedup", "idgen", "sink"} {
		service, site := project.Services[name], rig.New(t)
		mounts := map[string]string{}
		for _, volume := range service.Volumes {
			mounts[volume.Target] = volume.Source
		}
		port, err := devstack.ReservePort()
		require.NoError(t, err)
		t.Cleanup(port.Release)
		site.Write("hivetail.yaml", strings.NewReplacer(
			"kafka:9092", kafka.Brokers[0], "nats://nats:4222", nats.URL(), "clickhouse:8123", db.Server.HTTPAddr,
			`":8080"`, port.Addr(), ":8080", fmt.Sprint(":", port.Number), "/var/lib/hivetail", "state", "/data", mounts["/data"],
		).Replace(read(t, filepath.Join(mounts[service.WorkingDir], "hivetail.yaml"))))
		site.Env = []string{"HOSTNAME=127.0.0.1"}
		for variable, value := range service.Environment {
			site.Env = append(site.Env, variable+"="+value)
		}
		site.Start(service.Command...)
	}
	rig.Await(t, "1", func() string { return db.Query(t, "EXISTS ad_report.events") })
	rig.Await(t, "4", func() string { return db.Query(t, "SELECT count() FROM ad_report.events WHERE dt = '2023-06-07'") })
}
