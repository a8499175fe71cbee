package deploy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
)

func TestTheChartPassesLint(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{nil, {minimal}, {secured}} {
		succeed(t, helm(t, append([]string{"lint", "--strict", chart}, flags...)...))
	}
}

func TestWrongValuesAreRefusedAtInstall(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ values, want string }{
		{`config: null`, "config"},
		{`sink: {replica: 2}`, "replica"},
		{`sink: {memory: 1Gi}`, "memory"},
		{`config: {listen: ":9000"}`, "listen"},
		{`config: {pipelines: {more: {source: {ddl: more.sql}}}}`, "pipeline more needs more.sql under files"},
		{`config: {clickhouse: {password: "${OTHER}"}}`, "add OTHER to secretEnv"},
		{`config: {nats: {credentials_file: /etc/hivetail/nats/a.creds}}`, "add nats to mounts"},
		{`config: {clickhouse: {password: hunter2}}`, "config has a password"},
		{`config: {clickhouse: {url: "http://loader:hunter2@clickhouse:8123"}}`, "config has a password"},
		{`config: {clickhouse: {url: "jdbc:clickhouse://clickhouse:8123?password=hunter2"}}`, "config has a password"},
		{`config: {kafka: {sasl: {mechanism: plain, username: u, password: hunter2}}}`, "config has a password"},
		{`alerts: {enabled: true, overrides: {HivetailLag: {for: 1m}}}`, "there is no alert HivetailLag"},
	} {
		output, err := helm(t, "template", chart, minimal, values(t, c.values)).CombinedOutput()
		require.Error(t, err, c.values)
		require.Contains(t, string(output), c.want, c.values)
		require.NotContains(t, string(output), "hunter2")
	}
}

func TestNATSAndIDGenAreNeededOnlyForIDs(t *testing.T) {
	t.Parallel()
	plain := values(t, `config:
  kafka: {brokers: ["kafka:9092"]}
  clickhouse: {url: "http://clickhouse:8123"}
  metastore: {uri: "thrift://metastore:9083"}
  pipelines: {p: {source: {table: db.t}, sink: {table: db.t}}}`)
	require.Len(t, render(t, plain).workloads(), 3)
	output, err := helm(t, "template", chart, plain, "--set=config.defaults.id.column=id").CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(output), "pipeline p has id, which needs config.nats")
}

func TestPodsRestartWhenTheConfigurationChanges(t *testing.T) {
	t.Parallel()
	template := func(flags ...string) podTemplate {
		return render(t, append([]string{minimal}, flags...)...).one(t, "StatefulSet", "hivetail-dedup").Spec.Template
	}
	before := template()
	require.Equal(t, before, template("--set=dedup.replicas=3"))
	require.NotEqual(t, before, template("--set=config.pipelines.orders.sink.nulls=default"))
	require.NotEqual(t, before, template(values(t, `files: {orders.sql: "CREATE TABLE t (a int)"}`)))
}

func TestResourcesFollowTheMemorySetting(t *testing.T) {
	t.Parallel()
	m := render(t, minimal, "--set=sink.memory=3GiB,ingest.memory=512MiB")
	for name, want := range map[string][3]string{
		"hivetail-sink":   {"--memory=3GiB", "3072Mi", "3840Mi"},
		"hivetail-ingest": {"--memory=512MiB", "512Mi", "640Mi"},
	} {
		c := m.one(t, "Deployment", name).Spec.Template.Spec.Containers[0]
		require.Equal(t, want, [3]string{c.Args[2], c.Resources.Requests["memory"], c.Resources.Limits["memory"]})
	}
}

// securedObjects are what examples/secured.yaml expects to exist.
func securedObjects() manifest {
	return manifest{
		existing("Secret", "clickhouse", map[string]string{"password": "one"}),
		existing("Secret", "kafka-user", map[string]string{"password": "two"}),
		existing("Secret", "hivetail-api", map[string]string{"token": "three"}),
		existing("Secret", "kafka-client-tls", map[string]string{"tls.crt": "", "tls.key": ""}),
		existing("Secret", "nats-user", map[string]string{"hivetail.creds": ""}),
		existing("Secret", "hivetail-keytab", map[string]string{"hivetail.keytab": ""}),
		existing("ConfigMap", "company-ca", map[string]string{"ca.crt": ""}),
		existing("ConfigMap", "krb5", map[string]string{"krb5.conf": ""}),
		existing("ConfigMap", "hadoop", map[string]string{"core-site.xml": ""}),
	}
}

func (p *pod) config(t *testing.T) *config.Config {
	t.Helper()
	for _, variable := range p.site.Env {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	c, err := config.Load(p.site.Path("hivetail.yaml"))
	require.NoError(t, err)
	return c
}

func TestEverySecuritySettingReachesThePod(t *testing.T) {
	m := append(render(t, secured), securedObjects()...)
	ingest := m.pod(t, m.one(t, "Deployment", "hivetail-ingest"))
	c := ingest.config(t)
	require.Equal(t, []string{"one", "two", "three"}, []string{c.ClickHouse.Password, c.Kafka.SASL.Password, c.API.Token})
	require.Equal(t, "http://"+ingest.addr, c.API.Advertise)
	require.Equal(t, 2_000_000, c.Pipelines[0].Sink.BatchRows)
	for _, file := range []string{
		c.Kafka.TLS.CAFile, c.Kafka.TLS.CertFile, c.Kafka.TLS.KeyFile, c.NATS.CredentialsFile, c.NATS.TLS.CAFile,
		c.ClickHouse.TLS.CAFile, c.HDFS.Kerberos.Keytab, c.HDFS.Kerberos.Krb5Conf, c.Metastore.Kerberos.Keytab,
	} {
		require.FileExists(t, file)
	}
	require.Contains(t, ingest.site.Env, "HADOOP_CONF_DIR="+ingest.site.Path("../hadoop"))
	require.FileExists(t, ingest.site.Path("../hadoop/core-site.xml"))

	sink := m.pod(t, m.one(t, "Deployment", "hivetail-sink"))
	require.NoFileExists(t, sink.site.Path("../keytab/hivetail.keytab"))
}
