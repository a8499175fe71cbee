package status

import (
	"fmt"
	"strings"
	"time"

	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/stored"
)

// How the sink stores its jobs in the ledger topic.
const (
	jobVersion = 1
	jobPrefix  = "sink-job/"
	jobLoading = "loading"
)

// job is a swap or delete that the sink has yet to do. Until then ClickHouse has rows that Hive has not,
// even if every record has been consumed.
type job struct {
	Partition string
	Phase     string
	Begun     int64 // orders a partition's jobs

	since time.Time // when it entered the phase
}

// jobs are one shard's, by generation.
type jobs map[string]job

// apply takes in a record of the ledger topic, if it is a job's.
func (all jobs) apply(r log.Record) error {
	generation, isJob := strings.CutPrefix(string(r.Key), jobPrefix)
	if !isJob {
		return nil
	}
	if r.Value == nil {
		delete(all, generation)
		return nil
	}
	j := job{since: r.Time}
	if err := stored.Decode(jobVersion, r.Value, &j); err != nil {
		return fmt.Errorf("topic %s shard %d offset %d: %w", r.Topic, r.Shard, r.Offset, err)
	}
	if known, ok := all[generation]; ok && known.Phase == j.Phase {
		j.since = known.since
	}
	all[generation] = j
	return nil
}

// dueSince is when the oldest job that waits for no more rows became due. One that still does may
// belong to a held partition, and so do those behind it.
func (all jobs) dueSince() (since time.Time, due bool) {
	first := map[string]job{}
	for _, j := range all {
		if other, ok := first[j.Partition]; !ok || j.Begun < other.Begun {
			first[j.Partition] = j
		}
	}
	for _, j := range first {
		if j.Phase != jobLoading && (!due || j.since.Before(since)) {
			since, due = j.since, true
		}
	}
	return since, due
}
