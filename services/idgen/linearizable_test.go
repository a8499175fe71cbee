package idgen

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/sequence"
	"github.com/hivetail/hivetail/pkg/testenv"
)

// counterModel is a counter with no gaps. An input of 0 reads it, and any other takes that many IDs.
func counterModel() porcupine.Model {
	return porcupine.Model{
		Init: func() any { return uint64(1) },
		Step: func(next, count, got any) (bool, any) { return got == next, next.(uint64) + uint64(count.(int)) },
	}
}

// untilAnswered repeats a request through outages. Its idempotency key makes that one operation.
func untilAnswered(ctx context.Context, ids sequence.Named, request sequence.TakeRequest) (uint64, error) {
	for {
		var status sequence.Status
		var granted sequence.Range
		var err error
		if request.Count == 0 {
			status, err = ids.Status(ctx, "orders")
		} else {
			granted, err = ids.Take(ctx, "orders", request)
		}
		if !fault.IsUnavailable(err) {
			return max(status.Next, granted.First), err
		}
	}
}

func TestRequestsAreLinearizableThroughKills(t *testing.T) {
	t.Parallel()
	const clients, perRound = 5, 12 // a round's keys are well within those remembered
	nats := testenv.NATSCluster(t)
	var kills [2]func()
	for i := range kills {
		_, kills[i] = replica(t, nats.Addr(i))
	}
	var remotes []sequence.Remote
	for range clients {
		remotes = append(remotes, connect(t, nats.URL()).Remote())
	}
	for _, err := remotes[0].Start(t.Context(), "orders", sequence.StartRequest{Start: 1}); err != nil; {
		require.True(t, fault.IsUnavailable(err), err)
		_, err = remotes[0].Start(t.Context(), "orders", sequence.StartRequest{Start: 1})
	}

	var history []porcupine.Operation
	began := time.Now()
	for node := range 3 { // one of them leads the bucket
		done := make(chan porcupine.Operation, clients*perRound)
		round, ctx := errgroup.WithContext(t.Context())
		for client, remote := range remotes {
			round.Go(func() error {
				for i := range perRound {
					request := sequence.TakeRequest{Count: (client + i) % 4, Key: fmt.Sprint(node, client, i)}
					called := time.Since(began)
					got, err := untilAnswered(ctx, remote, request)
					if err != nil {
						return err
					}
					done <- porcupine.Operation{ClientId: client, Input: request.Count, Output: got, Call: int64(called), Return: int64(time.Since(began))}
				}
				return nil
			})
		}
		for range clients { // the requests are in full flow
			select {
			case operation := <-done:
				history = append(history, operation)
			case <-ctx.Done():
			}
		}
		kills[node%2]()
		nats.Kill(node)
		require.NoError(t, round.Wait())
		close(done)
		for operation := range done {
			history = append(history, operation)
		}
		require.NoError(t, nats.Restart(t.Context(), node))
		_, kills[node%2] = replica(t, nats.URL())
	}
	require.Len(t, history, 3*clients*perRound)
	require.True(t, porcupine.CheckOperations(counterModel(), history))

	history[0].Output = history[0].Output.(uint64) + 10_000
	require.False(t, porcupine.CheckOperations(counterModel(), history), "the check can fail")
}
