package testenv

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/devstack"
)

// Database is an empty ClickHouse database that belongs to one test.
type Database struct {
	Name   string
	Server *devstack.ClickHouse
}

// ClickHouse returns a new database on a server that all tests of the binary share.
func ClickHouse(t testing.TB) *Database {
	t.Helper()
	database := newDatabase(t, freshName(), binary.clickHouse.get(t, func(dir string) (*devstack.ClickHouse, error) {
		return devstack.StartClickHouse(context.Background(), dir, devstack.ClickHouseOptions{})
	}))
	t.Cleanup(func() {
		_, err := database.Server.Query(context.Background(), "DROP DATABASE IF EXISTS "+database.Name)
		require.NoError(t, err)
	})
	return database
}

// OwnClickHouse returns the database "test" on a new server, which the test may kill. It takes
// at most one set of options.
func OwnClickHouse(t testing.TB, options ...devstack.ClickHouseOptions) *Database {
	t.Helper()
	requireMain(t)
	return newDatabase(t, "test", own(t, func(dir string) (*devstack.ClickHouse, error) {
		return devstack.StartClickHouse(t.Context(), dir, append(options, devstack.ClickHouseOptions{})[0])
	}))
}

// ShardedClickHouse starts servers that are the shards of a cluster, and returns the database
// "test" on each.
func ShardedClickHouse(t testing.TB, cluster string, shards int) []*Database {
	t.Helper()
	databases := make([]*Database, shards)
	servers := make([]*devstack.ClickHouse, shards)
	for i := range shards {
		databases[i] = OwnClickHouse(t)
		servers[i] = databases[i].Server
	}
	for _, server := range servers {
		server.Options.Config = devstack.Shards(cluster, servers...)
		require.NoError(t, server.Restart(t.Context()))
	}
	return databases
}

func newDatabase(t testing.TB, name string, server *devstack.ClickHouse) *Database {
	t.Helper()
	_, err := server.Query(t.Context(), "CREATE DATABASE "+name)
	require.NoError(t, err)
	return &Database{Name: name, Server: server}
}

// URL is the server's HTTP address with the database as its path.
func (d *Database) URL() string { return d.Server.URL() + "/" + d.Name }

// Query runs one statement in the database, and returns its output without the last newline.
func (d *Database) Query(t testing.TB, sql string) string {
	t.Helper()
	output, err := d.Server.QueryIn(context.Background(), d.Name, sql)
	require.NoError(t, err, sql)
	return output
}
