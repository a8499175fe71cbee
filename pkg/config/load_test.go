package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
)

func load(t *testing.T, dir, text string) (*config.Config, error) {
	t.Helper()
	file := filepath.Join(dir, "hivetail.yaml")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	return config.Load(file)
}

const layered = `kafka: {brokers: "a:9092, b:9092", tls: {ca_file: ca.pem}}
defaults:
  source: {timezone: Asia/Shanghai, exclude: ["*.bak"]}
  dedup: {key: [id], expire_after: 1d12h}
  sink: {types: {A: Int8}, max_rejects: 0%, nulls: default}
pipelines:
  second: &shared
    source: {ddl: b.sql, location: "hdfs://nn:8020/b", exclude: []}
    dedup: false
    sink: {table: db.b}
  first:
    <<: *shared
    source: {ddl: a.sql, location: data/a, partitions: "dt>=1,dt<2"}
    dedup: {scope: table}
    count: Area, A+B
    sink: {table: db.a, types: {b: "Decimal(9,2)"}}
`

func TestDefaultsAreMergedUnderEachPipeline(t *testing.T) {
	t.Setenv(config.ClickHouseURLVariable, "http://from-variable:8123")
	dir := t.TempDir()
	c, err := load(t, dir, layered)
	require.NoError(t, err)
	require.NoError(t, c.Complete())

	require.Equal(t, filepath.Join(dir, "hivetail-state"), c.StateDir)
	require.Equal(t, config.Bytes(1<<30), c.Memory)
	require.Equal(t, "http://from-variable:8123", c.ClickHouse.URL)
	require.Equal(t, &config.Kafka{Brokers: []string{"a:9092", "b:9092"}, TopicPrefix: "hivetail", Retention: 7 * 24 * time.Hour,
		TLS: &config.TLS{CAFile: filepath.Join(dir, "ca.pem")}}, c.Kafka)

	first, second := c.Pipelines[0], c.Pipelines[1]
	require.Equal(t, config.Source{
		DDL: filepath.Join(dir, "a.sql"), Location: filepath.Join(dir, "data/a"), Partitions: []string{"dt>=1,dt<2"},
		Discover: config.DiscoverDirectories, Exclude: []string{"*.bak"}, Timezone: "Asia/Shanghai", Rewrites: config.RewritesAuto, Settle: 10 * time.Second,
	}, first.Source)
	require.Equal(t, &config.Dedup{Key: []string{"id"}, Scope: config.ScopeTable, ExpireAfter: 36 * time.Hour}, first.Dedup)
	require.Equal(t, []string{"area", "a+b"}, first.Count)
	require.Equal(t, config.Sink{
		Table: "db.a", Types: map[string]string{"a": "Int8", "b": "Decimal(9,2)"}, Nulls: config.NullsDefault,
		OutOfRange: config.OutOfRangeReject, ExistingRows: config.ExistingRowsRefuse, BatchRows: 1_000_000,
	}, first.Sink)
	require.Nil(t, second.Dedup)
	require.Empty(t, second.Source.Exclude)
	require.Equal(t, "hdfs://nn:8020/b", second.Source.Location)
	require.Equal(t, map[string]string{"a": "Int8"}, second.Sink.Types)

	saved := strings.NewReplacer("\n", "\r\n\r\n", "source:", "Source:", "nulls: default", "NULLS: Default").Replace(layered)
	again, err := load(t, dir, "\ufeff"+saved)
	require.NoError(t, err)
	require.Equal(t, c, again)
}

func TestReferencesAreExpandedAfterParsing(t *testing.T) {
	const password = "p@ss: #/w'\"${X} +"
	t.Setenv("PASSWORD", password)
	t.Setenv("SIZE", "512MiB")
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "token"), []byte("abc\n"), 0o600))
	c, err := load(t, dir, `# ${UNSET}
memory: ${SIZE}
api: {token: "${file:token}$${SIZE}$"}
clickhouse:
  url: http://loader:${PASSWORD}@host:8123
  password: ${PASSWORD}
`)
	require.NoError(t, err)
	require.Equal(t, config.Bytes(512<<20), c.Memory)
	require.Equal(t, "abc${SIZE}$", c.API.Token)
	require.Equal(t, password, c.ClickHouse.Password)
	require.Equal(t, "http://loader:p%40ss%3A%20%23%2Fw%27%22%24%7BX%7D%20%2B@host:8123", c.ClickHouse.URL)
}

func TestJDBCURLsBecomeHTTP(t *testing.T) {
	for jdbc, want := range map[string]string{
		"jdbc:clickhouse://host:8123/db":                                  "http://host:8123/db",
		"jdbc:ch:https://host/db":                                         "https://host:8443/db",
		"jdbc:clickhouse://host?user=u&password=p%40&ssl=true&compress=1": "https://u:p%40@host:8443",
	} {
		c := config.ClickHouse{URL: jdbc}
		require.NoError(t, c.Require())
		require.Equal(t, want, c.URL)
	}
}

