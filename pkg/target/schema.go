package target

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/conform"
	"github.com/hivetail/hivetail/pkg/fault"
)

const (
	hiddenComment    = " COMMENT 'hivetail, format 1'"
	sourceDefinition = sourceColumn + " " + sourceType + " MATERIALIZED ''" + hiddenComment
	rowDefinition    = rowColumn + " " + rowType + " MATERIALIZED 0" + hiddenComment
	indexDefinition  = rowColumn + " " + rowColumn + " TYPE minmax GRANULARITY 1"
	idType           = "UInt64"
)

func definition(c chtype.Column) string { return clickhouse.Ident(c.Name) + " " + c.Type }

// checkMapping refuses columns that the source cannot fill.
func (s *site) checkMapping(columns []chtype.Column) error {
	_, err := conform.NewPlan(s.hive, columns, s.pipeline, time.UTC)
	return err
}

func (s *site) planCreation(ctx context.Context, found *survey) (err error) {
	if found.Columns, err = chtype.Columns(s.hive, s.pipeline); err != nil {
		return err
	}
	if err := s.checkMapping(found.Columns); err != nil {
		return err
	}
	if id := s.pipeline.ID; id != nil {
		found.Columns = slices.Insert(found.Columns, 0, chtype.Column{Name: id.Column, Type: idType})
	}
	layout, err := s.layout(found.Columns)
	if err != nil {
		return err
	}
	var parts []string
	for _, c := range found.Columns {
		parts = append(parts, definition(c))
	}
	row := rowDefinition
	if len(s.pipeline.Sink.OrderBy) == 0 {
		row += " CODEC(Delta, LZ4)" // the rows stay in the order in which they came
	}
	body := strings.Join(append(parts, sourceDefinition, row, "INDEX "+indexDefinition), ", ")

	databases, err := clickhouse.Value[int](ctx, s.client, "SELECT count() FROM system.databases WHERE name = "+clickhouse.String(s.table.Database))
	if err != nil {
		return err
	}
	cluster := s.client.Cluster()
	if databases == 0 {
		found.Statements = append(found.Statements, "CREATE DATABASE IF NOT EXISTS "+clickhouse.Ident(s.table.Database)+onCluster(cluster))
	}
	if cluster == "" {
		found.Statements = append(found.Statements, fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s) ENGINE = MergeTree %s", s.table.SQL(), body, layout))
		return nil
	}
	statements, err := s.createOnCluster(ctx, body, layout)
	found.Statements = append(found.Statements, statements...)
	return err
}

// layout partitions a new table as Hive's, and orders it by sink.order_by, or else by the ID.
func (s *site) layout(columns []chtype.Column) (string, error) {
	index := func(name string) int {
		return slices.IndexFunc(columns, func(c chtype.Column) bool { return strings.EqualFold(c.Name, name) })
	}
	var partition, order []string
	settings := "allow_nullable_key = 1"
	for _, key := range s.hive.PartitionKeys {
		if i := index(key.Name); i >= 0 {
			partition = append(partition, clickhouse.Ident(columns[i].Name))
			if strings.Contains(columns[i].Type, "Float") {
				settings = "allow_nullable_key = 1, allow_floating_point_partition_key = 1"
			}
		}
	}
	for _, name := range s.pipeline.Sink.OrderBy {
		i := index(name)
		if i < 0 {
			return "", fault.Usagef("sink.order_by names %q, which would not be a column of %s: list only its columns", name, s.table)
		}
		order = append(order, clickhouse.Ident(columns[i].Name))
	}
	if id := s.pipeline.ID; len(order) == 0 && id != nil {
		order = []string{clickhouse.Ident(id.Column)}
	}
	layout := fmt.Sprintf("ORDER BY %s SETTINGS %s", tuple(order), settings)
	if len(partition) > 0 {
		layout = "PARTITION BY " + tuple(partition) + " " + layout
	}
	return layout, nil
}

func tuple(parts []string) string {
	switch len(parts) {
	case 0:
		return "tuple()"
	case 1:
		return parts[0]
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

func (s *site) planAdoption(found *survey) (err error) {
	sh := found.shape
	var added []chtype.Column
	if s.pipeline.Sink.AddColumns {
		if added, err = conform.Missing(s.hive, sh.visible(), s.pipeline); err != nil {
			return err
		}
	}
	if id := s.pipeline.ID; id != nil {
		if existing := sh.find(id.Column); existing == nil && s.pipeline.Sink.AddColumns {
			added = append(added, chtype.Column{Name: id.Column, Type: idType})
		} else if err := s.checkID(existing); err != nil {
			return err
		}
	}
	found.Columns = append(sh.visible(), added...)
	if err := s.checkMapping(found.Columns); err != nil {
		return err
	}
	hasHidden, err := s.hasHidden(sh)
	if err != nil {
		return err
	}
	var changes []string
	for _, c := range added {
		changes = append(changes, "ADD COLUMN IF NOT EXISTS "+definition(c))
	}
	hidden := []string{"ADD COLUMN IF NOT EXISTS " + sourceDefinition, "ADD COLUMN IF NOT EXISTS " + rowDefinition}
	indexed := slices.Concat(hidden, []string{"ADD INDEX IF NOT EXISTS " + indexDefinition})
	alter := func(table clickhouse.Table, cluster string, isReady bool, hidden []string) {
		if isReady {
			hidden = nil
		}
		if all := slices.Concat(changes, hidden); len(all) > 0 {
			found.Statements = append(found.Statements, fmt.Sprintf("ALTER TABLE %s%s %s", table.SQL(), onCluster(cluster), strings.Join(all, ", ")))
		}
	}
	if sh.cluster == "" {
		alter(s.table, "", hasHidden, indexed)
		return nil
	}
	alter(sh.local, sh.cluster, sh.localIsReady, indexed)
	alter(s.table, s.client.Cluster(), hasHidden, hidden)
	return nil
}

func (s *site) hasHidden(sh *shape) (bool, error) {
	all := true
	for _, due := range []chtype.Column{{Name: sourceColumn, Type: sourceType}, {Name: rowColumn, Type: rowType}} {
		c := sh.find(due.Name)
		if c != nil && (c.Name != due.Name || c.Type != due.Type || c.DefaultKind == "ALIAS" || c.DefaultKind == "EPHEMERAL") {
			return false, fault.Usagef("column %s of %s is not the stored %s that hivetail keeps under that name: rename it", c.Name, s.table, due.Type)
		}
		all = all && c != nil
	}
	return all, nil
}

func (s *site) checkID(c *tableColumn) error {
	if c == nil {
		name := s.pipeline.ID.Column
		return fault.Usagef("%s has no column %q for the IDs: set sink.add_columns: true, or run: ALTER TABLE %s ADD COLUMN %s %s", s.table, name, s.table.SQL(), clickhouse.Ident(name), idType)
	}
	if c.Computed() || c.DefaultKind == "EPHEMERAL" {
		return fault.Usagef("column %q of %s is %s, so it would not keep the IDs: make it a plain %s", c.Name, s.table, c.DefaultKind, idType)
	}
	if t, err := chtype.Parse(c.Type); err != nil || t.Kind != chtype.Int && t.Kind != chtype.UInt || t.Bits < 64 {
		return fault.Usagef("column %q of %s is %s, which cannot hold every ID exactly: make it %s", c.Name, s.table, c.Type, idType)
	}
	return nil
}
