package logtest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
)

// Run checks a log against the contract. l and peer share their topics, as two processes would;
// they may be the same.
func Run(t *testing.T, l, peer log.Log) {
	for name, check := range map[string]func(*testing.T, suite){
		"existing topics are checked":           existingTopicsAreChecked,
		"a missing topic is an error":           missingTopic,
		"records come back as they went":        recordsComeBack,
		"unfit records and notes are refused":   unfitIsRefused,
		"a commit is atomic":                    commitIsAtomic,
		"failed work leaves nothing":            failedWorkLeavesNothing,
		"a position needs no records":           positionAlone,
		"shards pass to the next member":        shardsPassOn,
		"a reader outlives a context":           readerOutlivesContext,
		"an offset past the end is an error":    offsetPastEnd,
		"a compacted topic gives the last word": compactedGivesLastWord,
		"deleted topics start afresh":           deletedStartAfresh,
		"a copy through restarts is exact":      copyIsExact,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := Topic(t, l, log.Topic{})
			check(t, suite{Log: l, peer: peer, in: in, group: in + ".group"})
		})
	}
}

type suite struct {
	log.Log
	peer      log.Log
	in, group string // a topic of one shard, and a group for it
}

func text(topic, value string) log.Record { return log.Record{Topic: topic, Value: []byte(value)} }

func existingTopicsAreChecked(t *testing.T, s suite) {
	require.NoError(t, s.peer.Ensure(t.Context(), log.Topic{Name: s.in, Shards: 1}))
	for _, other := range []log.Topic{
		{Name: s.in, Shards: 2}, {Name: s.in, Shards: 1, Compacted: true}, {Name: "no spaces", Shards: 1}, {Name: s.in + ".none"},
	} {
		err := s.peer.Ensure(t.Context(), other)
		require.True(t, fault.IsUsage(err), "%v: %v", other, err)
		require.ErrorContains(t, err, other.Name)
	}
}

func missingTopic(t *testing.T, s suite) {
	missing := s.in + "-missing"
	require.ErrorIs(t, s.Put(t.Context(), text(missing, "x")), log.ErrNoTopic)
	_, err := s.Bounds(t.Context(), missing, 0)
	require.ErrorIs(t, err, log.ErrNoTopic)
	_, err = s.Read(t.Context(), missing, 0, 0)
	require.ErrorIs(t, err, log.ErrNoTopic)
	_, err = s.Position(t.Context(), s.group, missing, 0)
	require.ErrorIs(t, err, log.ErrNoTopic)
	_, err = s.Limits(t.Context(), missing)
	require.ErrorIs(t, err, log.ErrNoTopic)
	require.ErrorIs(t, s.Own(t.Context(), s.group, missing, nil), log.ErrNoTopic)
	_, err = s.Bounds(t.Context(), s.in, 1)
	require.ErrorContains(t, err, "no shard 1")
}

func recordsComeBack(t *testing.T, s suite) {
	topic := Topic(t, s, log.Topic{Shards: 3})
	headers := []log.Header{{Key: "b", Value: []byte("分区")}, {Key: "a", Value: []byte{0, 255}}}
	sent := []log.Record{
		{Key: []byte("k"), Value: []byte("v"), Headers: headers},
		{Value: []byte{}},
		{Key: []byte("no value")},
		{Key: []byte("k"), Value: Noise(log.MaxRecordBytes - 11), Headers: headers},
	}
	for i := range sent {
		sent[i].Topic, sent[i].Shard = topic, 2
		require.NoError(t, s.Put(t.Context(), sent[i]))
	}
	got := Records(t, s.peer, topic, 2)
	require.Len(t, got, len(sent))
	last := int64(-1)
	for i, r := range got {
		require.Greater(t, r.Offset, last)
		require.WithinDuration(t, time.Now(), r.Time, time.Hour)
		last, r.Offset, r.Time = r.Offset, 0, time.Time{}
		require.Equal(t, sent[i], r)
	}
	require.Empty(t, Records(t, s, topic, 0))
	bounds, err := s.peer.Bounds(t.Context(), topic, 2)
	require.NoError(t, err)
	require.Equal(t, log.Bounds{First: 0, End: last + 1}, bounds)
}

