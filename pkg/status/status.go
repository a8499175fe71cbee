// Package status says how a pipeline is doing. It reads only the log, so any process can tell, and
// it can tell while a stage is down.
package status

import (
	"cmp"
	"slices"
	"time"

	"github.com/hivetail/hivetail/pkg/progress"
	"github.com/hivetail/hivetail/pkg/topics"
)

// Pipeline is a pipeline's status. Its lists have the worst first.
type Pipeline struct {
	Name    string    `json:"name"`
	Source  string    `json:"source"`
	Target  string    `json:"target"`
	At      time.Time `json:"at"`
	Started bool      `json:"started"` // ingest has run at least once
	Paused  bool      `json:"paused"`
	// IDColumn is the column that the pipeline numbers its rows in, if it does.
	IDColumn string  `json:"id_column,omitempty"`
	Verdict  Verdict `json:"verdict"`

	// Rows sums those of the partitions, so it falls when one is replaced.
	Rows Rows `json:"rows"`
	// Passed counts the rows that the dedup stage has sent on, loaded or not.
	Passed int64 `json:"passed_dedup"`
	// LagSeconds is the time since the oldest data that is not in ClickHouse was first seen. Held
	// partitions are left out.
	LagSeconds float64 `json:"lag_seconds"`
	Held       int     `json:"held_partitions"`
	// Blocked is the last stage that has an error, or else the last that has stalled, since that is
	// where to look first. An Error without it is of the whole pipeline.
	Blocked topics.Stage `json:"blocked_stage,omitempty"`
	Error   string       `json:"error,omitempty"`

	Stages     []Stage     `json:"stages"` // in the order in which rows pass them
	Partitions []Partition `json:"partitions"`
	// PartitionCount stays when Partitions is cut short.
	PartitionCount int `json:"partition_count"`
}

// Rows says what became of rows. Read is the sum of the others once the stages have caught up.
type Rows struct {
	Read      int64 `json:"read"`
	Loaded    int64 `json:"loaded"`
	Duplicate int64 `json:"duplicate"`
	Rejected  int64 `json:"rejected"`
}

func (r *Rows) add(other Rows) {
	*r = Rows{r.Read + other.Read, r.Loaded + other.Loaded, r.Duplicate + other.Duplicate, r.Rejected + other.Rejected}
}

// Lag is what a stage has yet to do.
type Lag struct {
	BacklogBytes int64   `json:"backlog_bytes"` // of ingest: listed and not read
	Records      int64   `json:"lag_records"`   // of the others: waiting in the log
	Seconds      float64 `json:"lag_seconds"`
}

// Stage is one stage, summed over its shards.
type Stage struct {
	Stage topics.Stage `json:"stage"`
	Lag
	Shards []Shard `json:"shards"`
}

// Shard is one stage's work on one shard.
type Shard struct {
	Shard int `json:"shard"`
	Lag
	// Stalled says that it has long made no progress with what waits, or is an ingest gone silent.
	Stalled    bool      `json:"stalled,omitempty"`
	Owner      string    `json:"owner,omitempty"`
	Error      string    `json:"error,omitempty"`
	ErrorSince time.Time `json:"error_since,omitzero"`

	// Offsets in the stage's input; all 0 for ingest.
	First     int64 `json:"first_offset"`
	Committed int64 `json:"committed_offset"`
	End       int64 `json:"end_offset"`
	// RetentionSeconds is the time until retention may drop an unread record; nil if none waits or
	// there is no such limit.
	RetentionSeconds *float64 `json:"retention_seconds,omitempty"`
}

// State is where a partition stands.
type State string

// The states, from the worst to the best.
const (
	Held      State = "held"
	Replacing State = "replacing" // the target still has the old rows
	Loading   State = "loading"
	Loaded    State = "loaded"
	Dropped   State = "dropped" // from Hive; its rows stay
)

// Partition is a Hive partition's latest generation, with those that it extends.
type Partition struct {
	Name string `json:"name"`
	// Generations has the latest last, after those that it extends.
	Generations []string `json:"generations"`
	State       State    `json:"state"`
	Rows        Rows     `json:"rows"`
	Passed      int64    `json:"passed_dedup"`
	// Adopted rows were in the table before the pipeline. They count as read, passed and loaded.
	Adopted      int64          `json:"adopted,omitempty"`
	BacklogBytes int64          `json:"backlog_bytes"`
	Hold         *progress.Hold `json:"hold,omitempty"`
	// Notes counts the values that did not arrive as written, by what happened and then by column.
	Notes   map[string]map[string]int64 `json:"notes,omitempty"`
	Offsets []Offsets                   `json:"offsets"`
}

// Offsets is the range of the rows topic in which a shard has a partition's records, among others'.
type Offsets struct {
	Shard int   `json:"shard"`
	First int64 `json:"first"`
	Last  int64 `json:"last"`
}

// Deployment is the status of every pipeline.
type Deployment struct {
	Pipelines []*Pipeline `json:"pipelines"`
}

// Sort puts the worst pipelines first.
func Sort(pipelines []*Pipeline) {
	slices.SortStableFunc(pipelines, func(a, b *Pipeline) int {
		return cmp.Or(a.urgency()-b.urgency(), b.Held-a.Held, cmp.Compare(b.shownLag(), a.shownLag()))
	})
}

// Names lists the partitions' names.
func Names(partitions []Partition) []string {
	names := make([]string, len(partitions))
	for i, p := range partitions {
		names[i] = p.Name
	}
	return names
}
