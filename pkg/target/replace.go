package target

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hivetail/hivetail/pkg/clickhouse"
)

// Replacement puts a generation in the place of all that other deployments have loaded for its
// partition, and of some of this deployment's generations.
type Replacement struct {
	Generation
	Superseded []string
	// Swap says that every shard sent the generation's rows to its staging table.
	Swap bool
}

// Replace does replacements for which every shard is Parked, and records them as Replaced. It looks
// at the table afresh, so it can be repeated after a failure at any point.
func (w *Writer) Replace(ctx context.Context, replacements []Replacement) error {
	if err := w.refresh(ctx); err != nil {
		return err
	}
	if _, err := w.takeLane(ctx, w.shape, w.replayLane(), w.guard); err != nil {
		return err
	}
	partitions := make([]string, len(replacements))
	for i, r := range replacements {
		partitions[i] = r.Partition
	}
	inv, err := w.inventory(ctx, partitions, "")
	if err != nil {
		return err
	}
	stages, err := w.stages(ctx)
	if err != nil {
		return err
	}
	var entries []entry
	var superseded, left []origin
	mine := map[origin]bool{}
	for _, r := range replacements {
		old := slices.DeleteFunc(slices.Clone(inv.origins[r.Partition]), func(o origin) bool {
			return o.deployment == w.deployment && !slices.Contains(r.Superseded, o.Token)
		})
		withRows := slices.DeleteFunc(slices.Clone(old), func(o origin) bool { return len(inv.tallies[o]) == 0 })
		swapped := false
		if len(withRows) > 0 || slices.Contains(stages, w.own(r.Generation)) {
			if swapped, err = w.bringIn(ctx, r, withRows, inv); err != nil {
				return err
			}
		}
		if !swapped {
			left = append(left, withRows...)
		}
		superseded, mine[w.own(r.Generation)] = append(superseded, old...), true
		entries = append(entries, entry{Kind: kindStep, Key: w.tag(w.own(r.Generation)), Shard: w.lane.shard, Version: uint64(Replaced)})
	}
	if err := w.delete(ctx, left); err != nil {
		return err
	}
	// Rows go straight in only once the staging table is gone, so no late swap can lose them.
	replaced := setOf(partitions)
	if err := w.dropGuarded(ctx, func(o origin) bool { return mine[o] || replaced[o.Partition] && o.deployment != w.deployment }); err != nil {
		return err
	}
	return w.write(ctx, append(entries, w.retirements(superseded)...))
}

func (w *Writer) dropGuarded(ctx context.Context, chosen func(origin) bool) error {
	// DROP takes no guard. The names are of generations that are over, whoever drops them.
	if err := w.exec(ctx, "SELECT "+w.guard); err != nil {
		return err
	}
	maps.DeleteFunc(w.staged, func(o origin, _ bool) bool { return chosen(o) })
	return w.dropStages(ctx, chosen)
}

// Forget drops what the writer remembers of a generation that another shard has dealt with.
func (w *Writer) Forget(g Generation) { delete(w.staged, w.own(g)) }

func (w *Writer) retirements(origins []origin) []entry {
	entries := make([]entry, len(origins))
	for i, o := range origins {
		entries[i] = entry{Kind: kindSeal, Key: w.tag(o), Version: retired}
	}
	return entries
}

// bringIn moves a generation from its staging table, if it has one. It reports whether the old rows
// went in the same step.
func (w *Writer) bringIn(ctx context.Context, r Replacement, old []origin, inv *inventory) (swapped bool, err error) {
	o := w.own(r.Generation)
	if len(old) > 0 {
		if err := w.keepHighestID(ctx, w.table, w.rowsOf(old)); err != nil {
			return false, err
		}
	}
	if !w.shape.canStage() {
		return false, nil
	}
	columns, err := w.alignStage(ctx, o)
	if err != nil {
		return false, err
	}
	var fresh []string
	if len(columns) > 0 {
		if err := w.keepHighestID(ctx, w.stageOf(o), "1"); err != nil {
			return false, err
		}
		if fresh, err = clickhouse.Value[[]string](ctx, w.client, "SELECT groupUniqArray(_partition_id) FROM "+w.stageOf(o).SQL()); err != nil {
			return false, err
		}
	}
	touched := setOf(fresh)
	for _, previous := range old {
		for _, row := range inv.tallies[previous] {
			touched[row.PartitionID] = true
		}
	}
	if r.Swap && len(touched) == 1 && w.shape.partitionedAs(w.hive.PartitionKeys) {
		for id := range touched {
			swapped, err = w.swap(ctx, o, old, id, len(fresh) == 0)
		}
	}
	if err != nil || swapped || len(fresh) == 0 {
		return swapped, err
	}
	return false, w.copyStage(ctx, o, columns)
}

