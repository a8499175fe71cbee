package testenv_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestClickHouseKeepsItsRowsAndPasswordThroughAKill(t *testing.T) {
	db := testenv.OwnClickHouse(t, devstack.ClickHouseOptions{Password: "s3<r@t"})
	db.Query(t, "CREATE TABLE t (n UInt8) ORDER BY n")
	db.Query(t, "INSERT INTO t VALUES (1), (2)")

	db.Server.Kill()
	_, err := db.Server.Query(t.Context(), "SELECT 1")
	require.ErrorContains(t, err, "connection refused")

	require.NoError(t, db.Server.Restart(t.Context()))
	require.Equal(t, "1\n2", db.Query(t, "SELECT n FROM t"))

	db.Server.Options.Password = "wrong"
	_, err = db.Server.Query(t.Context(), "SELECT 1")
	require.ErrorContains(t, err, "Authentication failed")
}

func TestShardsServeADistributedTable(t *testing.T) {
	shards := testenv.ShardedClickHouse(t, "pair", 2)
	for _, shard := range shards {
		shard.Query(t, "CREATE TABLE part (n UInt8) ORDER BY n")
	}
	shards[0].Query(t, "CREATE TABLE whole AS part ENGINE Distributed(pair, test, part, n)")
	shards[0].Query(t, "INSERT INTO whole SETTINGS distributed_foreground_insert=1 VALUES (0), (1), (3)")
	require.Equal(t, "1\n3", shards[1].Query(t, "SELECT n FROM part"))
}

func TestProxyLosesTheReplyButNotTheRequest(t *testing.T) {
	db := testenv.ClickHouse(t)
	db.Query(t, "CREATE TABLE t (n UInt8) ORDER BY n")
	proxy := testenv.Proxy(t, db.Server.HTTPAddr)
	insert := func() error {
		response, err := http.Post("http://"+proxy.Addr()+"/?async_insert=0&database="+db.Name, "", strings.NewReader("INSERT INTO t VALUES (1)"))
		if err != nil {
			return err
		}
		return response.Body.Close()
	}

	lost := proxy.LoseReply()
	require.Error(t, insert())
	<-lost
	require.Equal(t, "1", db.Query(t, "SELECT count() FROM t"))

	proxy.Refuse()
	require.Error(t, insert())
	proxy.Resume()

	proxy.Stall()
	inserted := make(chan error)
	go func() { inserted <- insert() }()
	require.Equal(t, "1", db.Query(t, "SELECT count() FROM t"))
	proxy.Resume()
	require.NoError(t, <-inserted)
	require.Equal(t, "2", db.Query(t, "SELECT count() FROM t"))
}

func TestNATSKeepsABucketThroughARestartButNotAWipe(t *testing.T) {
	cluster := testenv.NATSCluster(t)
	connect := func() jetstream.JetStream {
		conn, err := nats.Connect(cluster.URL())
		require.NoError(t, err)
		t.Cleanup(conn.Close)
		js, err := jetstream.New(conn)
		require.NoError(t, err)
		return js
	}
	bucket := jetstream.KeyValueConfig{Bucket: "b", Replicas: 3}
	_, err := connect().CreateKeyValue(t.Context(), bucket)
	require.NoError(t, err)

	require.NoError(t, cluster.Restart(t.Context(), 0))
	account, err := connect().AccountInfo(t.Context())
	require.NoError(t, err)
	require.Equal(t, 1, account.Streams)

	require.NoError(t, cluster.Wipe(t.Context()))
	_, err = connect().KeyValue(t.Context(), bucket.Bucket)
	require.ErrorIs(t, err, jetstream.ErrBucketNotFound)
}