func unfitIsRefused(t *testing.T, s suite) {
	compacted := Topic(t, s, log.Topic{Compacted: true})
	require.ErrorContains(t, s.Put(t.Context(), text(compacted, "x")), "no key")
	require.ErrorContains(t, s.Put(t.Context(), log.Record{Topic: s.in, Shard: 1}), "no shard 1")
	member := Join(t, s, s.group, s.in)
	turn := <-member.Turns
	err := turn.Append(t.Context(), log.Record{Topic: s.in, Value: make([]byte, log.MaxRecordBytes+1)})
	require.ErrorContains(t, err, "over the limit")
	require.Error(t, turn.Commit(t.Context(), log.Position{}), "a commit after a failed append would lose a record")
	for _, note := range []string{"\xff", strings.Repeat("n", log.MaxNoteBytes+1)} {
		turn.Fail(err)
		turn = <-member.Turns
		require.ErrorContains(t, turn.Commit(t.Context(), log.Position{Note: note}), "ASCII")
	}
}

func commitIsAtomic(t *testing.T, s suite) {
	a, b := Topic(t, s, log.Topic{}), Topic(t, s, log.Topic{})
	require.NoError(t, s.Put(t.Context(), text(s.in, "input")))
	reader, err := s.peer.Read(t.Context(), a, 0, log.Oldest)
	require.NoError(t, err)
	defer reader.Close()

	turn := <-Join(t, s, s.group, s.in).Turns
	require.Zero(t, turn.Position())
	require.NoError(t, turn.Append(t.Context(), text(a, "1"), text(b, "2"), text(a, "3")))
	brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err = reader.Next(brief)
	require.ErrorIs(t, err, context.DeadlineExceeded)

	want := log.Position{Offset: 1, Note: strings.Repeat("\"\x00 ~", log.MaxNoteBytes/4)}
	require.NoError(t, turn.Commit(t.Context(), want))
	require.Equal(t, want, turn.Position())
	require.Equal(t, []string{"1", "3"}, Values(t, s.peer, a, 0))
	require.Equal(t, []string{"2"}, Values(t, s.peer, b, 0))
	got, err := s.peer.Position(t.Context(), s.group, s.in, 0)
	require.NoError(t, err)
	require.Equal(t, want, got)
	other, err := s.Position(t.Context(), s.group+".other", s.in, 0)
	require.NoError(t, err)
	require.Zero(t, other)
}

func failedWorkLeavesNothing(t *testing.T, s suite) {
	out := Topic(t, s, log.Topic{})
	require.NoError(t, s.Put(t.Context(), text(s.in, "input")))
	member := Join(t, s, s.group, s.in)
	first := <-member.Turns
	Commit(t, first, 1, text(out, "kept"))
	require.NoError(t, first.Append(t.Context(), text(out, "lost"), log.Record{Topic: out, Value: Noise(500_000)}))
	first.Fail(errors.New("failed"))

	second := <-member.Turns
	require.Equal(t, log.Position{Offset: 1}, second.Position())
	require.ErrorIs(t, first.Commit(t.Context(), log.Position{Note: "stale"}), log.ErrFenced)
	require.Equal(t, []string{"kept"}, Values(t, s, out, 0))
	Commit(t, second, 1, text(out, "next"))
	require.Equal(t, []string{"kept", "next"}, Values(t, s, out, 0))
}

func positionAlone(t *testing.T, s suite) {
	member := Join(t, s, s.group, s.in)
	turn := <-member.Turns
	for _, note := range []string{"one", "", "three"} {
		require.NoError(t, turn.Commit(t.Context(), log.Position{Note: note}))
	}
	turn.Fail(nil)
	require.Equal(t, log.Position{Note: "three"}, (<-member.Turns).Position())
}

func shardsPassOn(t *testing.T, s suite) {
	const shards = 3
	in, out := Topic(t, s, log.Topic{Shards: shards}), Topic(t, s, log.Topic{})
	first := Join(t, s, s.group, in)
	var turns []Turn
	for range shards {
		turn := <-first.Turns
		require.NoError(t, turn.Commit(t.Context(), log.Position{Note: fmt.Sprint("shard ", turn.Index())}))
		require.NoError(t, turn.Append(t.Context(), text(out, "never committed")))
		turns = append(turns, turn)
	}
	first.Leave()
	require.Empty(t, Values(t, s.peer, out, 0), "a member that leaves must not keep readers waiting")

	second := Join(t, s.peer, s.group, in)
	seen := map[int]bool{}
	for _, old := range turns {
		<-old.Lost
		turn := <-second.Turns
		require.Equal(t, fmt.Sprint("shard ", turn.Index()), turn.Position().Note)
		seen[turn.Index()] = true
	}
	require.Len(t, seen, shards)
}

