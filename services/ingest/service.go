// Package ingest finds a Hive table's files, reads and checks them, and writes their rows to the log.
package ingest

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/meter"
	"github.com/hivetail/hivetail/pkg/progress"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/topics"
	"github.com/hivetail/hivetail/pkg/warehouse"
)

// Options is what ingest needs for one pipeline.
type Options struct {
	Log      log.Log
	Topics   topics.Set
	Pipeline *config.Pipeline
	Control  *control.View
	Env      warehouse.Env
	Target   Target
	Shared   *Shared
	Meter    meter.Meter
	Logger   *slog.Logger
	// Outage hears after each turn why a shard's files cannot be read for now, or nil.
	Outage func(ctx context.Context, shard int, err error)

	Once bool     // read what is there now, and no more
	Only []string // with Once and unless nil, the partitions to read, in order
	Load *Load    // set, with Once, if the log ends with the process
}

// Load is what a load has claimed.
type Load struct {
	Incarnation string
	Partitions  []hive.Partition
	RecordBytes int // what its log takes, if that is more than log.MaxRecordBytes
}

// Target is what ingest asks of ClickHouse.
type Target interface {
	// Prepare makes the target table ready for the source, and gives its identity and columns. It also
	// claims the table for the incarnation, unless that is empty.
	Prepare(ctx context.Context, source *hive.Table, incarnation string) (id string, columns []chtype.Column, err error)
	// Past tells, by partition, what has been loaded from the source.
	Past(ctx context.Context, source *hive.Table) (map[string]Past, error)
}

// Past is what the target holds of a partition.
type Past struct {
	Files []record.FileStamp // as of the latest seal
	Exact bool               // it holds the rows of those files and no others
	Rows  int64
}

// Shared is the limits that all the pipelines of a process keep together.
type Shared struct {
	rounds *semaphore.Weighted
	sweep  *rate.Limiter
}

const (
	roundBytes = 64 << 20 // what a round may hold
	// sweepRate is how many directories a second are listed with no sign that they have changed.
	sweepRate = 20
)

// NewShared keeps the rows being read within about the given memory.
func NewShared(memory int64) *Shared {
	return &Shared{semaphore.NewWeighted(max(memory/roundBytes, 2)), rate.NewLimiter(sweepRate, sweepRate/2)}
}

func (s *Shared) enter(ctx context.Context) (leave func(), err error) {
	if err := s.rounds.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	return func() { s.rounds.Release(1) }, nil
}

// Report sums up what this process has committed.
type Report struct {
	progress.Counts
	Retried int64 // rejected rows that were sent in after all
	Bytes   int64
	Backlog int64                    // bytes still to read
	Holds   map[string]progress.Hold // by partition, at the end of a one-shot run
	// Lacking names, at the end of a load, a partition of which it or an earlier load has rejected rows.
	Lacking *string
}

// Service is ingest for one pipeline.
type Service struct {
	Options

	mu      sync.Mutex
	report  Report
	backlog []int64     // by shard
	done    []bool      // likewise
	left    []time.Time // likewise: when its work last ended; zero while that runs
}

// New makes the service.
func New(o Options) *Service {
	return &Service{
		Options: o, report: Report{Holds: map[string]progress.Hold{}},
		backlog: make([]int64, o.Pipeline.Shards), done: make([]bool, o.Pipeline.Shards),
		left: slices.Repeat([]time.Time{time.Now()}, o.Pipeline.Shards),
	}
}

// Work reads the partitions of one shard of the progress topic, until ctx ends or something fails.
func (s *Service) Work(ctx context.Context, shard log.Shard) error {
	s.setLeft(shard.Index(), time.Time{})
	defer func() { s.setLeft(shard.Index(), time.Now()) }()
	if !s.Done(shard.Index()) {
		w, err := s.newWorker(ctx, shard)
		if err != nil {
			return err
		}
		if err := w.run(ctx); err != nil {
			return err
		}
		s.mu.Lock()
		s.done[shard.Index()] = true
		for _, p := range w.partitions {
			if s.Load != nil && p.RejectedUnder != 0 && s.Pipeline.Clean.Fields == 0 {
				s.report.Lacking = &p.Name
			}
			if p.Hold != nil && p.place != nil {
				s.report.Holds[p.Name] = *p.Hold
			}
		}
		s.mu.Unlock()
	}
	<-ctx.Done()
	return nil
}

func (s *Service) setLeft(shard int, at time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.left[shard] = at
}

// Unowned is how long a shard that is not done has not been this process's.
func (s *Service) Unowned(shard int) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.left[shard].IsZero() || s.done[shard] {
		return 0
	}
	return time.Since(s.left[shard])
}

// Done reports whether a one-shot run has read all that it will on a shard.
func (s *Service) Done(shard int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.done[shard]
}

// Report is the work so far.
func (s *Service) Report() Report {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := Report{Retried: s.report.Retried, Bytes: s.report.Bytes, Holds: maps.Clone(s.report.Holds), Lacking: s.report.Lacking}
	r.Add(s.report.Counts)
	for _, bytes := range s.backlog {
		r.Backlog += bytes
	}
	return r
}

func (w *worker) committed(r Report, pulse progress.Pulse) {
	w.Meter.Rows(meter.Read, r.Read)
	w.Meter.Rows(meter.Rejected, r.Rejected)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.report.Add(r.Counts)
	w.report.Retried += r.Retried
	w.report.Bytes += r.Bytes
	w.backlog[w.shard.Index()] = pulse.Backlog
}
