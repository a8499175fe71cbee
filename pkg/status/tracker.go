package status

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/backlog"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/ledger"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/progress"
	"github.com/hivetail/hivetail/pkg/topics"
)

// Tracker reads one pipeline's status, each time only what is new. It is safe for concurrent use.
type Tracker struct {
	log      log.Log
	topics   topics.Set
	pipeline *config.Pipeline

	mu       sync.Mutex
	control  *control.View
	shards   []*shardState
	limits   map[topics.Stage]log.Limits
	limitsAt time.Time
}

// shardState is what has been read of one shard of each topic.
type shardState struct {
	progress                     *progress.Book
	ledgers                      map[topics.Stage]ledger.Book
	progressOffset, ledgerOffset int64
	backlogs                     map[topics.Stage]backlog.Shard
	moved                        map[topics.Stage]time.Time // when each last wrote to the ledger
	jobs                         jobs
}

// NewTracker does no I/O.
func NewTracker(l log.Log, set topics.Set, p *config.Pipeline) *Tracker {
	t := &Tracker{log: l, topics: set, pipeline: p}
	t.reset()
	return t
}

func (t *Tracker) reset() {
	t.control, t.shards, t.limitsAt = nil, make([]*shardState, t.pipeline.Shards), time.Time{}
	for i := range t.shards {
		t.shards[i] = &shardState{
			progress: progress.NewBook(false), progressOffset: log.Oldest, ledgerOffset: log.Oldest,
			ledgers: map[topics.Stage]ledger.Book{topics.Dedup: {}, topics.Sink: {}}, backlogs: map[topics.Stage]backlog.Shard{},
			moved: map[topics.Stage]time.Time{}, jobs: jobs{},
		}
	}
}

// consumers lists the stages that read a topic.
func (t *Tracker) consumers() []topics.Stage {
	if t.pipeline.HasDedupStage() {
		return []topics.Stage{topics.Dedup, topics.Sink}
	}
	return []topics.Stage{topics.Sink}
}

// Status is the pipeline's status now. One that has no topics yet has not Started.
func (t *Tracker) Status(ctx context.Context) (*Pipeline, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	err := t.refresh(ctx)
	if err == nil {
		return t.summarize(t.control.State(), time.Now()), nil
	}
	if ctx.Err() != nil {
		return nil, err
	}
	t.reset() // the topics may be new ones
	if errors.Is(err, log.ErrNoTopic) {
		return t.summarize(control.State{}, time.Now()), nil
	}
	return nil, err
}

func (t *Tracker) refresh(ctx context.Context) (err error) {
	if t.control == nil {
		t.control, err = control.Open(ctx, t.log, t.topics.Control)
	} else {
		before := t.control.State().Manifest
		err = t.control.Refresh(ctx)
		if after := t.control.State().Manifest; err == nil && before != nil && (after == nil || after.Incarnation != before.Incarnation) {
			t.reset()
			return t.refresh(ctx)
		}
	}
	if err != nil {
		return err
	}
	if manifest := t.control.State().Manifest; manifest != nil {
		if err := manifest.Check(t.pipeline); err != nil {
			return err
		}
	}
	if time.Since(t.limitsAt) > time.Minute {
		t.limits = map[topics.Stage]log.Limits{}
		for _, stage := range t.consumers() {
			if t.limits[stage], err = t.log.Limits(ctx, t.topics.Input(stage)); err != nil {
				return err
			}
		}
		t.limitsAt = time.Now()
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for index, s := range t.shards {
		group.Go(func() error { return t.refreshShard(ctx, index, s) })
	}
	return group.Wait()
}

// refreshShard reads against the flow of rows, so that no stage seems ahead of the one before it.
func (t *Tracker) refreshShard(ctx context.Context, index int, s *shardState) error {
	err := t.catchUp(ctx, t.topics.Ledger, index, &s.ledgerOffset, func(r log.Record) error {
		stage, _, _ := bytes.Cut(r.Key, []byte("/"))
		s.moved[topics.Stage(stage)] = r.Time
		return errors.Join(s.ledgers[topics.Dedup].Apply(topics.Dedup, r), s.ledgers[topics.Sink].Apply(topics.Sink, r), s.jobs.apply(r))
	})
	if err != nil {
		return err
	}
	if err := t.catchUp(ctx, t.topics.Progress, index, &s.progressOffset, s.progress.Apply); err != nil {
		return err
	}
	for _, stage := range t.consumers() {
		if s.backlogs[stage], err = backlog.Measure(ctx, t.log, t.topics.Group(stage), t.topics.Input(stage), index, s.backlogs[stage]); err != nil {
			return err
		}
	}
	return nil
}

// patience bounds the wait for the next record. The open transaction of a stage that was killed
// hides a topic's end until it times out, and has nothing that status needs.
const patience = 2 * time.Second

// firstPatience bounds the wait for a topic's first record, without which there is nothing to tell.
const firstPatience = 20 * time.Second

func (t *Tracker) catchUp(ctx context.Context, topic string, shard int, offset *int64, apply func(log.Record) error) error {
	patient, cancel := context.WithCancel(ctx)
	defer cancel()
	wait := patience
	if *offset == log.Oldest {
		wait = firstPatience
	}
	timer := time.AfterFunc(wait, cancel)
	defer timer.Stop()
	end, err := log.Scan(patient, t.log, topic, shard, *offset, func(r log.Record) error {
		timer.Reset(patience)
		*offset = r.Offset + 1
		return apply(r)
	})
	switch {
	case err == nil:
		*offset = end
	case patient.Err() == nil || ctx.Err() != nil:
	case *offset != log.Oldest:
		return nil
	default:
		return fault.Unavailablef("shard %d of topic %s gave no record within %s: check the brokers, or try again", shard, topic, firstPatience)
	}
	return err
}
