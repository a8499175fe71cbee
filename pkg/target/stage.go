package target

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hivetail/hivetail/pkg/clickhouse"
)

const stagePrefix = "_hivetail_stage_"

// A staging table holds a generation out of sight until it is whole. Its comment is the tag.
func (s *site) stageOf(o origin) clickhouse.Table {
	return clickhouse.Table{Database: s.table.Database, Name: s.stagesPrefix() + digest(o.Token+"\t"+o.deployment+"\t"+o.Partition)}
}

func (s *site) stagesPrefix() string { return stagePrefix + digest(s.identity+"\t"+s.source()) + "_" }

// stages lists the generations of this source that have a staging table.
func (s *site) stages(ctx context.Context) ([]origin, error) {
	rows, err := clickhouse.Select[struct{ Comment string }](ctx, s.client, fmt.Sprintf("SELECT comment FROM system.tables WHERE database = %s AND startsWith(name, '%s')",
		clickhouse.String(s.table.Database), s.stagesPrefix()))
	if err != nil {
		return nil, err
	}
	origins := make([]origin, len(rows))
	for i, row := range rows {
		if origins[i], err = parseTag(row.Comment); err != nil {
			return nil, err
		}
	}
	return origins, nil
}

// dropStages drops the staging tables that are chosen. It waits for the statements that use them,
// so no swap from one can follow.
func (s *site) dropStages(ctx context.Context, chosen func(origin) bool) error {
	stages, err := s.stages(ctx)
	if err != nil {
		return err
	}
	for _, o := range stages {
		if !chosen(o) {
			continue
		}
		if err := s.client.Exec(ctx, "DROP TABLE IF EXISTS "+s.stageOf(o).SQL()+" SYNC", clickhouse.Settings{"max_table_size_to_drop": 0}); err != nil {
			return err
		}
	}
	return nil
}

// CanStage reports whether a generation can wait in a staging table.
func (w *Writer) CanStage() bool { return w.shape.canStage() }

// HasStage reports whether the generation has a staging table from an earlier writer, or this one.
func (w *Writer) HasStage(g Generation) bool {
	_, ok := w.staged[w.own(g)]
	return ok
}

func (w *Writer) ensureStage(ctx context.Context, o origin) error {
	if w.staged[o] {
		return nil
	}
	if err := w.exec(ctx, fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s AS %s COMMENT %s", w.stageOf(o).SQL(), w.table.SQL(), clickhouse.String(w.tag(o)))); err != nil {
		return err
	}
	if _, err := w.alignStage(ctx, o); err != nil {
		return err
	}
	w.staged[o] = true
	return nil
}

// alignStage adds the plain columns that the target has gained, and lists the staging table's own.
// There are none if it does not exist.
func (w *Writer) alignStage(ctx context.Context, o origin) ([]tableColumn, error) {
	stage := w.stageOf(o)
	columns, err := w.columnsOf(ctx, stage)
	if err != nil || len(columns) == 0 {
		return nil, err
	}
	var changes []string
	for _, c := range w.shape.columns {
		if c.DefaultKind == "" && !slices.ContainsFunc(columns, func(has tableColumn) bool { return has.Name == c.Name }) {
			changes, columns = append(changes, "ADD COLUMN IF NOT EXISTS "+definition(c.Column)), append(columns, c)
		}
	}
	if len(changes) == 0 {
		return columns, nil
	}
	return columns, w.exec(ctx, "ALTER TABLE "+stage.SQL()+" "+strings.Join(changes, ", "))
}
