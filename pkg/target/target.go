// Package target is hivetail's side of one ClickHouse table: its columns, the control table beside
// it, and the fenced statements that change it.
package target

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/hive"
)

// Options say which source goes into which table.
type Options struct {
	Client   *clickhouse.Client
	Pipeline *config.Pipeline // Sink.Table names the target
	Table    *hive.Table
	// Location is the source's URL, spelled the same way from every machine. With the table's name,
	// it tells this source's rows from all others.
	Location string
	// Allowance bounds the rows that inserts hold back. The default is 128 MiB for this target alone.
	Allowance *Allowance
}

// Target is a table that is ready for one source's rows. It is safe for concurrent use.
type Target struct {
	site
	shape *shape // as Prepare left it
	load  atomic.Pointer[claim]
}

// site is what every statement needs. Writers have a copy whose client keeps to one server.
type site struct {
	client   *clickhouse.Client
	pipeline *config.Pipeline
	hive     *hive.Table
	location string
	table    clickhouse.Table
	control  clickhouse.Table
	identity string

	allowance *Allowance
}

func newSite(o Options) (site, error) {
	table, err := o.Client.Table(o.Pipeline.Sink.Table)
	return site{
		client: o.Client, pipeline: o.Pipeline, hive: o.Table, location: o.Location,
		table: table, control: clickhouse.Table{Database: table.Database, Name: controlName},
		allowance: cmp.Or(o.Allowance, NewAllowance(128<<20)),
	}, err
}

// Name is the table's name with its database.
func (t *Target) Name() string { return t.table.String() }

// Columns lists the table's columns, without the hidden ones.
func (t *Target) Columns() []chtype.Column { return t.shape.visible() }

// Identity changes when the table is dropped and created again, but not when it is truncated.
func (t *Target) Identity() string { return t.identity }

// HighestID is the highest ID that the table has or is known to have had, or 0.
func (t *Target) HighestID(ctx context.Context) (uint64, error) {
	if t.pipeline.ID == nil {
		return 0, nil
	}
	if err := t.sync(ctx, t.shape); err != nil {
		return 0, err
	}
	stages, err := t.stages(ctx)
	if err != nil {
		return 0, err
	}
	// A row moves from a staging table to the target, and its ID from there to the control table:
	// asking in that order misses none.
	var highest uint64
	for _, s := range stages {
		found, err := clickhouse.Value[uint64](ctx, t.client, fmt.Sprintf("SELECT %s FROM %s", t.maxID(), t.stageOf(s).SQL()))
		if err != nil && !clickhouse.Is(err, clickhouse.UnknownTable) {
			return 0, err
		}
		highest = max(highest, found)
	}
	for _, sql := range []string{
		fmt.Sprintf("SELECT %s FROM %s", t.maxID(), t.table.SQL()),
		fmt.Sprintf("SELECT max(version) FROM %s AND key = %s", t.entries(kindID), clickhouse.String(t.idKey())),
	} {
		found, err := clickhouse.Value[uint64](ctx, t.client, sql)
		if err != nil {
			return 0, err
		}
		highest = max(highest, found)
	}
	return highest, nil
}

func (t *Target) idKey() string { return strings.ToLower(t.pipeline.ID.Column) }

func (t *Target) maxID() string {
	column := clickhouse.Ident(t.shape.find(t.pipeline.ID.Column).Name)
	return fmt.Sprintf("toUInt64(ifNull(maxIf(%s, %[1]s > 0), 0))", column)
}

// within narrows a scan to the table partitions that can hold these Hive partitions. Only a text
// key is sure to be spelled in the table as it is in the directory's name.
func (t *Target) within(partitions []string) string {
	const everywhere, mostValues = "1", 1000
	keys := t.hive.PartitionKeys
	if len(partitions) == 0 || len(keys) == 0 || keys[0].Type.Kind != hive.String {
		return everywhere
	}
	column := t.shape.find(keys[0].Name)
	if column == nil || column.DefaultKind != "" || !column.InPartitionKey {
		return everywhere
	}
	if parsed, err := chtype.Parse(column.Type); err != nil || parsed.Kind != chtype.String {
		return everywhere
	}
	var values []string
	for _, name := range partitions {
		parsed, err := hive.ParsePartitionName(keys, name)
		if err != nil || parsed[0] == hive.DefaultPartition || strings.ContainsFunc(parsed[0], func(r rune) bool { return r > '~' }) {
			return everywhere
		}
		values = append(values, parsed[0])
	}
	slices.Sort(values)
	if values = slices.Compact(values); len(values) > mostValues {
		return everywhere
	}
	// The column is blank in rows that were loaded with the key under sink.skip_columns.
	return fmt.Sprintf("(%s IN %s OR %[1]s IS NULL)", clickhouse.Ident(column.Name), clickhouse.Strings(append(values, "")))
}
