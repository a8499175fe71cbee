// Package topics names a pipeline's topics and consumer groups.
package topics

import "github.com/hivetail/hivetail/pkg/log"

// Stage is a service that owns shards.
type Stage string

// The stages, in the order in which rows pass them.
const (
	Ingest Stage = "ingest"
	Dedup  Stage = "dedup"
	Sink   Stage = "sink"
)

// Set is the topics of one pipeline.
type Set struct {
	base string

	Control  string // compacted, one shard: the manifest, operators' requests, the stages' health
	Progress string // compacted: how far ingest has read each file
	Rejects  string // one shard: rejected rows
	Raw      string // from ingest to dedup
	State    string // compacted: dedup's keys, counts and sets
	Rows     string // to the sink
	Ledger   string // compacted: what dedup and the sink did with each generation
}

// Of names the topics of a pipeline.
func Of(prefix, pipeline string) Set {
	base := prefix + "." + pipeline + "."
	return Set{
		base: base, Control: base + "control", Progress: base + "progress", Rejects: base + "rejects",
		Raw: base + "raw", State: base + "state", Rows: base + "rows", Ledger: base + "ledger",
	}
}

// Group is the consumer group of a stage.
func (s Set) Group(stage Stage) string { return s.base + string(stage) }

// Input is the topic whose shards a stage's replicas share.
func (s Set) Input(stage Stage) string {
	switch stage {
	case Ingest:
		return s.Progress
	case Dedup:
		return s.Raw
	default:
		return s.Rows
	}
}

// Specs describes the topics that a pipeline needs.
func (s Set) Specs(shards int, withDedup bool) []log.Topic {
	specs := []log.Topic{
		{Name: s.Control, Shards: 1, Compacted: true},
		{Name: s.Progress, Shards: shards, Compacted: true},
		{Name: s.Rejects, Shards: 1, Capped: true},
		{Name: s.Rows, Shards: shards},
		{Name: s.Ledger, Shards: shards, Compacted: true},
	}
	if withDedup {
		specs = append(specs, log.Topic{Name: s.Raw, Shards: shards}, log.Topic{Name: s.State, Shards: shards, Compacted: true})
	}
	return specs
}
