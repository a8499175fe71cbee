// Package logtest holds the conformance suite that every log passes, and helpers for tests that use a log.
package logtest

import (
	"context"
	"crypto/rand"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/log"
)

// Topic creates a topic under a name of its own.
func Topic(t testing.TB, l log.Log, spec log.Topic) string {
	t.Helper()
	spec.Name = "test." + rand.Text() + ".topic"
	spec.Shards = max(spec.Shards, 1)
	require.NoError(t, l.Ensure(t.Context(), spec))
	return spec.Name
}

// Records gives what a shard holds.
func Records(t testing.TB, l log.Log, topic string, shard int) []log.Record {
	t.Helper()
	var records []log.Record
	_, err := log.Scan(t.Context(), l, topic, shard, log.Oldest, func(r log.Record) error {
		records = append(records, r)
		return nil
	})
	require.NoError(t, err)
	return records
}

// Values gives the values that a shard holds.
func Values(t testing.TB, l log.Log, topic string, shard int) []string {
	t.Helper()
	var values []string
	for _, r := range Records(t, l, topic, shard) {
		values = append(values, string(r.Value))
	}
	return values
}

// Turn is one call of a member's work, which lasts until Fail or until the shard is taken away.
type Turn struct {
	log.Shard
	// Lost is closed when the work's context ends.
	Lost <-chan struct{}
	end  chan error
}

// Fail makes the work return.
func (t Turn) Fail(err error) { t.end <- err }

// Member lets a test drive the shards that a group gives to a log.
type Member struct {
	Turns <-chan Turn
	// Leave returns once the member has left. The end of the test calls it too.
	Leave func()
}

// Join starts a member.
func Join(t testing.TB, l log.Log, group, topic string) Member {
	ctx, cancel := context.WithCancel(context.Background())
	turns := make(chan Turn)
	left := make(chan error, 1)
	go func() {
		left <- l.Own(ctx, group, topic, func(ctx context.Context, s log.Shard) error {
			turn := Turn{Shard: s, Lost: ctx.Done(), end: make(chan error, 1)}
			select {
			case turns <- turn:
			case <-ctx.Done():
			}
			select {
			case err := <-turn.end:
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	}()
	leave := sync.OnceFunc(func() {
		cancel()
		require.NoError(t, <-left)
	})
	t.Cleanup(leave)
	return Member{Turns: turns, Leave: leave}
}

// Commit appends records and commits them with an offset.
func Commit(t testing.TB, s log.Shard, offset int64, records ...log.Record) {
	t.Helper()
	require.NoError(t, s.Append(t.Context(), records...))
	require.NoError(t, s.Commit(t.Context(), log.Position{Offset: offset}))
}

// Noise makes bytes that do not compress.
func Noise(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.Read(b) // it never fails
	return b
}
