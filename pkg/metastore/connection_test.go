package metastore_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/metastore"
)

func fetch(ctx context.Context, t *testing.T, settings config.Metastore) error {
	t.Helper()
	client, err := metastore.New(settings)
	require.NoError(t, err)
	_, err = client.Table(ctx, "db.missing")
	return err
}

func TestAWrongURIIsAUsageError(t *testing.T) {
	for _, uri := range []string{"", "host:9083", "jdbc:hive2://u:secret@host:10000", "thrift://a:1,b:2"} {
		_, err := metastore.New(config.Metastore{URI: uri})
		require.True(t, fault.IsUsage(err), uri)
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestAnotherKindOfServerIsNamedAsTheLikelyMistake(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.StartTLS() // answers at once, where plain HTTP would wait for a line end
	defer server.Close()
	err := fetch(t.Context(), t, config.Metastore{URI: strings.Replace(server.URL, "https", "thrift", 1)})
	require.True(t, fault.IsUnavailable(err))
	require.ErrorContains(t, err, "check that this is the metastore's port")
}

func TestCancellingEndsTheWaitForASilentServer(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	accepted := make(chan net.Conn)
	go func() {
		conn, _ := listener.Accept()
		cancel()
		accepted <- conn
	}()
	require.ErrorIs(t, fetch(ctx, t, config.Metastore{URI: "thrift://" + listener.Addr().String()}), context.Canceled)
	require.NoError(t, (<-accepted).Close())
	require.NoError(t, listener.Close())
}
