package sink

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hivetail/hivetail/pkg/ledger"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/stored"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/topics"
)

const (
	jobVersion = 1
	jobPrefix  = "sink-job/"
)

// phase is what a job waits for.
type phase string

const (
	loading   phase = "loading"   // its seal
	replacing phase = "replacing" // the other shards, and then the swap or delete
	dropping  phase = "dropping"  // it was superseded before its seal
)

// job is a generation that is to replace others, or to be removed. It lies in the ledger topic
// until that is done.
type job struct {
	target.Generation
	Phase      phase
	Staged     bool
	Begun      int64    // the offset of its Begin, which orders a partition's jobs
	Superseded []string `json:",omitempty"` // this deployment's generations

	step target.Step // that this writer has recorded
}

// state is what a shard knows of its generations.
type state struct {
	topic       string
	shard       int
	book        ledger.Book
	byPartition map[string][]*ledger.Entry // oldest first
	jobs        map[string][]*job          // by partition, oldest first

	changes map[string]func() log.Record // by key: what the next commit writes
}

func loadState(ctx context.Context, l log.Log, topic string, shard int) (*state, error) {
	s := &state{
		topic: topic, shard: shard, book: ledger.Book{},
		byPartition: map[string][]*ledger.Entry{}, jobs: map[string][]*job{}, changes: map[string]func() log.Record{},
	}
	jobs := map[string]*job{}
	_, err := log.Scan(ctx, l, topic, shard, log.Oldest, func(r log.Record) error {
		token, isJob := strings.CutPrefix(string(r.Key), jobPrefix)
		switch {
		case !isJob:
			return s.book.Apply(topics.Sink, r)
		case r.Value == nil:
			delete(jobs, token)
			return nil
		}
		jobs[token] = new(job)
		if err := stored.Decode(jobVersion, r.Value, jobs[token]); err != nil {
			return fmt.Errorf("topic %s shard %d offset %d: %w", r.Topic, r.Shard, r.Offset, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, e := range slices.SortedFunc(maps.Values(s.book), func(a, b *ledger.Entry) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) }) {
		s.byPartition[e.Partition] = append(s.byPartition[e.Partition], e)
	}
	for _, j := range slices.SortedFunc(maps.Values(jobs), func(a, b *job) int { return cmp.Compare(a.Begun, b.Begun) }) {
		s.jobs[j.Partition] = append(s.jobs[j.Partition], j)
	}
	return s, nil
}

func generationOf(e *ledger.Entry) target.Generation {
	return target.Generation{Partition: e.Partition, Token: e.Generation}
}

func (s *state) addEntry(e *ledger.Entry) {
	s.book[e.Generation] = e
	s.byPartition[e.Partition] = append(s.byPartition[e.Partition], e)
	s.saveEntry(e)
}

func (s *state) saveEntry(e *ledger.Entry) {
	s.changes[e.Generation] = func() log.Record { return e.Record(s.topic) }
}

func (s *state) removeEntry(token string) {
	if e := s.book[token]; e != nil {
		delete(s.book, token)
		s.byPartition[e.Partition] = slices.DeleteFunc(s.byPartition[e.Partition], func(other *ledger.Entry) bool { return other == e })
		s.changes[token] = func() log.Record { return e.Tombstone(s.topic) }
	}
}

// jobOf returns a generation's job, or nil.
func (s *state) jobOf(g target.Generation) *job {
	for _, j := range s.jobs[g.Partition] {
		if j.Token == g.Token {
			return j
		}
	}
	return nil
}

func (s *state) saveJob(j *job) {
	if s.jobOf(j.Generation) == nil {
		s.jobs[j.Partition] = append(s.jobs[j.Partition], j)
	}
	key := jobPrefix + j.Token
	s.changes[key] = func() log.Record {
		return log.Record{Topic: s.topic, Shard: s.shard, Key: []byte(key), Value: stored.Encode(jobVersion, j)}
	}
}

// finish forgets a job that is done, and the generations that it removed.
func (s *state) finish(j *job) {
	if s.jobs[j.Partition] = slices.DeleteFunc(s.jobs[j.Partition], func(other *job) bool { return other == j }); len(s.jobs[j.Partition]) == 0 {
		delete(s.jobs, j.Partition)
	}
	key := jobPrefix + j.Token
	s.changes[key] = func() log.Record { return log.Record{Topic: s.topic, Shard: s.shard, Key: []byte(key)} }
	for _, token := range j.Superseded {
		s.removeEntry(token)
	}
	if j.Phase == dropping {
		s.removeEntry(j.Token)
	}
}

// due lists the jobs that can move on: each partition's oldest, unless it is still loading.
func (s *state) due() []*job {
	var due []*job
	for _, jobs := range s.jobs {
		if jobs[0].Phase != loading {
			due = append(due, jobs[0])
		}
	}
	return due
}

// staging returns the job whose staging table takes a partition's new rows, or nil. A generation
// that extends a staged one joins it there, since the swap would remove it from the target.
func (s *state) staging(partition string) *job {
	for _, j := range slices.Backward(s.jobs[partition]) {
		if j.Phase == dropping {
			continue
		}
		if j.Staged {
			return j
		}
		break
	}
	return nil
}

// doomed reports whether a generation's rows are on their way out.
func (s *state) doomed(g target.Generation) bool {
	return slices.ContainsFunc(s.jobs[g.Partition], func(j *job) bool {
		return j.Phase == dropping && j.Token == g.Token || slices.Contains(j.Superseded, g.Token)
	})
}

// takeChanges encodes what has changed since it was last called.
func (s *state) takeChanges() []log.Record {
	records := make([]log.Record, 0, len(s.changes))
	for _, encode := range s.changes {
		records = append(records, encode())
	}
	clear(s.changes)
	return records
}

// heldNote marks a position that stands one short of the next record, because a job is due.
const heldNote = "held"

func (s *state) position(next int64) log.Position {
	if len(s.due()) > 0 {
		return log.Position{Offset: next - 1, Note: heldNote}
	}
	return log.Position{Offset: next}
}

func nextOffset(p log.Position) int64 {
	if p.Note == heldNote {
		return p.Offset + 1
	}
	return p.Offset
}
