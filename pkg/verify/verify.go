// Package verify compares a Hive table with what ClickHouse holds of it.
package verify

import (
	"context"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/fingerprint"
	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/intake"
	"github.com/hivetail/hivetail/pkg/keyset"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/spill"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/warehouse"
)

// Options say what to compare.
type Options struct {
	Pipeline  *config.Pipeline
	Source    *warehouse.Table
	Partition string // a PARTITION argument
	Target    *target.Target
	Store     *spill.Store // a temporary one
	Memory    int64
	Progress  func(done, total int64)
}

// Result compares one partition, or with no name the whole table.
type Result struct {
	Partition string
	// Source counts the rows that belong in the table: neither rejected nor repeated.
	Source, Table target.Sum
	// Expiring says that a TTL which cannot be worked out from the source may have removed rows.
	Expiring bool
}

// Equal reports whether the table holds what it should.
func (r Result) Equal() bool {
	return r.Source == r.Table || r.Expiring && r.Table.Rows < r.Source.Rows
}

// Run compares the selected partitions that Hive has, in order of name. With dedup.key it compares
// only the key's columns, since which row came first depends on when the files were written.
func Run(ctx context.Context, o Options) ([]Result, error) {
	if o.Pipeline.TableScoped() && o.Partition != "" {
		return nil, fault.Usagef("under dedup.scope: table a key may be kept in any partition that has it: verify the whole table")
	}
	selector, err := o.Source.Select(o.Partition)
	if err != nil {
		return nil, err
	}
	partitions, err := o.Source.Partitions(ctx, selector)
	if err != nil || len(partitions) == 0 {
		return nil, err
	}
	pipeline := *o.Pipeline
	pipeline.Shards, pipeline.Count, pipeline.Collect = 1, nil, nil
	plan, err := intake.NewPlan(o.Source.Table, o.Source.Zone, o.Target.Columns(), &pipeline, fingerprint.NewKey())
	if err != nil {
		return nil, err
	}
	comparison, err := o.Target.Compare(ctx, plan.Identifying())
	if err != nil {
		return nil, err
	}
	r := &reading{Options: o, comparison: comparison}
	defer r.closeKeys()
	read := plan.Narrow(format.Options{})
	err = o.Source.Scan(ctx, warehouse.Scan{
		Partitions: partitions, Columns: read.Select, Clean: read.Clean, SkipUploads: true, Memory: o.Memory, Progress: o.Progress,
		Work: func(_ int, b *warehouse.Batch) (err error) {
			b.Result, err = plan.Pack(intake.Input{Batch: &b.Batch, Partition: b.Partition})
			return err
		},
		InOrder: func(b *warehouse.Batch) error { return r.add(ctx, b.Partition.Name, b.Result.(intake.Output).Bodies) },
	})
	if err != nil {
		return nil, err
	}

	names := make([]string, len(partitions))
	for i, p := range partitions {
		names[i] = p.Name
	}
	source, err := comparison.Source(ctx)
	if err != nil {
		return nil, err
	}
	table, err := comparison.Table(ctx, names...)
	if err != nil {
		return nil, err
	}
	results, whole := make([]Result, len(names)), Result{Expiring: comparison.Expiring}
	for i, name := range names {
		results[i] = Result{name, source[name], table[name], comparison.Expiring}
		whole.Source, whole.Table = whole.Source.Plus(source[name]), whole.Table.Plus(table[name])
	}
	if o.Pipeline.TableScoped() {
		return []Result{whole}, nil
	}
	return results, nil
}

// reading drops the source's duplicates on their way to the comparison.
type reading struct {
	Options
	comparison *target.Comparison
	keys       *keyset.Scratch
	scope      string // the partition that keys belongs to
}

func (r *reading) closeKeys() {
	if r.keys != nil {
		r.keys.Close()
	}
}

func (r *reading) add(ctx context.Context, partition string, bodies []intake.Body) error {
	for _, packed := range bodies {
		body, err := record.Parse(packed.Value)
		if err != nil {
			return err
		}
		if sums := body.Find(record.FingerprintColumn); sums != nil {
			keep, err := r.firsts(partition, sums)
			if err != nil {
				return err
			}
			*sums = keep
		}
		if err := r.comparison.Add(ctx, partition, body); err != nil {
			return err
		}
	}
	return nil
}

// firsts makes the column that keeps the first row of each key.
func (r *reading) firsts(partition string, packed *record.Column) (record.Column, error) {
	if r.keys == nil || r.scope != partition && !r.Pipeline.TableScoped() {
		r.closeKeys()
		r.keys, r.scope = keyset.NewScratch(r.Store, "verify/"+partition), partition
	}
	sums, err := packed.Unpack()
	if err != nil {
		return record.Column{}, err
	}
	defer sums.Release()
	fresh, err := r.keys.Add(fingerprint.View(column.Fixed(sums.Data(), fingerprint.Size)), nil)
	return record.Keep(sums.Len(), fresh), err
}
