// Package intake turns rows as Hive reads them into record bodies: it checks them against the
// target, fingerprints them, routes them to shards and packs them.
package intake

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/conform"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/fingerprint"
	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/hive"
)

// Plan is how one pipeline treats its rows. It is safe for concurrent use. A column's number is its
// index in the table's AllColumns.
type Plan struct {
	Fit *conform.Plan
	// FleetingBytes, if set, says that the records stay in this process, and how large they may be.
	FleetingBytes int

	table    *hive.Table
	columns  []hive.Column
	pipeline *config.Pipeline
	key      fingerprint.Key

	needed  []int // all that any step reads, in order; the first decoded of them come from the files
	decoded int
	keyed   []int // those fingerprinted
	tallied []int // those counted or collected
}

// NewPlan checks that the pipeline's settings fit the table and the target.
func NewPlan(table *hive.Table, zone *time.Location, target []chtype.Column, p *config.Pipeline, key fingerprint.Key) (*Plan, error) {
	plan := &Plan{table: table, columns: table.AllColumns(), pipeline: p, key: key}
	var err error
	if plan.keyed, plan.tallied, err = Resolve(table, p); err != nil {
		return nil, err
	}
	if plan.Fit, err = conform.NewPlan(table, target, p, zone); err != nil {
		return nil, err
	}
	plan.needed = slices.Compact(slices.Sorted(slices.Values(slices.Concat(plan.Fit.Sources, plan.keyed, plan.tallied))))
	plan.decoded, _ = slices.BinarySearch(plan.needed, len(table.Columns))
	return plan, nil
}

// BodyBytes is the most that a record's value takes.
func (p *Plan) BodyBytes() int { return max(p.FleetingBytes-headerBytes, MaxBodyBytes) }

// Resolve finds the columns that a pipeline de-duplicates by, and those that it counts or collects.
func Resolve(table *hive.Table, p *config.Pipeline) (keyed, tallied []int, err error) {
	lookup := func(setting string, names []string) []int {
		found, failure := table.LookupAll(names)
		if failure != nil && err == nil {
			err = fault.Usagef("%s: %w", setting, failure)
		}
		return found
	}
	switch {
	case p.Dedup == nil:
	case len(p.Dedup.Key) > 0:
		keyed = lookup("dedup.key", p.Dedup.Key)
	default:
		// Partition keys are left out: within a partition they are all the same, and across
		// partitions they would make every row unique.
		keyed = lookup("dedup", hive.Names(table.Columns))
	}
	for _, count := range p.Count {
		tallied = append(tallied, lookup("count", strings.Split(count, "+"))...)
	}
	for _, c := range p.Collect {
		tallied = append(tallied, lookup("collect", append([]string{c.Column}, c.By...))...)
	}
	slices.Sort(tallied)
	return keyed, slices.Compact(tallied), err
}

// Narrow sets in a reader's options what Pack needs of it.
func (p *Plan) Narrow(o format.Options) format.Options {
	o.Select = p.needed[:p.decoded]
	o.Clean = format.LineRules{CollapseWhitespace: p.pipeline.Clean.Whitespace != "", Fields: p.pipeline.Clean.Fields}
	return o
}

// Strictness changes with anything that decides which rows are rejected. It is never 0.
func (p *Plan) Strictness() uint64 {
	sink := p.pipeline.Sink
	return xxh3.HashString(fmt.Sprint(p.Fit.Targets, sink.Nulls, sink.OutOfRange, p.pipeline.Clean, p.pipeline.Source.Timezone)) | 1
}

// Identifying names the target's columns that are the same in whichever of two duplicates is kept.
func (p *Plan) Identifying() []string {
	var names []string
	for i, number := range p.Fit.Sources {
		constant := number >= len(p.table.Columns) && !p.pipeline.TableScoped()
		if p.keyed == nil || constant || slices.Contains(p.keyed, number) {
			names = append(names, p.Fit.Targets[i].Name)
		}
	}
	return names
}

// CheckDelimiter refuses a batch whose rows would be NULLs only because the delimiter is wrong.
func CheckDelimiter(batch *format.Batch, path string) error {
	if batch.LikelyDelimiter == "" {
		return nil
	}
	return fmt.Errorf("%s seems to be delimited by %q, which is not the table's delimiter", path, batch.LikelyDelimiter)
}
