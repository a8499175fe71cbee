package target

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/hivetail/hivetail/pkg/clickhouse"
)

const (
	controlName    = "_hivetail_control"
	controlComment = "hivetail control table, format 1"
	valueVersion   = 1
)

// kind sorts the entries of the control table. ClickHouse has no compare-and-set, so an entry only
// ever moves to a higher version, and a late write by a former owner undoes nothing.
type kind string

const (
	kindSource kind = "source" // by source: it loads this table
	kindClaim  kind = "claim"  // by holder
	kindBeat   kind = "beat"   // by holder: a load is alive
	kindEpoch  kind = "epoch"  // by deployment and shard, or by source for replays
	kindSeal   kind = "seal"   // by tag and shard
	kindStep   kind = "step"   // by tag and shard: how far a replacement has come
	kindID     kind = "id"     // by column: the version is the highest ID seen
)

type entry struct {
	Kind    kind   `json:"kind"`
	Key     string `json:"key"`
	Shard   int    `json:"shard"`
	Version uint64 `json:"version"`
	Value   string `json:"value"`
}

const entryColumns = "kind LowCardinality(String), key String, shard UInt8, version UInt64, value String"

func (s *site) createControl() string {
	engine := "ReplacingMergeTree(version)"
	if cluster := s.client.Cluster(); cluster != "" {
		// One copy on every server of every shard.
		path := "/clickhouse/hivetail/" + digest(cluster+"\x00"+s.control.Database)
		engine = fmt.Sprintf("ReplicatedReplacingMergeTree('%s', '{shard}-{replica}', version)", path)
	}
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s%s (target String, %s, at DateTime64(6) DEFAULT now64(6)) ENGINE = %s ORDER BY (target, kind, key, shard)"+
		" SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, old_parts_lifetime = 30 COMMENT '%s'",
		s.control.SQL(), onCluster(s.client.Cluster()), entryColumns, engine, controlComment)
}

// entries follows FROM, and may be followed by further conditions.
func (s *site) entries(k kind) string {
	return fmt.Sprintf("%s WHERE target = %s AND kind = '%s'", s.control.SQL(), clickhouse.String(s.identity), k)
}

// put writes entries, all or none, if the guard lets it.
func (s *site) put(ctx context.Context, guard string, entries []entry, settings ...clickhouse.Settings) error {
	if len(entries) == 0 {
		return nil
	}
	var rows bytes.Buffer
	encoder := json.NewEncoder(&rows)
	for _, e := range entries {
		if err := encoder.Encode(e); err != nil {
			return err
		}
	}
	sql := fmt.Sprintf("INSERT INTO %s (target, kind, key, shard, version, value) SELECT %s, * FROM input('%s') WHERE %s FORMAT JSONEachRow",
		s.control.SQL(), clickhouse.String(s.identity), entryColumns, guard)
	return sortGuard(s.client.Insert(ctx, sql, &rows, append(settings, inserting())...))
}

// syncControl brings this server's copy of a replicated control table up to date.
func (s *site) syncControl(ctx context.Context) error {
	if s.client.Cluster() == "" {
		return nil
	}
	return s.client.Exec(ctx, "SYSTEM SYNC REPLICA "+s.control.SQL()+" LIGHTWEIGHT")
}

// readControl runs a query that sees every entry written so far.
func readControl[T any](ctx context.Context, s *site, sql string) ([]T, error) {
	if err := s.syncControl(ctx); err != nil {
		return nil, err
	}
	return clickhouse.Select[T](ctx, s.client, sql)
}

// versionOf is the highest version of an entry, or 0.
func (s *site) versionOf(ctx context.Context, k kind, key string) (uint64, error) {
	if err := s.syncControl(ctx); err != nil {
		return 0, err
	}
	return clickhouse.Value[uint64](ctx, s.client, fmt.Sprintf("SELECT max(version) FROM %s AND key = %s", s.entries(k), clickhouse.String(key)))
}