func TestMistakesAreNamedWithTheirLineAndWithoutSecrets(t *testing.T) {
	const pipeline = "pipelines:\n  p:\n    source: {ddl: a.sql}\n"
	const whole = pipeline + "    sink: {table: t}\n"
	for text, want := range map[string]string{
		"":                                                "the file is empty",
		"\npipeline: {}":                                  `line 2: unknown key "pipeline"; the nearest known key is "pipelines"`,
		pipeline + "    sink: {tabel: t}":                 `line 4: pipelines.p.sink: unknown key "tabel"; the nearest known key is "table"`,
		"defaults: {sink: {nulls: drop}}":                 "line 1: defaults.sink.nulls: expected reject or default",
		"defaults: {sink: {max_rejects: 1}}":              "0% to 100%",
		"defaults: {source: {settle: 10}}":                "a duration such as",
		pipeline:                                          "line 2: pipelines.p.sink.table: is missing",
		whole + "    shards: 0":                           "line 5: pipelines.p.shards: must be from 1 to 256",
		whole + "    dedup:":                              "write {} to turn it on",
		whole + "    id: {}":                              "id.column: is missing",
		whole + "  P: {}":                                 "already set on line 2",
		"pipelines: {a.b: {}}":                            "topic names",
		"pipelines: {p: {source: {table: t}}}":            "set metastore.uri",
		"memory: 512":                                     "with its unit",
		"listen: 8080":                                    "host:port",
		"kafka: {}":                                       "kafka.brokers: is missing",
		"memory: 1GiB\n---\nmemory: 2GiB":                 "second YAML document",
		"api:\n\ttoken: hunter2":                          "blanks, not tabs",
		"api: {token: '${HIVETAIL_UNSET}'}":               "HIVETAIL_UNSET is not set",
		"api: {token: 'a${hunter2!'}":                     "write $${",
		"api: {token: a,hunter2}":                         "put that in quotes",
		"api: {token:hunter2}":                            "put a blank after the colon",
		"api: {token: *hunter2}":                          "put it in quotes",
		"api: {token: !hunter2 }":                         "in quotes",
		"api: &a {<<: *a}":                                "too many << merges",
		"clickhouse: http://u:hunter2@h":                  "`key: value`",
		"clickhouse: {url: 'u:hunter2@h'}":                "expected the HTTP interface",
		"clickhouse: {url: 'http://u:1/hunter2@h'}":       "escaped",
		"defaults: {source: {timezone: Local}}\n" + whole: "line 1: pipelines.p.source.timezone: unknown zone",
	} {
		_, err := load(t, t.TempDir(), text)
		require.ErrorContains(t, err, want, text)
		require.True(t, fault.IsUsage(err))
		require.NotContains(t, err.Error(), "hunter2")
		require.NotContains(t, err.Error(), "\n")
	}
}

func TestFlagsOverrideOnlyWhatIsGiven(t *testing.T) {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags := config.AddFlags(set, "source", "sink")
	require.NoError(t, set.Parse([]string{
		"--into", "db.t", "--partitions", "dt>1,dt<3", "--partitions", "dt=9", "--types", "A=Decimal(9,2),b=Int8",
		"--add-columns", "--max-rejects", "0%", "--order-by", "toDate(a, 'UTC'),b",
	}))
	p := config.NewPipeline("p")
	p.Source.DDL, p.Source.Timezone, p.Source.Partitions = "a.sql", "Asia/Shanghai", []string{"dt=0"}
	require.NoError(t, flags.Apply(p))
	require.NoError(t, (&config.Config{Pipelines: []*config.Pipeline{p}}).Complete())
	require.Equal(t, "Asia/Shanghai", p.Source.Timezone)
	require.Equal(t, []string{"dt>1,dt<3", "dt=9"}, p.Source.Partitions)
	require.Equal(t, config.Sink{
		Table: "db.t", OrderBy: []string{"toDate(a, 'UTC')", "b"}, Types: map[string]string{"a": "Decimal(9,2)", "b": "Int8"}, AddColumns: true,
		Nulls: config.NullsReject, OutOfRange: config.OutOfRangeReject, ExistingRows: config.ExistingRowsRefuse, BatchRows: 1_000_000,
	}, p.Sink)
	require.ErrorContains(t, set.Set("nulls", "drop"), "expected reject or default")
}

func TestTheStarterLoadsWithAndWithoutItsComments(t *testing.T) {
	table, err := ddl.Parse([]byte("create table shop.`订单 2` (id int comment 'a\\nb: c') partitioned by (dt string)"))
	require.NoError(t, err)
	p := config.NewPipeline("")
	p.Source.DDL, p.Source.Location = "a #${b}.sql", "data"
	text, err := config.Starter(table, *p, nil, "/home/user")
	require.NoError(t, err)
	c, err := load(t, t.TempDir(), text)
	require.NoError(t, err)
	require.Equal(t, "/home/user/a #${b}.sql", c.Pipelines[0].Source.DDL)
	require.Equal(t, "shop.订单 2", c.Pipelines[0].Sink.Table)

	c, err = load(t, t.TempDir(), strings.NewReplacer("    # ", "    ", "# kafka", "kafka", "# nats", "nats").Replace(text))
	require.NoError(t, err)
	require.Equal(t, "row_id", c.Pipelines[0].ID.Column)
}
