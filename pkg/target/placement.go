package target

import (
	"context"
	"fmt"
	"regexp"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/fault"
)

// checkPlacement refuses a database or a cluster in which statements would not do what hivetail
// takes them to. sh is nil if the table does not exist yet.
func (s *site) checkPlacement(ctx context.Context, sh *shape) error {
	databases := []string{s.table.Database}
	if sh != nil {
		databases = append(databases, sh.local.Database)
	}
	replicated, err := clickhouse.Value[string](ctx, s.client,
		"SELECT min(name) FROM system.databases WHERE engine = 'Replicated' AND name IN "+clickhouse.Strings(databases))
	switch {
	case err != nil:
		return err
	case replicated != "":
		return fault.Usagef("database %q has the engine Replicated, which refuses the statements that hivetail runs ON CLUSTER: use a ReplicatedMergeTree in an Atomic database", replicated)
	case sh == nil || sh.cluster == "":
		return nil
	}
	return s.checkReplicas(ctx, sh.cluster, sh.replicated)
}

var macro = regexp.MustCompile(`^\{(\w+)\}$`)

// checkReplicas refuses a cluster in which a Distributed table would leave a shard's replicas unequal.
// A repair asks only one of them what it has.
func (s *site) checkReplicas(ctx context.Context, cluster string, replicated bool) error {
	name := clickhouse.String(cluster)
	if match := macro.FindStringSubmatch(cluster); match != nil {
		name = "getMacro(" + clickhouse.String(match[1]) + ")"
	}
	further, err := clickhouse.Value[[2]int](ctx, s.client,
		fmt.Sprintf("SELECT [count(), countIf(NOT internal_replication)] FROM system.clusters WHERE cluster = %s AND replica_num > 1", name))
	switch replicas, written := further[0], further[1]; {
	case err != nil:
		return err
	case replicas > 0 && !replicated:
		return fault.Usagef("cluster %q has replicas, which a failed insert into %s would leave unequal: give its shards ReplicatedMergeTree tables", cluster, s.table)
	case written > 0:
		return fault.Usagef("cluster %q would send each row of %s to every replica, though they copy each other: set internal_replication to true for its shards", cluster, s.table)
	}
	return nil
}
