// Package backlog measures what a stage has not yet consumed.
package backlog

import (
	"context"
	"errors"
	"time"

	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/record"
)

// Shard is a group's backlog on one shard.
type Shard struct {
	log.Bounds
	Committed int64
	// Records counts the offsets from the oldest unconsumed record on. It is 0 if only transaction
	// markers are left.
	Records int64
	// Of the oldest unconsumed record: when it was written, when its data was first seen, its size.
	Written, Seen time.Time
	Bytes         int
	// Lost says that unconsumed records have fallen out of retention.
	Lost bool
}

// patience bounds the wait for a record that an open transaction hides.
const patience = 500 * time.Millisecond

// Measure reads a group's backlog. last, an earlier result or zero, saves reading a record again.
func Measure(ctx context.Context, l log.Log, group, topic string, shard int, last Shard) (Shard, error) {
	position, err := l.Position(ctx, group, topic, shard)
	if err != nil {
		return last, err
	}
	s := Shard{Committed: position.Offset}
	if s.Bounds, err = l.Bounds(ctx, topic, shard); err != nil {
		return last, err
	}
	switch {
	case s.Committed >= s.End:
		return s, nil
	case s.Committed == last.Committed && last.Records > 0 && s.First <= s.Committed:
		last.Records += s.End - last.End
		last.Bounds = s.Bounds
		return last, nil
	}
	oldest, err := first(ctx, l, topic, shard, s)
	switch {
	case errors.As(err, new(*log.OutOfRangeError)):
		// The stage may have moved on, and the log trimmed behind it, since the position was read.
		position, err = l.Position(ctx, group, topic, shard)
		if s.Lost = err == nil && position.Offset == s.Committed; s.Lost {
			s.Records = s.End - s.Committed
		}
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		err = nil
	case oldest != nil:
		s.Records, s.Written, s.Seen, s.Bytes = s.End-oldest.Offset, oldest.Time, oldest.Time, len(oldest.Value)
		if header, err := record.HeaderOf(*oldest); err == nil {
			s.Seen = header.Seen
		}
	}
	return s, err
}

func first(ctx context.Context, l log.Log, topic string, shard int, s Shard) (*log.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	reader, err := l.Read(ctx, topic, shard, s.Committed)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for reader.Offset() < s.End {
		records, err := reader.Next(ctx)
		if err != nil {
			return nil, err
		}
		if len(records) > 0 {
			return &records[0], nil
		}
	}
	return nil, nil
}
