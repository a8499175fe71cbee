package target

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/record"
)

// Loaded is what hivetail has loaded for one Hive partition, by any deployment.
type Loaded struct {
	// Generations have rows in the table, or had them at their seal. The oldest seal comes first, and
	// those with none last.
	Generations []string
	// Sealed says that all of them are sealed on every shard, and have replaced what they had to.
	Sealed bool
	// Files are those of the newest such seal.
	Files []record.FileStamp
	// PastSeal says that rows were loaded after a seal, so Files does not account for all of them.
	PastSeal bool
	// Changed says that rows of a seal have been removed since, if only by a TTL, or copied.
	Changed bool
	Rows    int64 // in the table now
}

// Exact reports whether the table holds the rows of Files, and no others of the partition.
func (l *Loaded) Exact() bool { return l.Sealed && !l.PastSeal && !l.Changed }

// tally counts the rows that one shard of one generation has in one table partition.
type tally struct {
	Tag         string `json:"_hivetail_source"`
	Shard       int    `json:"_hivetail_shard"`
	PartitionID string `json:"_partition_id"`
	Rows        int64  `json:"_hivetail_rows"`
	Last        uint64 `json:"_hivetail_last"`
}

// inventory is everything that the table and the control table have of some partitions.
type inventory struct {
	tallies   map[origin][]tally
	standings map[origin]*standings
	origins   map[string][]origin // by partition: those with rows, or a seal that is not retired
}

// inventory covers the partitions named, or all if there are none, and all deployments but except.
func (t *Target) inventory(ctx context.Context, partitions []string, except string) (*inventory, error) {
	chosen := func(column string) string {
		if except == "" {
			return t.ofPartitions(column, partitions)
		}
		return t.ofPartitions(column, partitions) + " AND NOT " + ofDeployment(column, except)
	}
	// Seals follow their rows, so reading them first shows no seal without its rows.
	all, err := t.standings(ctx, chosen("key"))
	if err != nil {
		return nil, err
	}
	if err := t.sync(ctx, t.shape); err != nil {
		return nil, err
	}
	tallies, err := clickhouse.Select[tally](ctx, t.client, fmt.Sprintf(
		"SELECT %s, bitShiftRight(%s, %d) AS _hivetail_shard, _partition_id, count() AS _hivetail_rows, max(%[2]s) AS _hivetail_last FROM %[4]s WHERE %s AND %s GROUP BY %[1]s, _hivetail_shard, _partition_id",
		sourceColumn, rowColumn, shardShift, t.table.SQL(), chosen(sourceColumn), t.within(partitions)), everyShard())
	if err != nil {
		return nil, err
	}
	inv := &inventory{tallies: map[origin][]tally{}, standings: all, origins: map[string][]origin{}}
	found := map[origin]bool{}
	for _, row := range tallies {
		o, err := parseTag(row.Tag)
		if err != nil {
			return nil, err
		}
		inv.tallies[o], found[o] = append(inv.tallies[o], row), true
	}
	for o, s := range all {
		if !s.retired {
			found[o] = true
		}
	}
	wanted := setOf(partitions)
	for o := range found {
		if len(partitions) == 0 || wanted[o.Partition] {
			inv.origins[o.Partition] = append(inv.origins[o.Partition], o)
		}
	}
	return inv, nil
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// History describes the partitions named, or all if there are none, in two queries. Those that
// hivetail has not loaded are left out. It stays true for as long as they are claimed.
func (t *Target) History(ctx context.Context, partitions ...string) (map[string]*Loaded, error) {
	inv, err := t.inventory(ctx, partitions, "")
	if err != nil {
		return nil, err
	}
	history := map[string]*Loaded{}
	for partition := range inv.origins {
		if history[partition], err = inv.loaded(partition); err != nil {
			return nil, fmt.Errorf("a seal in %s: %w", t.control, err)
		}
	}
	return history, nil
}

func (inv *inventory) loaded(partition string) (*Loaded, error) {
	var inForce, others []origin
	l := new(Loaded)
	for _, o := range inv.origins[partition] {
		for _, row := range inv.tallies[o] {
			l.Rows += row.Rows
		}
		if inv.standings[o].inForce() {
			inForce = append(inForce, o)
			inv.compare(o, l)
		} else {
			others = append(others, o)
		}
	}
	slices.SortFunc(inForce, func(a, b origin) int {
		first, second := inv.standings[a], inv.standings[b]
		return cmp.Or(cmp.Compare(first.sealedAt, second.sealedAt), cmp.Compare(first.shards[0].Seal.Offset, second.shards[0].Seal.Offset))
	})
	slices.SortFunc(others, func(a, b origin) int { return cmp.Compare(a.Token, b.Token) })
	for _, o := range slices.Concat(inForce, others) {
		l.Generations = append(l.Generations, o.Token)
	}
	l.Sealed = len(others) == 0
	if len(inForce) == 0 {
		return l, nil
	}
	var err error
	l.Files, err = record.DecodeFiles(inv.standings[inForce[len(inForce)-1]].shards[0].Seal.Files)
	return l, err
}

// compare holds a generation's rows against its seals.
func (inv *inventory) compare(o origin, l *Loaded) {
	for shard, standing := range inv.standings[o].shards {
		if standing.Seal == nil {
			continue
		}
		rows, past := int64(0), false
		for _, row := range inv.tallies[o] {
			if row.Shard == shard {
				rows += row.Rows
				past = past || offsetOf(row.Last) > standing.Seal.Offset
			}
		}
		l.PastSeal = l.PastSeal || past
		l.Changed = l.Changed || rows < standing.Seal.Rows || rows > standing.Seal.Rows && !past
	}
}

// Others lists the partitions that other deployments have loaded, true where rows are left.
func (w *Writer) Others(ctx context.Context) (map[string]bool, error) {
	inv, err := w.inventory(ctx, w.scope, w.deployment)
	if err != nil {
		return nil, err
	}
	others := map[string]bool{}
	for partition, origins := range inv.origins {
		others[partition] = slices.ContainsFunc(origins, func(o origin) bool { return len(inv.tallies[o]) > 0 })
	}
	return others, nil
}
