package ordered_test

import (
	"context"
	"errors"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/ordered"
)

func TestMapKeepsOrderUpToTheFirstError(t *testing.T) {
	enough := errors.New("enough")
	var got, want []int
	for i := range 500 {
		want = append(want, 2*i)
	}
	err := ordered.Map(t.Context(), 4,
		func(_ context.Context, emit func(int) error) error {
			for i := 0; ; i++ {
				if err := emit(i); err != nil {
					return err
				}
			}
		},
		func(_, in int) (int, error) {
			for range in % 7 {
				runtime.Gosched()
			}
			return 2 * in, nil
		},
		func(out int) error {
			if got = append(got, out); len(got) == len(want) {
				return enough
			}
			return nil
		})
	require.ErrorIs(t, err, enough)
	require.Equal(t, want, got)
}

func TestUnorderedPassesASlowValueAndStopsAtTheFirstError(t *testing.T) {
	enough := errors.New("enough")
	passed := make(chan struct{})
	var got, want []int
	for i := range 500 {
		want = append(want, 1+i)
	}
	err := ordered.Unordered(t.Context(), 2,
		func(_ context.Context, emit func(int) error) error {
			for i := 0; ; i++ {
				if err := emit(i); err != nil {
					return err
				}
			}
		},
		func(_, in int) (int, error) {
			if in == 0 {
				<-passed
			}
			return in, nil
		},
		func(out int) error {
			if got = append(got, out); len(got) == len(want) {
				close(passed)
				return enough
			}
			return nil
		})
	require.ErrorIs(t, err, enough)
	require.Equal(t, want, got)
}
