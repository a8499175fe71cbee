package deploy

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/testcert"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

// deployment is examples/minimal.yaml as local processes, with a password on ClickHouse, and mutual
// TLS and SCRAM on Kafka. Its table is shop.orders, in a local directory.
type deployment struct {
	manifest
	services  map[string][]*pod
	warehouse *rig.Site
	db        *testenv.Database
}

func deploy(t *testing.T, more string) *deployment {
	t.Helper()
	const password = `p@ss: "w/rd#$1`
	d := &deployment{warehouse: rig.New(t), db: testenv.OwnClickHouse(t, devstack.ClickHouseOptions{Password: password})}
	serverTLS, clientTLS := testcert.Mutual(t)
	kafka, err := devstack.StartFakeKafka(t.TempDir(), kfake.TLS(serverTLS), kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "hivetail", "secret"))
	require.NoError(t, err)
	t.Cleanup(kafka.Close)

	d.manifest = append(render(t, minimal, values(t, fmt.Sprintf(`
config:
  kafka:
    brokers: [%q]
    replication: 1
    tls: {ca_file: /etc/hivetail/kafka/tls.crt, cert_file: /etc/hivetail/kafka/tls.crt, key_file: /etc/hivetail/kafka/tls.key}
    sasl: {mechanism: scram-sha-512, username: hivetail, password: "${file:/etc/hivetail/kafka/password}"}
  nats: {url: %q}
  clickhouse: {url: "http://loader:${CLICKHOUSE_PASSWORD}@%s"}
  pipelines: {orders: {source: {location: %q}}}
mounts: {kafka: {secret: kafka}}
idgen: {replicas: 1}`, kafka.Brokers[0], testenv.NATS(t).URL(), d.db.Server.HTTPAddr, d.warehouse.Dir)), values(t, more)),
		existing("Secret", "clickhouse", map[string]string{"password": password}),
		existing("Secret", "kafka", map[string]string{"tls.crt": read(t, clientTLS.CertFile), "tls.key": read(t, clientTLS.KeyFile), "password": "secret\n"}))
	d.services = d.run(t)
	return d
}

// awaitRows waits until the table has this many rows, numbered from 1 with no gap.
func (d *deployment) awaitRows(t *testing.T, rows int) {
	t.Helper()
	rig.Await(t, "1", func() string { return d.db.Query(t, "EXISTS shop.orders") })
	rig.Await(t, fmt.Sprintf("%d\t%[1]d\t%[1]d", rows), func() string {
		return d.db.Query(t, "SELECT count(), uniqExact(id), max(id) FROM shop.orders")
	})
}

func TestTheRenderedPodsLoadATable(t *testing.T) {
	t.Parallel()
	d := deploy(t, `{dedup: {replicas: 2}, config: {pipelines: {orders: {shards: 2}}}}`)
	d.warehouse.Write("dt=2023-06-07/000000_0", "1,Oslo\n2,北京\n1,Oslo\n3,Oslo\n")
	d.awaitRows(t, 3)
	require.Equal(t, "1\tOslo\n2\t北京\n3\tOslo", d.db.Query(t, "SELECT order_no, city FROM shop.orders ORDER BY 1"))

	ingest := d.services["ingest"][0]
	require.NotContains(t, ingest.exec("check"), "FAILED")
	require.Contains(t, ingest.exec("verify", "orders"), "equal, 3 rows")

	// The Service may pick any pod, and each asks the dedup pods at the addresses that they advertise.
	const count = "/api/v1/pipelines/orders/counts/city/value?value=Oslo"
	token := d.secret(t, "hivetail-token")["token"]
	for service, pods := range d.services {
		status, _ := pods[0].get(t, count, "")
		require.Equal(t, http.StatusUnauthorized, status, service)
		var body string
		rig.Await(t, http.StatusOK, func() int {
			status, body = pods[0].get(t, count, token)
			return status
		})
		require.Contains(t, body, `"count":3`, service)
	}
	for _, pods := range d.services {
		for _, p := range pods {
			require.NotContains(t, p.process.Stop().Stderr, token)
		}
	}
}
