//go:build long

package clickhouse_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestAFrozenServerIsAnOutage(t *testing.T) {
	proxy := testenv.Proxy(t, testenv.ClickHouse(t).Server.HTTPAddr)
	client := open(t, config.ClickHouse{URL: "http://" + proxy.Addr()})
	require.NoError(t, client.Ping(t.Context()))
	proxy.Stall()
	err := client.Ping(t.Context())
	require.True(t, fault.IsUnavailable(err), err)
	require.ErrorContains(t, err, "stopped answering")
}
