package embedded

import (
	"context"
	"fmt"
	"math"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/stored"
)

// topicSpec is a topic as the index holds it.
type topicSpec struct {
	FirstShard int64 `json:"first_shard"` // its shards have consecutive IDs from here
	Shards     int   `json:"shards"`
	Compacted  bool  `json:"compacted"`
	Capped     bool  `json:"capped"`
}

type topic struct {
	log.Topic
	shards []*shard
}

// extent is what a shard holds: every group has consumed [First, Consumed), and [Consumed, End)
// is the backlog. Of a compacted shard only End moves.
type extent struct {
	First         int64 `json:"first"`
	Consumed      int64 `json:"consumed"`
	End           int64 `json:"end"`
	ConsumedBytes int64 `json:"consumed_bytes"`
	BacklogBytes  int64 `json:"backlog_bytes"`
}

type shard struct {
	topic *topic
	id    int64
	tail  tail

	// reading is held shared while records are read, and alone while some are removed.
	reading sync.RWMutex

	// Under the log's mu:
	extent
	deleted   bool
	positions map[string]log.Position  // by group
	seats     map[string]chan struct{} // by group; full while a member owns the shard
	values    map[int64][]byte         // by offset: values that are not inline, yet in memory
	readers   map[*reader]struct{}
	changed   chan struct{} // closed and replaced when the extent changes

	swept int64 // under the log's writing: no garbage key lies before this offset
}

func (s *shard) bounds() log.Bounds { return log.Bounds{First: s.First, End: s.End} }

// capped shards drop their oldest records instead of making writers wait.
func (s *shard) capped() bool { return s.topic.Capped && !s.topic.Compacted && len(s.positions) == 0 }

// queued shards keep records until they have been consumed.
func (s *shard) queued() bool { return !s.topic.Compacted && !s.capped() }

// slowest is the lowest offset that any group has committed.
func (s *shard) slowest() int64 {
	if len(s.positions) == 0 {
		return s.Consumed
	}
	lowest := int64(math.MaxInt64)
	for _, p := range s.positions {
		lowest = min(lowest, p.Offset)
	}
	return lowest
}

func (s *shard) publish(e extent) {
	s.extent = e
	close(s.changed)
	s.changed = make(chan struct{})
}

// Ensure implements log.Log.
func (l *Log) Ensure(_ context.Context, topics ...log.Topic) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.failure != nil {
		return l.failure
	}
	for _, want := range topics {
		if err := want.Validate(); err != nil {
			return err
		}
		if have, ok := l.topics[want.Name]; ok {
			if have.Shards != want.Shards || have.Compacted != want.Compacted {
				return fault.Usagef("topic %s exists with %s, and the pipeline needs %s: restore the setting `shards`, or give the pipeline a new name",
					want.Name, have.Shape(), want.Shape())
			}
			continue
		}
		spec := topicSpec{FirstShard: l.nextID, Shards: want.Shards, Compacted: want.Compacted, Capped: want.Capped}
		c := l.index.change()
		c.store(append(key(topicKind), want.Name...), spec)
		// An empty topic is not worth a sync: the first commit to it brings one.
		if err := l.apply(c, pebble.NoSync); err != nil {
			return err
		}
		l.mu.Lock()
		l.add(want.Name, spec)
		l.mu.Unlock()
	}
	return nil
}

func (l *Log) add(name string, spec topicSpec) {
	t := &topic{Topic: log.Topic{Name: name, Shards: spec.Shards, Compacted: spec.Compacted, Capped: spec.Capped}}
	for id := spec.FirstShard; len(t.shards) < spec.Shards; id++ {
		s := &shard{
			topic: t, id: id, changed: make(chan struct{}), positions: map[string]log.Position{},
			seats: map[string]chan struct{}{}, values: map[int64][]byte{}, readers: map[*reader]struct{}{},
		}
		t.shards = append(t.shards, s)
		l.shards[id], l.nextID = s, max(l.nextID, id+1)
	}
	l.topics[name] = t
}

func (l *Log) load() error {
	err := l.index.scanKind(topicKind, func(k, value []byte) error {
		var spec topicSpec
		err := stored.Decode(version, value, &spec)
		l.add(string(k[1:]), spec)
		return err
	})
	if err != nil {
		return err
	}
	err = l.index.scanKind(extentKind, func(k, value []byte) error {
		return stored.Decode(version, value, &l.shards[keyNumber(k, 0)].extent)
	})
	if err != nil {
		return err
	}
	return l.index.scanKind(positionKind, func(k, value []byte) error {
		var p position
		err := stored.Decode(version, value, &p)
		l.shards[keyNumber(k, 0)].positions[string(k[9:])] = log.Position(p)
		return err
	})
}

// position is a log.Position as the index holds it.
type position struct {
	Offset int64  `json:"offset"`
	Note   string `json:"note"`
}

func noTopic(name string) error { return fmt.Errorf("%w: %s", log.ErrNoTopic, name) }

// find is called under mu.
func (l *Log) find(name string, index int) (*shard, error) {
	t, ok := l.topics[name]
	if !ok {
		return nil, noTopic(name)
	}
	if index < 0 || index >= t.Shards {
		return nil, fault.Usagef("topic %s has no shard %d: its shards are 0 to %d", name, index, t.Shards-1)
	}
	return t.shards[index], nil
}
