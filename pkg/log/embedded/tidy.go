package embedded

import "github.com/cockroachdb/pebble/v2"

// tidy removes what a commit to a shard has made needless. Everything here is called under writing.
func (l *Log) tidy(s *shard) error {
	switch {
	case s.topic.Compacted:
		return l.compact(s)
	case s.capped():
		return l.trim(s, s.End, s.BacklogBytes-l.options.Cap)
	}
	if moved, err := l.consume(s); err != nil || !moved {
		return err
	}
	for {
		excess, largest := -l.options.Retention, s
		for _, other := range l.shards {
			excess += other.ConsumedBytes
			if other.ConsumedBytes > largest.ConsumedBytes {
				largest = other
			}
		}
		if excess <= 0 {
			return nil
		}
		// Trimming a little extra keeps a full log from paying for a removal with every commit.
		if err := l.trim(largest, largest.Consumed, excess+l.options.Retention/64); err != nil {
			return err
		}
	}
}

// consume moves the border of the backlog to the slowest group's position, which may lie behind it.
func (l *Log) consume(s *shard) (moved bool, err error) {
	e := s.extent
	to := min(max(s.slowest(), e.First), e.End)
	if to == e.Consumed {
		return false, nil
	}
	var bytes int64
	var offsets []int64
	err = l.index.entries(s, min(to, e.Consumed), max(to, e.Consumed), func(passed entry) error {
		bytes += passed.weight()
		if l.segments != nil && !passed.inline() {
			offsets = append(offsets, passed.Offset)
		}
		return nil
	})
	if to < e.Consumed {
		bytes = -bytes
	}
	e.Consumed, e.ConsumedBytes, e.BacklogBytes = to, e.ConsumedBytes+bytes, e.BacklogBytes-bytes
	c := l.index.change()
	c.fail(err)
	c.store(key(extentKind, s.id), e)
	if err := l.apply(c, pebble.NoSync); err != nil {
		return false, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, offset := range offsets {
		l.forget(s, offset)
	}
	s.publish(e)
	return true, nil
}

// forget is called under mu.
func (l *Log) forget(s *shard, offset int64) {
	l.cached -= int64(cap(s.values[offset]))
	delete(s.values, offset)
}

// trim removes a shard's oldest records, up to an offset or until enough bytes have gone.
func (l *Log) trim(s *shard, limit, bytes int64) error {
	if bytes <= 0 {
		return nil
	}
	r := removal{change: l.index.change(), shard: s}
	e := s.extent
	r.fail(l.index.entries(s, e.First, limit, func(old entry) error {
		r.add(old)
		if old.Offset < e.Consumed {
			e.ConsumedBytes -= old.weight()
		} else {
			e.BacklogBytes -= old.weight()
		}
		e.First = old.Offset + 1
		if bytes -= old.weight(); bytes <= 0 {
			return errEnough
		}
		return nil
	}))
	e.Consumed = max(e.Consumed, e.First)
	r.store(key(extentKind, s.id), e)
	s.reading.Lock()
	defer s.reading.Unlock()
	return l.remove(r, e)
}

// compact removes the records that a later one has made needless, once every reader has passed
// that later one: so a reader misses neither a key nor its tombstone.
func (l *Log) compact(s *shard) error {
	s.reading.Lock()
	defer s.reading.Unlock()
	passed := s.End
	l.mu.Lock()
	for reader := range s.readers {
		passed = min(passed, reader.offset)
	}
	l.mu.Unlock()
	if passed <= s.swept {
		return nil
	}
	r := removal{change: l.index.change(), shard: s}
	r.fail(l.index.scan(key(garbageKind, s.id, s.swept), key(garbageKind, s.id, passed), func(k, _ []byte) error {
		r.delete(k)
		offset := keyNumber(k, 2)
		return l.index.entries(s, offset, offset+1, func(old entry) error {
			r.add(old)
			return nil
		})
	}))
	s.swept = passed
	return l.remove(r, s.extent)
}

// removal takes records out of a shard.
type removal struct {
	*change
	shard *shard
	large []entry
}

func (r *removal) add(e entry) {
	r.delete(key(recordKind, r.shard.id, e.Offset))
	if !e.inline() {
		r.delete(key(valueKind, e.at.segment, e.at.place))
		r.large = append(r.large, e)
	}
}

// remove is called under the shard's reading, and leaves it with the given extent.
func (l *Log) remove(r removal, e extent) error {
	if err := l.apply(r.change, &pebble.WriteOptions{Sync: len(r.large) > 0}); err != nil {
		return err
	}
	l.mu.Lock()
	r.shard.extent = e
	l.mu.Unlock()
	l.free(r.shard, r.large)
	return nil
}

// free gives up the memory and the files of values that the synced index no longer names.
func (l *Log) free(s *shard, large []entry) {
	for _, old := range large {
		l.mu.Lock()
		l.forget(s, old.Offset)
		l.mu.Unlock()
		if l.segments != nil {
			l.segments.release(old.at.segment)
		}
	}
}
