package embedded

import (
	"context"
	"sync"

	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/log/internal/owner"
)

// Own implements log.Log. The first member to ask for a shard keeps it until it leaves.
func (l *Log) Own(ctx context.Context, group, topic string, work func(context.Context, log.Shard) error) error {
	shards, seats, err := l.enrol(group, topic)
	if err != nil {
		return err
	}
	defer l.leave(group)
	var owners sync.WaitGroup
	for i, s := range shards {
		owners.Go(func() {
			select {
			case seats[i] <- struct{}{}:
				defer func() { <-seats[i] }()
			case <-ctx.Done():
				return
			}
			owner.Repeat(ctx, l.options.Logger.With("group", group, "shard", i), func() error {
				l.mu.Lock()
				o := &ownership{log: l, index: i, committed: progress{group, s, s.positions[group]}}
				l.mu.Unlock()
				ctx, cancel := context.WithCancel(ctx)
				defer cancel()
				defer o.end()
				return work(ctx, o)
			})
		})
	}
	owners.Wait()
	return nil
}

// enrol makes the topic keep its records for the group.
func (l *Log) enrol(group, topic string) (shards []*shard, seats []chan struct{}, err error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	first, err := l.find(topic, 0)
	if err != nil {
		return nil, nil, err
	}
	for _, s := range first.topic.shards {
		if s.seats[group] == nil {
			s.seats[group] = make(chan struct{}, 1)
		}
		if _, ok := s.positions[group]; !ok {
			s.positions[group] = log.Position{}
		}
		seats = append(seats, s.seats[group])
	}
	l.members[group]++
	return first.topic.shards, seats, nil
}

func (l *Log) leave(group string) {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.members[group]--
}

// Active implements log.Log.
func (l *Log) Active(_ context.Context, group string) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.members[group] > 0, nil
}

// ownership implements log.Shard.
type ownership struct {
	log       *Log
	index     int
	committed progress
	open      []staged
	failure   error
}

func (o *ownership) Index() int { return o.index }

func (o *ownership) Position() log.Position { return o.committed.Position }

func (o *ownership) Append(ctx context.Context, records ...log.Record) error {
	for i := 0; i < len(records) && o.failure == nil; i++ {
		var r staged
		if r, o.failure = o.log.stage(ctx, records[i], o.committed.shard); o.failure == nil {
			o.open = append(o.open, r)
		}
	}
	return o.failure
}

func (o *ownership) Commit(_ context.Context, position log.Position) error {
	if o.failure == nil {
		o.failure = position.Check()
	}
	if o.failure != nil {
		return o.failure
	}
	next := o.committed
	next.Position = position
	if o.failure = o.log.commit(o.open, &next); o.failure == nil {
		o.committed = next
	}
	discard(o.open)
	o.open = nil
	return o.failure
}

func (o *ownership) end() {
	discard(o.open)
	o.open, o.failure = nil, log.ErrFenced
}
