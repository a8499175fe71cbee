package hive

import (
	"slices"
	"strings"

	"github.com/hivetail/hivetail/pkg/fault"
)

// FullName is the table's name, with its database if that is known.
func (t *Table) FullName() string {
	if t.Database == "" {
		return t.Name
	}
	return t.Database + "." + t.Name
}

// AllColumns lists what SELECT * gives: the columns, then the partition keys.
func (t *Table) AllColumns() []Column { return slices.Concat(t.Columns, t.PartitionKeys) }

// Lookup finds a column or partition key by name, in any letter case, and returns its index in
// AllColumns. Its error lists the real columns.
func (t *Table) Lookup(name string) (int, error) {
	all := t.AllColumns()
	if i := IndexOf(all, name); i >= 0 {
		return i, nil
	}
	return 0, fault.Usagef("table %s has no column %q; its columns are %s", t.FullName(), name, strings.Join(Names(all), ", "))
}

// LookupAll is Lookup for each of names.
func (t *Table) LookupAll(names []string) ([]int, error) {
	indexes := make([]int, len(names))
	for i, name := range names {
		var err error
		if indexes[i], err = t.Lookup(name); err != nil {
			return nil, err
		}
	}
	return indexes, nil
}

// IndexOf finds a column by name, in any letter case, or returns -1.
func IndexOf(columns []Column, name string) int {
	name = strings.ToLower(strings.TrimSpace(name))
	return slices.IndexFunc(columns, func(c Column) bool { return c.Name == name })
}

// Names lists the names of columns.
func Names(columns []Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}
