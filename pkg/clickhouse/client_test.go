package clickhouse_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func open(t *testing.T, c config.ClickHouse) *clickhouse.Client {
	t.Helper()
	client, err := clickhouse.Open(c)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	return client
}

func TestMalformedURLsAreRefusedWithoutTheirPassword(t *testing.T) {
	for _, text := range []string{
		"", "u:secret@127.0.0.1:8123", "tcp://u:secret@127.0.0.1:9000", "http://u:secret%@127.0.0.1",
		"http://u:1/secret@127.0.0.1", "http://u:1#secret@127.0.0.1", "http://u:1?secret@127.0.0.1",
	} {
		_, err := clickhouse.Open(config.ClickHouse{URL: text})
		require.True(t, fault.IsUsage(err), text)
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestTableNames(t *testing.T) {
	client := open(t, config.ClickHouse{URL: "jdbc:clickhouse://127.0.0.1:8123/db"})
	for text, want := range map[string]clickhouse.Table{
		"t": {Database: "db", Name: "t"}, "a.b c": {Database: "a", Name: "b c"}, "`a.b`.`c``d`": {Database: "a.b", Name: "c`d"},
	} {
		got, err := client.Table(text)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	for _, text := range []string{"", ".t", "a.", "a.b.c", "`a", "`a`b", "``"} {
		_, err := client.Table(text)
		require.True(t, fault.IsUsage(err), text)
	}
}

func TestAnyBytesStayText(t *testing.T) {
	client := open(t, config.ClickHouse{URL: testenv.ClickHouse(t).URL()})
	var text []byte
	for c := range 256 {
		text = append(text, byte(c))
	}
	name := clickhouse.Ident(string(text[1:]))
	got, err := clickhouse.Value[string](t.Context(), client, fmt.Sprintf("SELECT hex(%s) FROM (SELECT %s AS %[1]s)", name, clickhouse.String(string(text))))
	require.NoError(t, err)
	require.Equal(t, fmt.Sprintf("%X", text), got)

	long, err := clickhouse.Value[int](t.Context(), client, "SELECT length("+clickhouse.String(strings.Repeat("x", 1<<20))+")")
	require.NoError(t, err)
	require.Equal(t, 1<<20, long)
}

func TestALateFailureIsNoShorterSuccess(t *testing.T) {
	client := open(t, config.ClickHouse{URL: testenv.ClickHouse(t).URL()})
	const sql = "SELECT number AS n, throwIf(number = 300000, 'late\nfailure') AS x FROM system.numbers"
	output, err := client.Stream(t.Context(), "TSV", sql)
	require.NoError(t, err)
	_, streamed := io.Copy(io.Discard, output)
	require.NoError(t, output.Close())
	_, selected := clickhouse.Select[struct{ N int }](t.Context(), client, sql)
	for _, err := range []error{streamed, selected, client.Exec(t.Context(), sql)} {
		require.True(t, clickhouse.Is(err, clickhouse.Thrown), err)
		require.ErrorContains(t, err, "late failure")
		require.False(t, fault.IsUnavailable(err))
	}
}

func TestLoginsOverHTTPAndHTTPS(t *testing.T) {
	const password = "s3cret/@ %"
	server := testenv.OwnClickHouse(t, devstack.ClickHouseOptions{Password: password}).Server
	front := httptest.NewTLSServer(testenv.Forward(server.HTTPAddr))
	defer front.Close()
	trusted := &config.TLS{CAFile: filepath.Join(t.TempDir(), "ca.pem")}
	require.NoError(t, os.WriteFile(trusted.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600))
	plain, secure := "http://loader@"+server.HTTPAddr, "https://loader@"+front.Listener.Addr().String()

	for _, c := range []config.ClickHouse{
		{URL: server.URL()}, {URL: plain, Password: password}, {URL: secure, Password: password, TLS: trusted}, {URL: front.URL, TLS: trusted},
	} {
		require.NoError(t, open(t, c).Insert(t.Context(), "INSERT INTO FUNCTION null('n Int8') SELECT * FROM input('n Int8') FORMAT TSV", strings.NewReader("1\n")))
	}
	for message, c := range map[string]config.ClickHouse{
		"refused the login":  {URL: plain, Password: "s3cret but wrong"},
		"check the user":     {URL: secure, Password: "s3cret but wrong", TLS: trusted},
		"is not trusted":     {URL: secure, Password: password},
		"does not speak TLS": {URL: "https://" + server.HTTPAddr, Password: password},
		"scheme and port":    {URL: "http://" + server.TCPAddr, Password: password},
	} {
		err := open(t, c).Ping(t.Context())
		require.ErrorContains(t, err, message)
		require.True(t, fault.IsUsage(err), err)
		require.NotContains(t, err.Error(), "s3cret")
		require.NotContains(t, err.Error(), "\n")
	}
}

func TestFailoverKeepsToAnEndpointThatAnswers(t *testing.T) {
	server := testenv.ClickHouse(t).Server
	broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer broken.Close()
	first, second := testenv.Proxy(t, server.HTTPAddr), testenv.Proxy(t, server.HTTPAddr)
	client := open(t, config.ClickHouse{URL: broken.URL, Failover: []string{first.Addr(), second.Addr()}})
	pinned, err := client.Pin(t.Context())
	require.NoError(t, err)
	require.NoError(t, pinned.Ping(t.Context()))

	first.Refuse()
	require.True(t, fault.IsUnavailable(client.Ping(t.Context())), "a statement that may have run is not repeated")
	require.NoError(t, client.Ping(t.Context()))
	for range 2 {
		require.True(t, fault.IsUnavailable(pinned.Ping(t.Context())))
	}
	second.Refuse()
	for range 2 {
		require.True(t, fault.IsUnavailable(client.Ping(t.Context())))
	}
}

func TestOnlyTheStatementCarriesItsID(t *testing.T) {
	forward := testenv.Forward(testenv.ClickHouse(t).Server.HTTPAddr)
	var carried atomic.Int32
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("query_id") {
			carried.Add(1)
		}
		forward.ServeHTTP(w, r)
	}))
	defer front.Close()
	id, err := clickhouse.Value[string](t.Context(), open(t, config.ClickHouse{URL: front.URL}), "SELECT queryID()", clickhouse.Settings{"query_id": "mine"})
	require.NoError(t, err)
	require.Equal(t, "mine", id)
	require.EqualValues(t, 1, carried.Load())
}
