package sequence

import (
	"errors"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/log"
)

func isFenced(err error) bool { return errors.Is(err, ErrFenced) || errors.Is(err, log.ErrFenced) }

func joined(t *testing.T, w *world, shard int) *owner {
	t.Helper()
	o := w.take(shard)
	require.NoError(t, o.join())
	return o
}

// lease takes IDs for the next ten offsets.
func lease(t *testing.T, o *owner, n int) Range {
	t.Helper()
	span := Span{o.position.Offset, o.position.Offset + 10}
	granted, err := o.holder.Lease(t.Context(), span, n)
	require.NoError(t, err)
	o.grant = &Grant{span, granted}
	return granted
}

func number(t *testing.T, o *owner, n int) Range {
	t.Helper()
	granted := lease(t, o, n)
	require.NoError(t, o.commit())
	return granted
}

func TestNewOwnerRedoesTheOpenGrant(t *testing.T) {
	w := newWorld(1)
	former := joined(t, w, 0)
	require.Equal(t, Range{1, 5}, number(t, former, 5))
	require.Equal(t, Range{6, 7}, lease(t, former, 7))

	next := joined(t, w, 0)
	open, ok := next.holder.Open()
	require.True(t, ok)
	require.Equal(t, Grant{Span{10, 20}, Range{6, 7}}, open)
	for span, n := range map[Span]int{{10, 20}: 8, {10, 21}: 7, {10, 15}: 0, {20, 30}: 1} {
		_, err := next.holder.Lease(t.Context(), span, n)
		require.ErrorIs(t, err, ErrMismatch)
	}
	require.Equal(t, Range{6, 7}, number(t, next, 7))
	_, ok = joined(t, w, 0).holder.Open()
	require.False(t, ok)
}

func TestSecondLeaseNeedsACommitWithTheNote(t *testing.T) {
	o := joined(t, newWorld(1), 0)
	lease(t, o, 1)
	_, err := o.holder.Lease(t.Context(), Span{10, 20}, 1)
	require.ErrorContains(t, err, "committed")
	require.NoError(t, o.Commit(t.Context(), log.Position{Offset: 10, Note: o.position.Note}))
	_, err = o.holder.Lease(t.Context(), Span{10, 20}, 1)
	require.ErrorContains(t, err, "committed")
}

func TestLostCounterIsSeededAboveGrantsInFlight(t *testing.T) {
	w := newWorld(2)
	paused := joined(t, w, 0)
	inFlight := lease(t, paused, MaxLease)
	w.wipe()
	other := joined(t, w, 1)
	second := lease(t, other, MaxLease)
	require.Greater(t, second.First, inFlight.Last())
	require.NoError(t, paused.commit())
	_, err := paused.holder.Lease(t.Context(), Span{10, 20}, 1)
	require.ErrorIs(t, err, ErrFenced)

	w.wipe()
	require.Greater(t, lease(t, joined(t, w, 0), 1).First, second.Last(), "a second loss, with the other grant still in flight")
}

func TestCounterFromABackupStopsEveryHolder(t *testing.T) {
	w := newWorld(2)
	a, b := joined(t, w, 0), joined(t, w, 1)
	backup := maps.Clone(w.store.values)
	used := number(t, a, 100)
	w.store.values = backup
	for _, o := range []*owner{a, b} {
		_, err := o.holder.Lease(t.Context(), Span{10, 20}, 1)
		require.ErrorIs(t, err, ErrFenced)
	}
	require.Greater(t, number(t, joined(t, w, 1), 1).First, used.Last())
}

func TestFiguresFromBeforeALossSeedNothing(t *testing.T) {
	w := newWorld(1)
	request := JoinRequest{Holder: "paused", Lineage: "l", Holders: 1}
	reply, err := w.leaser.Join(t.Context(), "库.表", request)
	require.NoError(t, err)
	number(t, joined(t, w, 0), 100)
	w.wipe()
	request.Fence = reply.Fence
	reply, err = w.leaser.Join(t.Context(), "库.表", request)
	require.NoError(t, err)
	require.NotEmpty(t, reply.Fence)
}

func TestCounterIsRaisedToTheTable(t *testing.T) {
	w := newWorld(1)
	lease(t, joined(t, w, 0), 5)
	w.loaded = 40
	require.Equal(t, Range{41, 5}, number(t, joined(t, w, 0), 5))
}

func TestGrantFromADeletedLogIsNotRedone(t *testing.T) {
	w := newWorld(1)
	number(t, joined(t, w, 0), 5)
	w.positions[0] = log.Position{}
	require.Equal(t, Range{6, 5}, number(t, joined(t, w, 0), 5))
}

func TestLimitsAreRefused(t *testing.T) {
	w := newWorld(1)
	w.loaded = MaxID - 1
	o := joined(t, w, 0)
	for n, want := range map[int]error{-1: ErrInvalid, MaxLease + 1: ErrInvalid, 2: ErrExhausted} {
		_, err := o.holder.Lease(t.Context(), Span{0, 1}, n)
		require.ErrorIs(t, err, want)
	}
	require.Equal(t, Range{MaxID, 1}, number(t, o, 1))
}
