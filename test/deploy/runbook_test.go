//go:build long

package deploy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/test/rig"
)

func TestTheRunbooksRemediesWorkInRunningPods(t *testing.T) {
	t.Parallel()
	d := deploy(t, `config: {pipelines: {orders: {sink: {types: {order_no: UInt8}}}}}`)
	ingest := d.services["ingest"][0]
	d.warehouse.Write("dt=1/a", "1,Oslo\n300,Rome\n")
	d.awaitRows(t, 1)

	t.Log("a column that is too narrow")
	require.Contains(t, ingest.exec("rejects", "orders"), "300")
	d.db.Query(t, "ALTER TABLE shop.orders MODIFY COLUMN order_no UInt16")
	for _, pods := range d.services {
		pods[0].process.Stop()
		pods[0].start()
	}
	for _, pods := range d.services {
		pods[0].awaitProbes(t)
	}
	ingest.exec("rejects", "orders", "--retry")
	d.awaitRows(t, 2)

	t.Log("missing rows")
	rig.Await(t, true, func() bool { return strings.Contains(ingest.exec("status"), "2 loaded") })
	d.db.Query(t, "DELETE FROM shop.orders WHERE order_no = 1")
	ingest.site.Expect(4, "-c", "hivetail.yaml", "verify", "orders", "--memory", "192MiB")
	ingest.exec("replay", "orders")
	d.awaitRows(t, 2)

	t.Log("starting afresh")
	ingest.exec("pause", "orders")
	rig.Await(t, 0, func() int { return ingest.site.Run("-c", "hivetail.yaml", "reset", "orders").Status })
	d.warehouse.Write("dt=2/a", "2,Lima\n")
	rig.Await(t, "[1,2,300]", func() string {
		return d.db.Query(t, "SELECT arraySort(groupArray(order_no)) FROM shop.orders")
	})
}
