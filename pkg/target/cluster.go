package target

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/fault"
)

func onCluster(cluster string) string {
	if cluster == "" {
		return ""
	}
	return " ON CLUSTER " + clickhouse.Ident(cluster)
}

// syncEverywhere makes every running replica of a table fetch what the others have.
func (s *site) syncEverywhere(ctx context.Context, cluster string, table clickhouse.Table) error {
	return s.client.Exec(ctx, fmt.Sprintf("SYSTEM SYNC REPLICA%s %s LIGHTWEIGHT", onCluster(cluster), table.SQL()),
		clickhouse.Settings{"distributed_ddl_output_mode": "throw_only_active"})
}

// sync lets the next query of the target see every insert that has ended.
func (s *site) sync(ctx context.Context, sh *shape) error {
	if !sh.replicated {
		return nil
	}
	if err := s.syncEverywhere(ctx, sh.cluster, sh.local); err != nil {
		return err
	}
	return s.checkPartsSettled(ctx, sh)
}

// checkPartsSettled keeps a repair from counting rows that may yet vanish. A replica that loses Keeper
// in mid-commit shows the new part, and drops it minutes later if Keeper turns out not to have it.
func (s *site) checkPartsSettled(ctx context.Context, sh *shape) error {
	doubtful, err := clickhouse.Value[int](ctx, s.client,
		fmt.Sprintf("SELECT sum(parts_to_check) FROM %s WHERE %s", s.onEveryServer(sh, "system.replicas"), named(sh.local, "table")), runningServers(sh))
	if err == nil && doubtful > 0 {
		return fault.Unavailablef("ClickHouse is checking %d parts of %s against Keeper, which takes a few minutes: see parts_to_check in system.replicas", doubtful, sh.local)
	}
	return err
}

// onEveryServer reads a system table on each server that may be writing to the target.
func (s *site) onEveryServer(sh *shape, systemTable string) string {
	if cluster := cmp.Or(s.client.Cluster(), sh.cluster); cluster != "" {
		return fmt.Sprintf("clusterAllReplicas(%s, %s)", clickhouse.String(cluster), systemTable)
	}
	return systemTable
}

// runningServers leaves out a replica that is down, which can commit nothing. A shard with no
// replicas is never left out.
func runningServers(sh *shape) clickhouse.Settings {
	if sh.replicated {
		return clickhouse.Settings{"skip_unavailable_shards": 1}
	}
	return everyShard()
}

// createOnCluster makes a replicated table on every server and, if there are several shards, a
// Distributed one over them. body is the columns, and layout the clauses that follow the engine.
func (s *site) createOnCluster(ctx context.Context, body, layout string) ([]string, error) {
	cluster := s.client.Cluster()
	shards, err := clickhouse.Value[int](ctx, s.client, "SELECT uniqExact(shard_num) FROM system.clusters WHERE cluster = "+clickhouse.String(cluster))
	if err != nil {
		return nil, err
	}
	if shards == 0 {
		return nil, fault.Usagef("ClickHouse knows no cluster %q: set clickhouse.cluster to a name from system.clusters", cluster)
	}
	local := s.table
	if shards > 1 {
		if err := s.checkReplicas(ctx, cluster, true); err != nil {
			return nil, err
		}
		local.Name += "_local"
	}
	statements := []string{fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s%s (%s) ENGINE = ReplicatedMergeTree %s", local.SQL(), onCluster(cluster), body, layout)}
	if shards > 1 {
		statements = append(statements, fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s%s AS %s ENGINE = Distributed(%s, %s, %s, rand())",
			s.table.SQL(), onCluster(cluster), local.SQL(), clickhouse.String(cluster), clickhouse.String(local.Database), clickhouse.String(local.Name)))
	}
	return statements, nil
}
