package embedded

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
)

// staged is a record that awaits its commit.
type staged struct {
	entry
	shard   *shard
	large   []byte   // the value, if it is not inline
	segment *segment // where that was written
}

// progress is a group's new position.
type progress struct {
	group string
	shard *shard
	log.Position
}

// Put implements log.Log.
func (l *Log) Put(ctx context.Context, record log.Record) error {
	r, err := l.stage(ctx, record, nil)
	if err != nil {
		return err
	}
	defer discard([]staged{r})
	return l.commit([]staged{r}, nil)
}

// stage waits for room and writes a large value. It does not wait for room in input, which only
// the caller can make.
func (l *Log) stage(ctx context.Context, record log.Record, input *shard) (staged, error) {
	l.mu.Lock()
	s, err := l.find(record.Topic, record.Shard)
	l.mu.Unlock()
	if err != nil {
		return staged{}, err
	}
	if err := s.topic.Check(record, cmp.Or(l.options.RecordBytes, log.MaxRecordBytes)); err != nil {
		return staged{}, err
	}
	if l.isClosed() {
		return staged{}, log.ErrClosed
	}
	backlog := cmp.Or(l.options.Backlogs[record.Topic], l.options.Backlog)
	room := func() bool {
		return s == input || s.deleted || !s.queued() || s.BacklogBytes <= backlog/int64(s.topic.Shards)
	}
	if err := l.await(ctx, s, room); err != nil {
		return staged{}, err
	}
	r := staged{entry: entry{Record: record}, shard: s}
	if len(record.Value) <= inlineBytes {
		return r, nil
	}
	r.large, r.Value = record.Value, nil
	r.at.length = int64(len(r.large))
	if l.segments == nil {
		return r, nil
	}
	limit := int64(segmentBytes)
	if s.topic.Compacted {
		limit = compactedSegmentBytes
	}
	if r.segment, r.at, err = s.tail.write(l.segments, r.large, limit); err != nil {
		return staged{}, diskError(err)
	}
	return r, nil
}

func diskError(err error) error {
	return fault.Unavailablef("cannot write the embedded log: %w; check the disk under state_dir", err)
}

// discard ends the staging of records, whether or not they were committed.
func discard(records []staged) {
	for _, r := range records {
		if r.segment != nil {
			r.segment.done()
		}
	}
}

func (l *Log) commit(records []staged, p *progress) error {
	for _, r := range records {
		if r.segment != nil {
			if err := r.segment.sync(); err != nil {
				r.shard.tail.retire()
				return diskError(err)
			}
		}
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.failure != nil {
		return l.failure
	}
	for _, r := range records {
		if r.shard.deleted {
			return noTopic(r.Topic)
		}
	}
	if p != nil && p.shard.deleted {
		return noTopic(p.shard.topic.Name)
	}
	c := l.index.change()
	extents := enter(c, records)
	if p != nil {
		c.store(append(key(positionKind, p.shard.id), p.group...), position(p.Position))
	}
	for _, r := range records {
		if r.segment != nil {
			// Held before the outcome is known: a batch that fails may be on disk all the same.
			l.segments.hold(r.at.segment)
		}
	}
	if err := l.apply(c, pebble.Sync); err != nil {
		return err
	}
	l.publish(records, extents, p)
	if p != nil {
		extents[p.shard] = p.shard.extent
	}
	for s := range extents {
		if err := l.tidy(s); err != nil {
			// The commit stands. The next one reports this.
			l.failure = err
			break
		}
	}
	return nil
}

// enter gives the records their offsets, and returns the extents that result.
func enter(c *change, records []staged) map[*shard]extent {
	extents := map[*shard]extent{}
	now := time.Now()
	for i := range records {
		r := &records[i]
		e, ok := extents[r.shard]
		if !ok {
			e = r.shard.extent
		}
		r.Offset, r.Time = e.End, now
		e.End++
		c.set(key(recordKind, r.shard.id, r.Offset), r.encode())
		if r.segment != nil {
			c.set(key(valueKind, r.at.segment, r.at.place), nil)
		}
		if r.shard.topic.Compacted {
			supersede(c, r)
		} else {
			e.BacklogBytes += r.weight()
		}
		extents[r.shard] = e
	}
	for s, e := range extents {
		c.store(key(extentKind, s.id), e)
	}
	return extents
}

// supersede marks as garbage the key's earlier record, and a tombstone itself.
func supersede(c *change, r *staged) {
	latest := append(key(latestKind, r.shard.id), r.Key...)
	earlier, err := get(c.batch, latest)
	c.fail(err)
	if earlier != nil {
		c.set(key(garbageKind, r.shard.id, r.Offset, keyNumber(earlier, 0)), nil)
	}
	if r.inline() && r.Value == nil {
		c.delete(latest)
		c.set(key(garbageKind, r.shard.id, r.Offset, r.Offset), nil)
	} else {
		c.set(latest, key(recordKind, r.Offset))
	}
}

func (l *Log) publish(records []staged, extents map[*shard]extent, p *progress) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range records {
		// A full cache keeps what it has, since the oldest values are the next to be read.
		size := int64(cap(r.large))
		if !r.inline() && (l.segments == nil || r.shard.queued() && l.cached+size <= l.options.Cache) {
			r.shard.values[r.Offset] = r.large
			l.cached += size
		}
	}
	for s, e := range extents {
		s.publish(e)
	}
	if p != nil {
		p.shard.positions[p.group] = p.Position
	}
}

// apply is called under writing.
func (l *Log) apply(c *change, sync *pebble.WriteOptions) error {
	if err := c.apply(sync); err != nil {
		l.failure = fmt.Errorf("cannot write the embedded log's index: %w; check the disk under state_dir, and start hivetail again", err)
	}
	return l.failure
}
