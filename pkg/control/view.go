package control

import (
	"context"
	"sync"

	"github.com/hivetail/hivetail/pkg/log"
)

// View follows a control topic. It is safe for concurrent use.
type View struct {
	log   log.Log
	topic string

	mu      sync.Mutex
	state   State
	offset  int64
	changed chan struct{} // closed and replaced at each change
}

// Open reads a control topic to its end.
func Open(ctx context.Context, l log.Log, topic string) (*View, error) {
	v := &View{log: l, topic: topic, offset: log.Oldest, changed: make(chan struct{})}
	return v, v.Refresh(ctx)
}

// Refresh reads up to the topic's present end.
func (v *View) Refresh(ctx context.Context) error {
	var records []log.Record
	end, err := log.Scan(ctx, v.log, v.topic, 0, v.position(), func(r log.Record) error {
		records = append(records, r)
		return nil
	})
	if err != nil {
		return err
	}
	return v.apply(records, end)
}

// Follow keeps the view current until ctx ends or the topic cannot be read.
func (v *View) Follow(ctx context.Context) error {
	reader, err := v.log.Read(ctx, v.topic, 0, v.position())
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		records, err := reader.Next(ctx)
		if err == nil {
			err = v.apply(records, reader.Offset())
		}
		if err != nil {
			return err
		}
	}
}

func (v *View) position() int64 {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.offset
}

func (v *View) apply(records []log.Record, end int64) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	for len(records) > 0 && records[0].Offset < v.offset {
		records = records[1:] // Refresh and Follow overtake each other
	}
	if len(records) > 0 {
		state, err := v.state.with(records)
		if err != nil {
			return err
		}
		close(v.changed)
		v.state, v.changed = state, make(chan struct{})
	}
	v.offset = max(v.offset, end)
	return nil
}

// State is the topic's content as last read.
func (v *View) State() State {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.state
}

// Wait returns the first state, from the present one on, that is wanted. Someone must Follow.
func (v *View) Wait(ctx context.Context, wanted func(State) bool) (State, error) {
	for {
		v.mu.Lock()
		state, changed := v.state, v.changed
		v.mu.Unlock()
		if wanted(state) {
			return state, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return state, ctx.Err()
		}
	}
}