func readerOutlivesContext(t *testing.T, s suite) {
	reader, err := s.Read(t.Context(), s.in, 0, 0)
	require.NoError(t, err)
	defer reader.Close()
	const count = 20
	go func() {
		for i := 0; i < count && s.peer.Put(t.Context(), text(s.in, fmt.Sprint(i))) == nil; {
			i++
		}
	}()
	for next := 0; next < count; {
		brief, cancel := context.WithTimeout(t.Context(), 200*time.Microsecond)
		records, err := reader.Next(brief)
		cancel()
		if err != nil {
			require.ErrorIs(t, err, context.DeadlineExceeded)
		}
		for _, r := range records {
			require.Equal(t, fmt.Sprint(next), string(r.Value))
			require.Greater(t, reader.Offset(), r.Offset)
			next++
		}
	}
}

func offsetPastEnd(t *testing.T, s suite) {
	require.NoError(t, s.Put(t.Context(), text(s.in, "only")))
	reader, err := s.Read(t.Context(), s.in, 0, 5)
	require.NoError(t, err)
	defer reader.Close()
	_, err = reader.Next(t.Context())
	var outside *log.OutOfRangeError
	require.ErrorAs(t, err, &outside)
	require.Equal(t, log.OutOfRangeError{Topic: s.in, Offset: 5, Kept: log.Bounds{End: 1}}, *outside)
}

func compactedGivesLastWord(t *testing.T, s suite) {
	topic := Topic(t, s, log.Topic{Compacted: true})
	turn := <-Join(t, s, s.group, topic).Turns
	want := map[string][]byte{}
	for i := range 30 {
		r := log.Record{Topic: topic, Key: fmt.Append(nil, i%7), Value: [][]byte{Noise(10), Noise(100_000), nil, {}}[i%4]}
		Commit(t, turn, 0, r)
		if want[string(r.Key)] = r.Value; r.Value == nil {
			delete(want, string(r.Key))
		}
	}
	got := map[string][]byte{}
	for _, r := range Records(t, s.peer, topic, 0) {
		if got[string(r.Key)] = r.Value; r.Value == nil {
			delete(got, string(r.Key))
		}
	}
	require.Equal(t, want, got)
}

func deletedStartAfresh(t *testing.T, s suite) {
	kept := Topic(t, s, log.Topic{})
	require.NoError(t, s.Put(t.Context(), text(kept, "kept")))
	require.NoError(t, s.Put(t.Context(), log.Record{Topic: s.in, Value: Noise(100_000)}))
	member := Join(t, s, s.group, s.in)
	Commit(t, <-member.Turns, 1)
	topics, groups := []string{s.in, s.in + "-missing"}, []string{s.group, s.group + "-missing"}
	require.ErrorContains(t, s.Delete(t.Context(), topics, groups), "still running")
	active, err := s.Active(t.Context(), s.group)
	require.NoError(t, err)
	require.True(t, active)
	member.Leave()
	active, err = s.Active(t.Context(), s.group)
	require.NoError(t, err)
	require.False(t, active)

	for range 2 {
		require.NoError(t, s.Delete(t.Context(), topics, groups))
	}
	_, err = s.Bounds(t.Context(), s.in, 0)
	require.ErrorIs(t, err, log.ErrNoTopic)
	require.NoError(t, s.Ensure(t.Context(), log.Topic{Name: s.in, Shards: 2}))
	position, err := s.Position(t.Context(), s.group, s.in, 0)
	require.NoError(t, err)
	require.Zero(t, position)
	require.NoError(t, s.Put(t.Context(), text(s.in, "new")))
	require.Equal(t, []string{"new"}, Values(t, s, s.in, 0))
	require.Equal(t, []string{"kept"}, Values(t, s, kept, 0))
}

// copyIsExact runs a stage that fails now and then with a record appended.
func copyIsExact(t *testing.T, s suite) {
	out := Topic(t, s, log.Topic{})
	var want []string
	for i := range 12 {
		want = append(want, string(Noise(1+i*20_000)))
		require.NoError(t, s.Put(t.Context(), text(s.in, want[i])))
	}
	ctx, done := context.WithCancel(t.Context())
	defer done()
	steps := 0
	require.NoError(t, s.Own(ctx, s.group, s.in, func(ctx context.Context, shard log.Shard) error {
		_, err := log.Scan(ctx, s, s.in, 0, shard.Position().Offset, func(r log.Record) error {
			if err := shard.Append(ctx, log.Record{Topic: out, Value: r.Value}); err != nil {
				return err
			}
			if steps++; steps%4 == 0 {
				return errors.New("failed")
			}
			return shard.Commit(ctx, log.Position{Offset: r.Offset + 1})
		})
		if err == nil {
			done()
		}
		return err
	}))
	require.Equal(t, want, Values(t, s.peer, out, 0))
}
