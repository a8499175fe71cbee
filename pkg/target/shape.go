package target

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
)

// shape is what ClickHouse says about the target.
type shape struct {
	uuid     string
	identity string
	columns  []tableColumn

	// cluster is that of a Distributed table, whose rows lie in local on each shard. The rest
	// describes the table that holds the rows.
	cluster      string
	local        clickhouse.Table
	localIsReady bool // it has the hidden columns on every shard
	replicated   bool
	partitionKey []string
	sortKey      []string
	expiry       []expiry
	projections  bool
}

type tableColumn struct {
	chtype.Column
	InPartitionKey bool `json:"in_partition_key"`
}

type tableRow struct {
	UUID         string `json:"uuid"`
	Engine       string `json:"engine"`
	EngineFull   string `json:"engine_full"`
	PartitionKey string `json:"partition_key"`
	SortingKey   string `json:"sorting_key"`
	Projections  bool   `json:"projections"`
}

const tableFields = "toString(uuid) AS uuid, engine, engine_full, partition_key, sorting_key, toBool(create_table_query LIKE '%, PROJECTION %') AS projections"

func named(t clickhouse.Table, nameColumn string) string {
	return fmt.Sprintf("database = %s AND %s = %s", clickhouse.String(t.Database), nameColumn, clickhouse.String(t.Name))
}

// describe returns nil if there is no such table, and refuses one that cannot be loaded exactly once.
func (s *site) describe(ctx context.Context) (*shape, error) {
	rows, err := clickhouse.Select[tableRow](ctx, s.client, "SELECT "+tableFields+" FROM system.tables WHERE "+named(s.table, "name"))
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	sh := &shape{uuid: rows[0].UUID, local: s.table, localIsReady: true}
	if rows[0].Engine == "Distributed" {
		if rows, err = s.describeShards(ctx, sh, rows[0].EngineFull); err != nil {
			return nil, err
		}
	}
	for _, row := range rows {
		if err := checkEngine(sh.local, row.Engine); err != nil {
			return nil, err
		}
	}
	first := rows[0]
	sh.replicated, sh.projections = first.Engine == "ReplicatedMergeTree", first.Projections
	sh.partitionKey = splitKey(first.PartitionKey)
	sh.sortKey = splitKey(first.SortingKey)
	if sh.expiry, err = parseExpiry(sh.local, first.EngineFull); err != nil {
		return nil, err
	}
	if sh.identity, err = s.identify(ctx, sh, first.UUID); err != nil {
		return nil, err
	}
	sh.columns, err = s.columnsOf(ctx, s.table)
	return sh, err
}

func (s *site) columnsOf(ctx context.Context, table clickhouse.Table) ([]tableColumn, error) {
	return clickhouse.Select[tableColumn](ctx, s.client,
		"SELECT name, type, default_kind, toBool(is_in_partition_key) AS in_partition_key FROM system.columns WHERE "+named(table, "table")+" ORDER BY position")
}

var distributedArguments = regexp.MustCompile(`^Distributed\(('(?:[^'\\]|\\.)*'), ('(?:[^'\\]|\\.)*'), ('(?:[^'\\]|\\.)*')`)

// describeShards follows a Distributed table to its shards' tables, and lists them in order.
func (s *site) describeShards(ctx context.Context, sh *shape, engine string) ([]tableRow, error) {
	literals := distributedArguments.FindStringSubmatch(engine)
	if literals == nil {
		return nil, fault.Usagef("%s does not name its cluster, database and table as strings: create it again so that it does", s.table)
	}
	names, err := clickhouse.Value[[3]string](ctx, s.client, "SELECT ["+strings.Join(literals[1:], ", ")+"]")
	if err != nil {
		return nil, err
	}
	sh.cluster, sh.local = names[0], clickhouse.Table{Database: cmp.Or(names[1], s.table.Database), Name: names[2]}
	rows, err := clickhouse.Select[tableRow](ctx, s.client,
		fmt.Sprintf("SELECT %s FROM %s WHERE %s ORDER BY _shard_num", tableFields, sh.onEachShard("system.tables"), named(sh.local, "name")), everyShard())
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fault.Usagef("%s stands for %s, which no shard has: create it there", s.table, sh.local)
	}
	hidden, err := clickhouse.Value[int](ctx, s.client,
		fmt.Sprintf("SELECT count() FROM %s WHERE %s AND name IN ('%s', '%s')", sh.onEachShard("system.columns"), named(sh.local, "table"), sourceColumn, rowColumn), everyShard())
	sh.localIsReady = hidden == 2*len(rows)
	return rows, err
}

