package embedded

import (
	"context"

	"github.com/cockroachdb/pebble/v2"

	"github.com/hivetail/hivetail/pkg/log"
)

// Delete implements log.Log.
func (l *Log) Delete(_ context.Context, topics, groups []string) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.failure != nil {
		return l.failure
	}
	for _, group := range groups {
		if l.members[group] > 0 {
			return log.InUse(group)
		}
	}
	c := l.index.change()
	for _, s := range l.shards {
		for _, group := range groups {
			if _, ok := s.positions[group]; ok {
				c.delete(append(key(positionKind, s.id), group...))
			}
		}
	}
	doomed := map[*shard][]entry{} // with their values that are not inline
	for _, name := range topics {
		if t, ok := l.topics[name]; ok {
			c.delete(append(key(topicKind), name...))
			for _, s := range t.shards {
				doomed[s] = l.erase(c, s)
			}
		}
	}
	for s := range doomed {
		s.reading.Lock()
		defer s.reading.Unlock()
	}
	if err := l.apply(c, pebble.Sync); err != nil {
		return err
	}
	l.mu.Lock()
	for _, s := range l.shards {
		for _, group := range groups {
			delete(s.positions, group)
		}
	}
	for s := range doomed {
		delete(l.topics, s.topic.Name)
		delete(l.shards, s.id)
		s.deleted = true
		s.publish(s.extent)
	}
	l.mu.Unlock()
	for s, large := range doomed {
		s.tail.retire()
		l.free(s, large)
	}
	return nil
}

// erase takes every key of a shard out of the index.
func (l *Log) erase(c *change, s *shard) (large []entry) {
	c.fail(l.index.entries(s, s.First, s.End, func(e entry) error {
		if !e.inline() {
			c.delete(key(valueKind, e.at.segment, e.at.place))
			large = append(large, e)
		}
		return nil
	}))
	for _, kind := range []byte{extentKind, positionKind, recordKind, latestKind, garbageKind} {
		c.fail(c.batch.DeleteRange(key(kind, s.id), key(kind, s.id+1), nil))
	}
	return large
}
