package warehouse_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestTablesInARealMetastore(t *testing.T) {
	server := testenv.Metastore(t, devstack.MetastoreOptions{})
	spark := testenv.Spark(t, devstack.SparkOptions{Metastore: server})
	down := testenv.Proxy(t, server.Addr)
	down.Refuse()
	settings := &config.Metastore{URI: "thrift://" + down.Addr() + ", " + server.URI()}

	home := sourceOf(t, "", map[string]string{"dt=a%2Fb/hr=7/f": "1,x|y,hidden\n", "dt=c/hr=1/f": "2,,shown\n", "dt=unregistered/hr=1/f": "9\n"}).Location
	away := sourceOf(t, "", map[string]string{"tabs/f": "3\tz\tt\n"}).Location
	for _, statement := range []string{
		`CREATE EXTERNAL TABLE t (n INT, tags ARRAY<STRING>) PARTITIONED BY (dt STRING, hr INT)
			ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' COLLECTION ITEMS TERMINATED BY '|' LOCATION '` + home + `'`,
		"ALTER TABLE t ADD PARTITION (dt='a/b', hr=7)",
		"ALTER TABLE t ADD COLUMNS (later STRING)",
		"ALTER TABLE t ADD PARTITION (dt='c', hr=1) PARTITION (dt='d', hr=1) LOCATION '" + away + "/tabs'",
		`ALTER TABLE t PARTITION (dt='d', hr=1) SET SERDEPROPERTIES ('field.delim'='\t')`,
		"CREATE VIEW v AS SELECT 1",
	} {
		spark.Query(t, statement)
	}

	t.Run("partitions have their own location, SerDe and columns", func(t *testing.T) {
		table, err := open(t, config.Source{Table: "Default.T"}, settings)
		require.NoError(t, err)
		requireRows(t, "1\t[\"x\",\"y\"]\t\\N\ta/b\t7\n2\t[]\tshown\tc\t1\n3\t[\"z\"]\tt\td\t1", table)

		selector, err := table.Select("e")
		require.NoError(t, err)
		_, err = table.Partitions(t.Context(), selector)
		require.ErrorContains(t, err, "it has dt=a%2Fb/hr=7, dt=c/hr=1, dt=d/hr=1")
	})

	t.Run("directories can be listed instead", func(t *testing.T) {
		table, err := open(t, config.Source{Table: "t", Discover: config.DiscoverDirectories}, settings)
		require.NoError(t, err)
		requireRows(t, "1\t[\"x\",\"y\"]\thidden\ta/b\t7\n2\t[]\tshown\tc\t1\n9\t\\N\t\\N\tunregistered\t1", table)
	})

	t.Run("Spark's DDL describes the same table, and Spark accepts ours", func(t *testing.T) {
		source := config.Source{DDL: filepath.Join(t.TempDir(), "t.sql"), Location: home}
		require.NoError(t, os.WriteFile(source.DDL, []byte(spark.Query(t, "SHOW CREATE TABLE t AS SERDE")), 0o600))
		want, err := open(t, config.Source{Table: "t", Location: home}, settings)
		require.NoError(t, err)
		wantRows, err := rows(t, want)
		require.NoError(t, err)
		requireRows(t, wantRows, mustOpen(t, source))

		want.Name = "again"
		for key := range want.Storage.Properties {
			if strings.HasPrefix(key, "spark.") || key == "EXTERNAL" {
				delete(want.Storage.Properties, key)
			}
		}
		spark.Query(t, ddl.Format(want.Table))
		again, err := open(t, config.Source{Table: "again", Discover: config.DiscoverDirectories}, settings)
		require.NoError(t, err)
		requireRows(t, wantRows, again)
	})

	t.Run("a partition keeps its SerDe when the table's changes", func(t *testing.T) {
		old := sourceOf(t, "", map[string]string{"f": "005\n"}).Location
		spark.Query(t, fmt.Sprintf("CREATE EXTERNAL TABLE mixed (n INT) PARTITIONED BY (p INT) STORED AS TEXTFILE LOCATION '%s'", t.TempDir()))
		spark.Query(t, "ALTER TABLE mixed ADD PARTITION (p=1) LOCATION '"+old+"'")
		spark.Query(t, "ALTER TABLE mixed SET SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'")
		table, err := open(t, config.Source{Table: "mixed"}, settings)
		require.NoError(t, err)
		requireRows(t, "5\t1", table)
	})

	t.Run("what is no table is refused", func(t *testing.T) {
		for name, want := range map[string]string{"v": "it is a view", "nope.t": "has no table nope.t"} {
			_, err := open(t, config.Source{Table: name}, settings)
			require.ErrorContains(t, err, want)
			require.True(t, fault.IsUsage(err))
		}
		_, err := open(t, config.Source{Table: "t"}, &config.Metastore{URI: "thrift://" + down.Addr()})
		require.True(t, fault.IsUnavailable(err))
	})
}