// everyShard keeps a profile from hiding a shard that is down, whose rows would then look missing.
func everyShard() clickhouse.Settings { return clickhouse.Settings{"skip_unavailable_shards": 0} }

func (sh *shape) onEachShard(systemTable string) string {
	if sh.cluster == "" {
		return systemTable
	}
	return fmt.Sprintf("cluster(%s, %s)", clickhouse.String(sh.cluster), systemTable)
}

// identify finds a name for the table that is the same through every endpoint.
func (s *site) identify(ctx context.Context, sh *shape, uuid string) (string, error) {
	switch {
	case sh.replicated && s.client.Cluster() == "":
		return "", fault.Usagef("%s is replicated, so hivetail's control table must be too: set clickhouse.cluster", sh.local)
	case sh.cluster != "" && s.client.Cluster() == "" && s.client.HasFailover():
		return "", fault.Usagef("%s is Distributed, and each failover endpoint would have a control table of its own: set clickhouse.cluster, or leave out clickhouse.failover", s.table)
	case sh.replicated:
		return clickhouse.Value[string](ctx, s.client,
			fmt.Sprintf("SELECT min(zookeeper_path) FROM %s WHERE %s", sh.onEachShard("system.replicas"), named(sh.local, "table")), everyShard())
	case strings.Trim(uuid, "0-") == "": // in an Ordinary database
		return s.table.String(), nil
	}
	return uuid, nil
}

func checkEngine(table clickhouse.Table, engine string) error {
	switch plain := strings.TrimPrefix(engine, "Replicated"); {
	case plain == "MergeTree":
		return nil
	case strings.HasSuffix(plain, "MergeTree") && plain != "SharedMergeTree":
		return fault.Usagef("%s has the engine %s, which merges rows away, so a repair could not tell what is missing: use MergeTree with dedup.key, or put a materialized view behind a plain MergeTree", table, engine)
	}
	return fault.Usagef("%s has the engine %s, in which hivetail cannot keep and check its rows: use MergeTree, with a materialized view behind it if need be", table, engine)
}

// find returns the column of that name, in another letter case if need be, or nil.
func (sh *shape) find(name string) *tableColumn {
	i := slices.IndexFunc(sh.columns, func(c tableColumn) bool { return c.Name == name })
	if i < 0 {
		i = slices.IndexFunc(sh.columns, func(c tableColumn) bool { return strings.EqualFold(c.Name, name) })
	}
	if i < 0 {
		return nil
	}
	return &sh.columns[i]
}

func (sh *shape) visible() []chtype.Column {
	var columns []chtype.Column
	for _, c := range sh.columns {
		if !strings.HasPrefix(c.Name, hiddenPrefix) {
			columns = append(columns, c.Column)
		}
	}
	return columns
}

// canStage reports whether a copy of the table can be made and filled on one server.
func (sh *shape) canStage() bool { return sh.cluster == "" && !sh.replicated }

// partitionedAs reports whether each Hive partition has a table partition to itself.
func (sh *shape) partitionedAs(keys []hive.Column) bool {
	return len(sh.partitionKey) == len(keys) && !slices.ContainsFunc(keys, func(key hive.Column) bool {
		c := sh.find(key.Name)
		return c == nil || c.Computed() || !slices.Contains(sh.partitionKey, c.Name)
	})
}
