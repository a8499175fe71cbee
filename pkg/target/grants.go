package target

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/fault"
)

// checkGrants names every privilege that the user lacks for loading, rewrites and what Prepare would do.
func (s *site) checkGrants(ctx context.Context, found *survey) error {
	database := clickhouse.Ident(s.table.Database)
	grants := []string{"SELECT, INSERT, ALTER DELETE, ALTER UPDATE ON " + s.table.SQL(), "SELECT, INSERT ON " + s.control.SQL(), "SELECT ON system.processes", "SELECT ON system.mutations"}
	if found.shape == nil && s.client.Cluster() == "" || found.shape != nil && found.shape.canStage() {
		grants = append(grants, fmt.Sprintf("SELECT, INSERT, CREATE TABLE, DROP TABLE, ALTER ADD COLUMN ON %s.%s*", database, stagePrefix), "TABLE ENGINE ON MergeTree")
	} else {
		grants = append(grants, "CLUSTER, REMOTE ON *.*", "SELECT ON system.clusters")
	}
	replicated := ""
	if s.client.Cluster() != "" {
		replicated, grants = "Replicated", append(grants, "SYSTEM SYNC REPLICA ON "+database+".*", "SELECT ON system.replicas")
	}
	for _, sql := range found.Statements {
		switch {
		case strings.HasPrefix(sql, "CREATE DATABASE"):
			grants = append(grants, "CREATE DATABASE ON "+database+".*")
		case sql == s.createControl():
			grants = append(grants, "CREATE TABLE ON "+s.control.SQL(), "TABLE ENGINE ON "+replicated+"ReplacingMergeTree")
		case strings.HasPrefix(sql, "CREATE TABLE"):
			grants = append(grants, "CREATE TABLE ON "+s.table.SQL(), "TABLE ENGINE ON "+replicated+"MergeTree")
		default:
			grants = append(grants, "ALTER ADD COLUMN, ALTER ADD INDEX ON "+s.table.SQL())
		}
	}
	var lacking []string
	slices.Sort(grants)
	for _, grant := range slices.Compact(grants) {
		granted, err := clickhouse.Value[int](ctx, s.client, "CHECK GRANT "+grant)
		if err != nil {
			return err
		}
		if granted == 0 {
			lacking = append(lacking, grant)
		}
	}
	if len(lacking) > 0 {
		return fault.Usagef("the ClickHouse user lacks privileges for %s; grant it %s", s.table, strings.Join(lacking, "; "))
	}
	return nil
}
