package embedded

import (
	"context"

	"github.com/hivetail/hivetail/pkg/log"
)

// readBytes is about how much one call of Next returns.
const readBytes = 4 << 20

type reader struct {
	log    *Log
	shard  *shard
	index  int
	offset int64 // changed under the log's mu
	oldest bool  // nothing has been read yet, and the caller asked for whatever is oldest
}

// Read implements log.Log.
func (l *Log) Read(_ context.Context, topic string, shard int, from int64) (log.Reader, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, err := l.find(topic, shard)
	if err != nil {
		return nil, err
	}
	r := &reader{log: l, shard: s, index: shard, offset: from, oldest: from == log.Oldest}
	if r.oldest {
		r.offset = s.First
	}
	s.readers[r] = struct{}{}
	return r, nil
}

func (r *reader) Next(ctx context.Context) ([]log.Record, error) {
	l, s := r.log, r.shard
	if err := l.await(ctx, s, func() bool { return s.End != r.offset || s.deleted }); err != nil {
		return nil, err
	}
	s.reading.RLock()
	defer s.reading.RUnlock()
	if l.isClosed() {
		return nil, log.ErrClosed
	}
	l.mu.Lock()
	kept, deleted := s.bounds(), s.deleted
	if r.oldest {
		r.offset, r.oldest = kept.First, false
	}
	l.mu.Unlock()
	if deleted {
		return nil, noTopic(s.topic.Name)
	}
	if r.offset < kept.First || r.offset > kept.End {
		return nil, &log.OutOfRangeError{Topic: s.topic.Name, Shard: r.index, Offset: r.offset, Kept: kept}
	}
	var records []log.Record
	next, bytes := kept.End, int64(0)
	err := l.index.entries(s, r.offset, kept.End, func(e entry) error {
		if bytes >= readBytes {
			next = e.Offset
			return errEnough
		}
		bytes += e.weight()
		record, err := r.complete(e)
		records = append(records, record)
		return err
	})
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	r.offset = next
	return records, nil
}

// complete makes a record of an entry.
func (r *reader) complete(e entry) (record log.Record, err error) {
	record = e.Record
	record.Topic, record.Shard = r.shard.topic.Name, r.index
	if e.inline() {
		return record, nil
	}
	r.log.mu.Lock()
	record.Value = r.shard.values[e.Offset]
	r.log.mu.Unlock()
	if record.Value == nil {
		record.Value, err = r.log.segments.read(e.at)
	}
	return record, err
}

func (r *reader) Offset() int64 { return r.offset }

func (r *reader) Close() {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	delete(r.shard.readers, r)
}
