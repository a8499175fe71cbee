// Package idclient hands out the IDs of a named sequence one at a time, from ranges that it takes
// from idgen. They are unique, and increase within one Client. What a Client has not handed out
// when its process ends is never used, so there are gaps.
package idclient

import (
	"context"
	"crypto/rand"

	"github.com/hivetail/hivetail/pkg/sequence"
)

// Source grants ranges. HTTP is one, and sequence.Remote is the one over NATS.
type Source interface {
	Take(ctx context.Context, name string, request sequence.TakeRequest) (sequence.Range, error)
}

// Client is safe for concurrent use.
type Client struct {
	source Source
	name   string
	batch  int

	// turn guards the rest. It is a channel so that a caller's context can end its wait.
	turn chan struct{}
	last uint64 // the last ID handed out
	left int
	key  string // of the next range; it is kept through failures, so that trying again wastes none
}

// New takes batch IDs at a time, at most sequence.MaxLease, from a sequence that has been started.
// It never starts one: after a loss of NATS's data that would hand out old IDs again.
func New(source Source, name string, batch int) *Client {
	return &Client{source: source, name: name, batch: batch, turn: make(chan struct{}, 1), key: rand.Text()}
}

// Next gives an ID. After an error it may be called again.
func (c *Client) Next(ctx context.Context) (uint64, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	if c.left == 0 {
		granted, err := c.source.Take(ctx, c.name, sequence.TakeRequest{Count: c.batch, Key: c.key, Seen: c.last})
		if err != nil {
			return 0, err
		}
		c.last, c.left, c.key = granted.First-1, granted.Count, rand.Text()
	}
	c.last++
	c.left--
	return c.last, nil
}
