package idclient

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/sequence"
)

func started(t *testing.T) *sequence.Direct {
	direct := sequence.NewDirect(&sequence.Memory{})
	_, err := direct.Start(t.Context(), "orders", sequence.StartRequest{Start: 1})
	require.NoError(t, err)
	return direct
}

func TestIDsAreUniqueAndIncreaseForEachCaller(t *testing.T) {
	source := started(t)
	clients := []*Client{New(source, "orders", 7), New(source, "orders", 100)}
	got := make([][]uint64, 6)
	var callers errgroup.Group
	for caller := range got {
		callers.Go(func() error {
			for range 300 {
				id, err := clients[caller%2].Next(t.Context())
				if err != nil {
					return err
				}
				got[caller] = append(got[caller], id)
			}
			return nil
		})
	}
	require.NoError(t, callers.Wait())
	for _, ids := range got {
		require.IsIncreasing(t, ids)
	}
	all := slices.Concat(got...)
	slices.Sort(all)
	require.IsIncreasing(t, all)
}

// forgetful loses every other answer.
type forgetful struct {
	Source
	lose bool
}

func (f *forgetful) Take(ctx context.Context, name string, request sequence.TakeRequest) (sequence.Range, error) {
	granted, err := f.Source.Take(ctx, name, request)
	if f.lose = !f.lose; f.lose {
		return sequence.Range{}, fault.Unavailablef("lost")
	}
	return granted, err
}

func TestLostAnswerWastesNoRange(t *testing.T) {
	client := New(&forgetful{Source: started(t)}, "orders", 2)
	var got []uint64
	for range 6 {
		if id, err := client.Next(t.Context()); err == nil {
			got = append(got, id)
		}
	}
	require.Equal(t, []uint64{1, 2, 3, 4}, got)
}

func TestAnswerFromAnotherServerIsNoID(t *testing.T) {
	for body, status := range map[string]int{"{}": 200, "<html>": 200, "denied": 401, "down": 502} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) }))
		_, err := New(HTTP{URL: server.URL}, "orders", 1).Next(t.Context())
		server.Close()
		require.Error(t, err, body)
		require.Equal(t, status == 502, fault.IsUnavailable(err))
	}
}
