package target_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestATableIsCreatedWithItsDatabase(t *testing.T) {
	t.Parallel()
	db := testenv.ClickHouse(t)
	fresh := db.Name + "_fresh"
	o := options(t, db.Server.URL()+"/"+fresh, numbered, func(o *target.Options) {
		o.Pipeline.Sink.OrderBy, o.Pipeline.Sink.Types = []string{"VERSION", "id"}, map[string]string{"version": "Int32"}
		o.Table.PartitionKeys = append(o.Table.PartitionKeys, hive.Column{Name: "rate", Type: hive.Type{Kind: hive.Double}})
	})
	report, err := target.Check(t.Context(), o)
	require.NoError(t, err)
	require.False(t, report.Exists)
	require.Equal(t, "0", db.Query(t, "EXISTS DATABASE "+fresh))

	prepared, err := target.Prepare(t.Context(), o)
	require.NoError(t, err)
	require.Equal(t, report.Columns, prepared.Columns())
	require.Equal(t, []chtype.Column{{Name: "id", Type: "UInt64"}, {Name: "version", Type: "Int32"}}, prepared.Columns()[:2])
	require.Equal(t, "(dt, rate)\tversion, id", db.Query(t, "SELECT partition_key, sorting_key FROM system.tables WHERE name = 't' AND database = '"+fresh+"'"))

	report, err = target.Check(t.Context(), o)
	require.NoError(t, err)
	require.Empty(t, report.Statements)
}

func TestUnfitTablesAreRefusedUntouched(t *testing.T) {
	t.Parallel()
	const plain = " ENGINE = MergeTree ORDER BY tuple()"
	db := testenv.ClickHouse(t)
	o := options(t, db.URL(), numbered)
	for definition, message := range map[string]string{
		"(version Int64, id UInt64) ENGINE = ReplacingMergeTree ORDER BY id": "ReplacingMergeTree, which merges rows away",
		"(version Int64, id UInt64) ENGINE = SummingMergeTree ORDER BY id":   "SummingMergeTree",
		"(version Int64, id UInt64) ENGINE = Null":                           "engine Null",
		"(version Int64, id UInt64) ENGINE = Memory":                         "engine Memory",
		"(version Int64)" + plain:                                            "ADD COLUMN `id` UInt64",
		"(id UInt64)" + plain:                                                `no column for "version"`,
		"(version Int64, id UInt32)" + plain:                                 "cannot hold every ID",
		"(version Int64, id Float64)" + plain:                                "cannot hold every ID",
		"(version Int64, id UInt64 MATERIALIZED 1)" + plain:                  "would not keep the IDs",
		"(version Int64, id UInt64, _hivetail_row String)" + plain:           "_hivetail_row",
		"(version Int64, id UInt64)" + plain + " AS SELECT 1, 1":             "existing_rows: keep",

		"(version Int64, id UInt64) ENGINE = MergeTree ORDER BY id TTL toDateTime(version) GROUP BY id": "TTL with GROUP BY",
	} {
		db.Query(t, "CREATE OR REPLACE TABLE t "+definition)
		before := db.Query(t, "SHOW CREATE TABLE t")
		_, err := target.Prepare(t.Context(), o)
		require.ErrorContains(t, err, message)
		require.True(t, fault.IsUsage(err), err)
		require.Equal(t, before, db.Query(t, "SHOW CREATE TABLE t"))
		require.Equal(t, "t", db.Query(t, "SHOW TABLES"))
	}
}

func TestOnlyRowsThatMayBeTheSourcesHistoryAreRefused(t *testing.T) {
	t.Parallel()
	db := testenv.ClickHouse(t)
	source := func(name, location string) error {
		_, err := target.Prepare(t.Context(), options(t, db.URL(), func(o *target.Options) { o.Table.Name, o.Location = name, location }))
		return err
	}
	w := fence(t, prepare(t, db.URL()), "i")
	require.NoError(t, insert(t, w, nil, sequence(t, target.Generation{Partition: "dt=a", Token: "g"}, 1, 1, false)))
	require.ErrorContains(t, source("events", "hdfs://moved/events"), "rows from elsewhere")
	require.ErrorContains(t, source("renamed", "hdfs://nn/events"), "rows from elsewhere")
	require.NoError(t, source("other", "hdfs://nn/other"))

	db.Query(t, "INSERT INTO t VALUES (1, 'a')")
	require.NoError(t, source("events", "hdfs://nn/events"))
	require.ErrorContains(t, source("third", "hdfs://nn/third"), "rows from elsewhere")
}

func TestAnAdoptedTableGainsColumnsButLooksTheSame(t *testing.T) {
	t.Parallel()
	db := testenv.ClickHouse(t)
	db.Query(t, "CREATE TABLE t (other String) ENGINE = MergeTree ORDER BY other AS SELECT 'x'")
	prepare(t, db.URL(), numbered, func(o *target.Options) {
		o.Pipeline.Sink.AddColumns, o.Pipeline.Sink.ExistingRows = true, config.ExistingRowsKeep
	})
	require.Equal(t, "other\tversion\tid\nx\t\\N\t0", db.Query(t, "SELECT * FROM t FORMAT TSVWithNames"))
}

func TestTheDocumentedGrantsSuffice(t *testing.T) {
	t.Parallel()
	user := func(name string, grants ...string) string {
		return "<" + name + "><password>secret</password><grants><query>GRANT " + strings.Join(grants, "</query><query>GRANT ") + "</query></grants></" + name + ">"
	}
	db := testenv.OwnClickHouse(t, devstack.ClickHouseOptions{Users: user("reader", "SELECT ON test.*") + user("writer",
		"SELECT, INSERT, ALTER UPDATE, ALTER DELETE ON test.t", "SELECT, INSERT, CREATE TABLE, DROP TABLE, ALTER ADD COLUMN ON test._hivetail_*",
		"SELECT ON system.processes", "SELECT ON system.mutations", "TABLE ENGINE ON MergeTree", "TABLE ENGINE ON ReplacingMergeTree")})
	as := func(name string) string { return "http://" + name + ":secret@" + db.Server.HTTPAddr + "/test" }
	db.Query(t, "CREATE TABLE t (version Int64, dt String) ENGINE = MergeTree PARTITION BY dt ORDER BY version")

	_, err := target.Check(t.Context(), options(t, as("reader")))
	require.ErrorContains(t, err, "INSERT")
	_, err = target.Prepare(t.Context(), options(t, as("writer")))
	require.True(t, fault.IsUsage(err), err)
	db.Query(t, regexp.MustCompile("ALTER TABLE [^;]*").FindString(err.Error()))
	_, err = target.Check(t.Context(), options(t, as("writer")))
	require.NoError(t, err)

	w := fence(t, prepare(t, as("writer")), "i")
	previous := target.Generation{Partition: "dt=a", Token: "g0"}
	require.NoError(t, insert(t, w, nil, sequence(t, previous, 1, 10, false)))
	for i, swap := range []bool{true, false} {
		g := target.Generation{Partition: "dt=a", Token: previous.Token + "x"}
		require.NoError(t, insert(t, w, &g, sequence(t, g, 100+i, 1, false)))
		require.NoError(t, w.Replace(t.Context(), []target.Replacement{{Generation: g, Superseded: []string{previous.Token}, Swap: swap}}))
		previous = g
	}
	require.Equal(t, "101", db.Query(t, "SELECT version FROM t"))
}
