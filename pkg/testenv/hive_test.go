//go:build long

package testenv_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestSparkWritesHiveTablesOnHDFS(t *testing.T) {
	hdfs := testenv.HDFS(t)
	metastore := testenv.Metastore(t, devstack.MetastoreOptions{HDFS: hdfs.Server})
	for name, metastore := range map[string]*devstack.Metastore{"metastore": metastore, "own": nil} {
		t.Run(name, func(t *testing.T) {
			spark := testenv.Spark(t, devstack.SparkOptions{HDFS: hdfs.Server, Metastore: metastore})
			for _, format := range []string{"TEXTFILE", "ORC", "PARQUET"} {
				spark.Query(t, "CREATE TABLE "+format+" (n INT, s STRING) PARTITIONED BY (dt STRING) STORED AS "+format+" LOCATION '"+hdfs.Path(name, format)+"'")
				spark.Query(t, "INSERT INTO "+format+" VALUES (1, 'old', 'a'), (2, '中文', 'b')")
				spark.Query(t, "INSERT OVERWRITE "+format+" PARTITION (dt='a') VALUES (3, NULL)")
				require.Equal(t, "2\t中文\tb\n3\t\\N\ta", spark.Query(t, "SELECT * FROM "+format+" ORDER BY n"))
				_, err := hdfs.Client.Stat(hdfs.Path(name, format, "dt=a"))
				require.NoError(t, err)
			}
			_, err := spark.Server.Query(t.Context(), "SELECT * FROM missing")
			require.ErrorContains(t, err, "TABLE_OR_VIEW_NOT_FOUND")
		})
	}
}

func TestAMetastoreStartsWithKerberos(t *testing.T) {
	metastore := testenv.Metastore(t, devstack.MetastoreOptions{KDC: testenv.KDC(t)})
	require.Equal(t, "hive/localhost@"+devstack.Realm, metastore.Principal)
}
