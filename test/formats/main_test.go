// Package formats checks that the binary opens a Kafka pipeline as each format version stored it.
package formats

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// prefix starts the names of the sample's topics and groups.
const prefix = "formats.p."

// record is a committed Kafka record. Sample and test hold it in Kafka's terms, and not in hivetail's.
type record struct {
	Offset  int64       `json:"offset"`
	Key     string      `json:"key,omitempty"`
	Headers [][2]string `json:"headers,omitempty"`
	Text    string      `json:"text,omitempty"`   // a value that is JSON
	Binary  *[]byte     `json:"binary,omitempty"` // any other; a tombstone has neither
}

type partition struct {
	Records []record `json:"records"`
	End     int64    `json:"end"`
}

type topic struct {
	ID         string      `json:"id"`
	Policy     string      `json:"policy"`
	Partitions []partition `json:"partitions"`
}

type sample struct {
	Table  string           `json:"table"` // the statement that creates the target
	Topics map[string]topic `json:"topics"`
}

type world struct {
	*rig.Site
	t       *testing.T
	db      *testenv.Database
	brokers []string
	admin   *kadm.Client
	nats    string // a line of the configuration; without it, NATS is embedded
}

func newWorld(t *testing.T) *world {
	t.Helper()
	kafka, err := devstack.StartFakeKafka(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(kafka.Close)
	w := &world{Site: rig.New(t), t: t, db: testenv.OwnClickHouse(t), brokers: kafka.Brokers}
	w.admin = kadm.NewClient(w.client())
	w.Write("events.sql", `CREATE TABLE shop.events (n int, word string) PARTITIONED BY (dt string) ROW FORMAT DELIMITED FIELDS TERMINATED BY ','`)
	w.configure("")
	return w
}

// configure spells the location so that the sample names no machine's directory.
func (w *world) configure(dedup string) {
	w.Write("hivetail.yaml", fmt.Sprintf(`listen: 127.0.0.1:0
clickhouse: {url: %q}
kafka: {brokers: [%q], topic_prefix: formats}
%s
pipelines:
  p:
    source: {ddl: events.sql, location: /proc/self/cwd/warehouse, settle: 300ms}
    sink: {table: t}
    shards: 2
    dedup: {%s}
    id: {column: id}
    count: [word, n]
    collect: [{by: [word], column: n}]
`, w.db.URL(), w.brokers[0], w.nats, dedup))
}

func (w *world) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(w.brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	require.NoError(w.t, err)
	w.t.Cleanup(client.Close)
	return client
}

func (w *world) run(status int, args ...string) string {
	w.t.Helper()
	return w.Expect(status, append(args, "-c", "hivetail.yaml")...).Stdout
}