// swap replaces a table partition at one stroke, unless it holds any rows but the old ones or
// another source loads the table.
func (w *Writer) swap(ctx context.Context, o origin, old []origin, id string, empty bool) (bool, error) {
	inPartition := "_partition_id = " + clickhouse.String(id)
	guard := strings.Join([]string{
		w.guard,
		guardOf("count() > 0", w.entries(kindSource)+" AND key != "+clickhouse.String(w.source()), sharedMessage),
		guardOf("count() > 0", fmt.Sprintf("%s WHERE %s AND %s NOT IN %s", w.table.SQL(), inPartition, sourceColumn, w.tags(old)), sharedMessage),
	}, " AND ")
	from, action := w.stageOf(o), "REPLACE PARTITION tuple(%s) FROM %s"
	if empty {
		from, action = w.table, "DROP PARTITION tuple(%[1]s)"
	}
	// ALTER has no WHERE, but it does run the subqueries that give the partition's key.
	var key []string
	for _, name := range w.shape.partitionKey {
		key = append(key, fmt.Sprintf("(SELECT %s FROM %s WHERE %s AND %s LIMIT 1)", clickhouse.Ident(name), from.SQL(), inPartition, guard))
	}
	var err error
	switch {
	case len(key) == 0 && empty:
		return false, nil
	case len(key) == 0:
		// With no key to carry the guard, the fence is that a new writer drops the staging table.
		err = w.exec(ctx, "SELECT "+guard)
	}
	if err == nil {
		err = w.exec(ctx, "ALTER TABLE "+w.table.SQL()+" "+fmt.Sprintf(action, strings.Join(key, ", "), from.SQL()), clickhouse.Settings{"max_partition_size_to_drop": 0})
	}
	// The two codes say that the target has been altered since the staging table was made.
	if failed(err, sharedMessage) || clickhouse.Is(err, clickhouse.IncompatibleColumns, clickhouse.BadArguments) {
		return false, nil
	}
	return err == nil, err
}

// copyStage inserts the staged rows that the target lacks.
func (w *Writer) copyStage(ctx context.Context, o origin, staged []tableColumn) error {
	var names []string
	for _, c := range staged {
		now := w.shape.find(c.Name)
		if now != nil && (strings.HasPrefix(c.Name, hiddenPrefix) || !now.Computed() && now.DefaultKind != "EPHEMERAL") {
			names = append(names, clickhouse.Ident(c.Name))
		}
	}
	stage := w.stageOf(o).SQL()
	present := fmt.Sprintf("SELECT %s FROM %s WHERE %s IN (SELECT DISTINCT %[3]s FROM %s) AND %s", rowColumn, w.table.SQL(), sourceColumn, stage, w.within([]string{o.Partition}))
	return w.exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM %s WHERE %s AND %s NOT IN (%s)",
		w.table.SQL(), strings.Join(names, ", "), stage, w.guard, rowColumn, present), inserting())
}

// delete removes generations by name, and waits until they are gone.
func (w *Writer) delete(ctx context.Context, origins []origin) error {
	if len(origins) == 0 {
		return nil
	}
	// The guard becomes a constant before the mutation is stored.
	guard, table := w.guard, w.shape.local.SQL()+onCluster(w.shape.cluster)
	if w.shape.cluster != "" {
		// Other servers may have no control table.
		if err := w.exec(ctx, "SELECT "+guard); err != nil {
			return err
		}
		if w.client.Cluster() == "" {
			guard = unguarded
		}
	}
	statement := "DELETE FROM " + table
	if w.shape.projections {
		statement = "ALTER TABLE " + table + " DELETE"
	}
	return w.exec(ctx, fmt.Sprintf("%s WHERE %s AND %s", statement, w.rowsOf(origins), guard),
		clickhouse.Settings{"mutations_execute_subqueries_on_initiator": 1, "mutations_sync": 2, "lightweight_deletes_sync": 2})
}

// Abandon removes generations that every shard has Abandoned.
func (w *Writer) Abandon(ctx context.Context, generations []Generation) error {
	if _, err := w.takeLane(ctx, w.shape, w.replayLane(), w.guard); err != nil {
		return err
	}
	origins := w.owned(generations)
	if err := w.keepHighestID(ctx, w.table, w.rowsOf(origins)); err != nil {
		return err
	}
	return w.remove(ctx, origins)
}

func (w *Writer) remove(ctx context.Context, origins []origin) error {
	if err := w.sync(ctx, w.shape); err != nil {
		return err
	}
	rows, err := clickhouse.Value[int64](ctx, w.client, fmt.Sprintf("SELECT count() FROM %s WHERE %s", w.table.SQL(), w.rowsOf(origins)), everyShard())
	if err == nil && rows > 0 {
		err = w.delete(ctx, origins)
	}
	if err != nil {
		return err
	}
	gone := setOf(origins)
	if err := w.dropGuarded(ctx, func(o origin) bool { return gone[o] }); err != nil {
		return err
	}
	return w.write(ctx, w.retirements(origins))
}
