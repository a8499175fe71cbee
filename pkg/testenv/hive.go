package testenv

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/devstack"
)

// Metastore returns a new, empty Hive Metastore. It is slow to start: share it among subtests.
func Metastore(t testing.TB, options devstack.MetastoreOptions) *devstack.Metastore {
	t.Helper()
	return own(t, func(dir string) (*devstack.Metastore, error) {
		return devstack.StartMetastore(t.Context(), dir, options)
	})
}

// SparkSession is Spark SQL with Hive support.
type SparkSession struct{ Server *devstack.Spark }

// Spark returns a new session. It is slow to start: share it among subtests.
func Spark(t testing.TB, options devstack.SparkOptions) SparkSession {
	t.Helper()
	return SparkSession{own(t, func(dir string) (*devstack.Spark, error) {
		return devstack.StartSpark(t.Context(), dir, options)
	})}
}

// Query runs one statement, and returns its rows as devstack.Spark does.
func (s SparkSession) Query(t testing.TB, sql string) string {
	t.Helper()
	output, err := s.Server.Query(t.Context(), sql)
	require.NoError(t, err, sql)
	return output
}
