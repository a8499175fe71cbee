// Package metastore asks a Hive Metastore, over Thrift, for tables and their partitions.
package metastore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
)

// The field numbers of hive_metastore.thrift.
const (
	tableStorage, tablePartitionKeys, tableParameters, tableType      = 7, 8, 9, 12
	partitionValues, partitionStorage                                 = 1, 6
	storageColumns, storageLocation, storageInputFormat, storageSerDe = 1, 2, 3, 7
	serDeClass, serDeParameters                                       = 2, 3
	columnName, columnType, columnComment                             = 1, 2, 3
)

// partitionsPerCall is Hive's own default for hive.metastore.batch.retrieve.max.
const partitionsPerCall = 300

// Table is a table in the metastore.
type Table struct {
	*hive.Table
	client     *Client
	columns    []hive.Column
	parameters map[string]string // TBLPROPERTIES
}

// Table fetches the definition of db.table. A bare name is in the database default.
func (c *Client) Table(ctx context.Context, fullName string) (*Table, error) {
	database, name, qualified := strings.Cut(strings.ToLower(strings.ReplaceAll(fullName, "`", "")), ".")
	if !qualified {
		database, name = "default", database
	}
	t := &Table{Table: &hive.Table{Database: database, Name: name}, client: c}
	var found record
	err := c.session(ctx, func(conn *connection) error {
		reply, err := conn.call(ctx, "get_table", record{1: database, 2: name})
		found = field[record](reply, 0)
		// Hive 4 has only the newer call, and Hive 1 only the older.
		if refusal, ok := errors.AsType[thrift.TApplicationException](err); ok && refusal.TypeId() == thrift.UNKNOWN_METHOD {
			reply, err = conn.call(ctx, "get_table_req", record{1: record{1: database, 2: name}})
			found = field[record](field[record](reply, 0), 1)
		}
		if reply[2] != nil {
			return fault.Usagef("the metastore has no table %s; check its name", t.FullName())
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := t.fill(found); err != nil {
		return nil, fault.Usagef("table %s: %w", t.FullName(), err)
	}
	return t, nil
}

func (t *Table) fill(table record) (err error) {
	if field[string](table, tableType) == "VIRTUAL_VIEW" {
		return errors.New("it is a view, which has no files; name the table behind it")
	}
	storage := field[record](table, tableStorage)
	if t.columns, err = columnsOf(storage, storageColumns); err != nil {
		return err
	}
	t.Columns = slices.Clone(t.columns)
	t.parameters = field[map[string]string](table, tableParameters)
	t.Storage = t.storageOf(storage)
	t.PartitionKeys, err = columnsOf(table, tablePartitionKeys)
	return err
}

func columnsOf(r record, id int16) ([]hive.Column, error) {
	var columns []hive.Column
	for _, c := range listField[record](r, id) {
		name := strings.ToLower(field[string](c, columnName))
		typ, err := ddl.ParseType(field[string](c, columnType))
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", name, err)
		}
		columns = append(columns, hive.Column{Name: name, Type: typ, Comment: field[string](c, columnComment)})
	}
	return columns, nil
}

// storageOf lets the table's properties override the SerDe's, as Hive does for partitions too.
func (t *Table) storageOf(storage record) hive.Storage {
	serDe := field[record](storage, storageSerDe)
	properties := map[string]string{}
	maps.Copy(properties, field[map[string]string](serDe, serDeParameters))
	maps.Copy(properties, t.parameters)
	return hive.Storage{
		Location:    field[string](storage, storageLocation),
		InputFormat: field[string](storage, storageInputFormat),
		SerDe:       cmp.Or(field[string](serDe, serDeClass), hive.LazySimpleSerDe),
		Properties:  properties,
	}
}

// PartitionNames lists the names of all partitions, in one call.
func (t *Table) PartitionNames(ctx context.Context) ([]string, error) {
	var names []string
	err := t.client.session(ctx, func(conn *connection) error {
		reply, err := conn.call(ctx, "get_partition_names", record{1: t.Database, 2: t.Name, 3: int16(-1)})
		names = listField[string](reply, 0)
		return err
	})
	slices.Sort(names)
	return names, err
}

// Partitions fetches the partitions of these names, each with its own location, format and
// columns, in order of name. One that has been dropped is left out.
func (t *Table) Partitions(ctx context.Context, names []string) ([]hive.Partition, error) {
	if len(names) == 0 {
		return nil, nil
	}
	var partitions []hive.Partition
	err := t.client.session(ctx, func(conn *connection) error {
		partitions = nil
		for some := range slices.Chunk(names, partitionsPerCall) {
			reply, err := conn.call(ctx, "get_partitions_by_names", record{1: t.Database, 2: t.Name, 3: some})
			if err != nil {
				return err
			}
			for _, found := range listField[record](reply, 0) {
				p, err := t.partitionOf(found)
				if err != nil {
					return fault.Usagef("table %s: %w", t.FullName(), err)
				}
				partitions = append(partitions, p)
			}
		}
		return nil
	})
	slices.SortFunc(partitions, func(a, b hive.Partition) int { return strings.Compare(a.Name, b.Name) })
	return partitions, err
}

func (t *Table) partitionOf(found record) (hive.Partition, error) {
	storage := field[record](found, partitionStorage)
	p := hive.Partition{Values: listField[string](found, partitionValues), Storage: t.storageOf(storage)}
	if len(p.Values) != len(t.PartitionKeys) {
		return p, fmt.Errorf("partition %q does not fit the partition keys; was the table made anew?", p.Values)
	}
	p.Name = hive.PartitionName(t.PartitionKeys, p.Values)

	// A partition inherits what it does not set, if it has the table's SerDe.
	if p.Storage.SerDe == t.Storage.SerDe {
		own := p.Storage.Properties
		p.Storage.Properties = maps.Clone(t.Storage.Properties)
		maps.Copy(p.Storage.Properties, own)
		if maps.Equal(p.Storage.Properties, t.Storage.Properties) {
			p.Storage.Properties = t.Storage.Properties // shared, since there may be very many
		}
	}
	columns, err := columnsOf(storage, storageColumns)
	if err != nil {
		return p, fmt.Errorf("partition %s: %w", p.Name, err)
	}
	same := func(a, b hive.Column) bool { return a.Name == b.Name && reflect.DeepEqual(a.Type, b.Type) }
	if !slices.EqualFunc(columns, t.columns, same) {
		p.Storage.Columns = columns
	}
	return p, nil
}
