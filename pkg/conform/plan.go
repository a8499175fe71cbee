// Package conform fits Hive's values to the columns of a ClickHouse table. ClickHouse itself wraps,
// cuts and zeroes what does not fit, and says nothing; so every value is checked here, and leaves
// in an Arrow type that ClickHouse takes unchanged.
package conform

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
)

const hiddenPrefix = "_hivetail_"

// Plan converts the columns of one Hive table for one ClickHouse table. Its slices run in step,
// in the source's order, and must not be changed.
type Plan struct {
	// Sources holds the index of each column needed, in hive.Table.AllColumns.
	Sources []int
	// Targets holds the column that each one fills.
	Targets []chtype.Column
	// Fields describes each output, under the target's name. Text that arrives as
	// column.DictionaryType and is bound for a String may leave in that form too.
	Fields []arrow.Field

	names      []string
	inputs     []arrow.DataType
	converters []converter
}

// NewPlan matches the table's columns to the target's. zone is that of Hive's wall clock. A mapping
// that cannot work is a usage error. With sink.add_columns, first add what Missing lists to target.
func NewPlan(table *hive.Table, target []chtype.Column, p *config.Pipeline, zone *time.Location) (*Plan, error) {
	source := table.AllColumns()
	for _, name := range p.Sink.SkipColumns {
		if hive.IndexOf(source, name) < 0 {
			return nil, fault.Usagef("sink.skip_columns names %q, which the Hive table lacks; use one of %s", name, namesOf(source))
		}
	}
	plan := new(Plan)
	var lacking []hive.Column
	for i, c := range source {
		if skipped(p, c.Name) {
			continue
		}
		if err := checkNotReserved(p, c.Name); err != nil {
			return nil, err
		}
		matches, isKey := matching(target, c.Name), i >= len(table.Columns)
		switch {
		case len(matches) > 1:
			return nil, fault.Usagef("column %q matches both %q and %q of %s; rename one of them", c.Name, matches[0].Name, matches[1].Name, p.Sink.Table)
		case isKey && (len(matches) == 0 || matches[0].Computed()):
		case len(matches) == 0:
			lacking = append(lacking, c)
		case matches[0].Computed():
			return nil, fault.Usagef("column %q of %s is %s, so it takes no values; list it under sink.skip_columns", matches[0].Name, p.Sink.Table, matches[0].DefaultKind)
		default:
			if err := plan.add(i, c, matches[0], p, zone); err != nil {
				return nil, err
			}
		}
	}
	if len(lacking) > 0 {
		return nil, fault.Usagef("%s has no column for %s; add to the table, set sink.add_columns: true, or leave out with sink.skip_columns", p.Sink.Table, namesOf(lacking))
	}
	if len(plan.Sources) == 0 {
		return nil, fault.Usagef("no column is left to load into %s; take one off sink.skip_columns", p.Sink.Table)
	}
	return plan, nil
}

func (plan *Plan) add(index int, from hive.Column, to chtype.Column, p *config.Pipeline, zone *time.Location) error {
	var c converter
	t, err := chtype.Parse(to.Type)
	if err == nil {
		r := rules{column: from.Name, zone: zone, defaultNulls: p.Sink.Nulls == config.NullsDefault, clamp: p.Sink.OutOfRange == config.OutOfRangeClamp}
		c, err = r.converter(from.Type, t)
	}
	if err != nil {
		return fault.Usagef("column %q of %s: %w; make it %s, or list it under sink.skip_columns", to.Name, p.Sink.Table, err, chtype.For(from.Type, zone.String()))
	}
	plan.Sources = append(plan.Sources, index)
	plan.Targets = append(plan.Targets, to)
	plan.Fields = append(plan.Fields, arrow.Field{Name: to.Name, Type: c.output(), Nullable: t.Nullable})
	plan.names = append(plan.names, from.Name)
	plan.inputs = append(plan.inputs, from.Type.Arrow())
	plan.converters = append(plan.converters, c)
	return nil
}

// Missing lists the columns that sink.add_columns would add to the target, with their types.
// Partition keys and sink.skip_columns are never among them.
func Missing(table *hive.Table, target []chtype.Column, p *config.Pipeline) ([]chtype.Column, error) {
	columns, err := chtype.Columns(table, p)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(columns, func(c chtype.Column) bool {
		return hive.IndexOf(table.PartitionKeys, c.Name) >= 0 || len(matching(target, c.Name)) > 0
	}), nil
}

func checkNotReserved(p *config.Pipeline, name string) error {
	switch {
	case p.ID != nil && strings.EqualFold(p.ID.Column, name):
		return fault.Usagef("id.column %q is also a column of the Hive table; choose another name, or list it under sink.skip_columns", p.ID.Column)
	case strings.HasPrefix(name, hiddenPrefix):
		return fault.Usagef("the Hive column %q has a name that hivetail keeps for itself; list it under sink.skip_columns", name)
	}
	return nil
}

func skipped(p *config.Pipeline, name string) bool {
	return slices.ContainsFunc(p.Sink.SkipColumns, func(s string) bool { return strings.EqualFold(s, name) })
}

// matching finds the column with exactly this name, or else those that have it in another case.
func matching(target []chtype.Column, name string) []chtype.Column {
	var matches []chtype.Column
	for _, c := range target {
		if c.Name == name {
			return []chtype.Column{c}
		}
		if strings.EqualFold(c.Name, name) {
			matches = append(matches, c)
		}
	}
	return matches
}

func namesOf(columns []hive.Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = fmt.Sprintf("%q", c.Name)
	}
	return strings.Join(names, ", ")
}
