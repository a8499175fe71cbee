// Package ordered runs the middle step of a pipeline on every core and keeps the order.
package ordered

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
)

type job[In, Out any] struct {
	in   In
	done chan Out
}

// Map passes each value that produce emits through work, on one of workers goroutines, and then to
// consume, in the order emitted. At most 2*workers+2 values are under way. The first error stops
// all three steps, and Map returns it once they have ended.
func Map[In, Out any](
	ctx context.Context, workers int,
	produce func(ctx context.Context, emit func(In) error) error,
	work func(worker int, in In) (Out, error),
	consume func(Out) error,
) error {
	group, ctx := errgroup.WithContext(ctx)
	jobs := make(chan job[In, Out], 2*workers)
	results := make(chan chan Out, 2*workers)

	group.Go(func() error {
		defer close(jobs)
		defer close(results)
		return produce(ctx, func(in In) error {
			j := job[In, Out]{in, make(chan Out, 1)}
			if err := Send(ctx, results, j.done); err != nil {
				return err
			}
			return Send(ctx, jobs, j)
		})
	})
	for worker := range workers {
		group.Go(func() error {
			for j := range jobs {
				if err := ctx.Err(); err != nil {
					return err
				}
				out, err := work(worker, j.in)
				if err != nil {
					return err
				}
				j.done <- out
			}
			return nil
		})
	}
	group.Go(func() error {
		for done := range results {
			select {
			case out := <-done:
				if err := consume(out); err != nil {
					return err
				}
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	return group.Wait()
}

// Unordered is Map for a consume that takes values in any order, one at a time. A slow value then
// holds up only its own worker.
func Unordered[In, Out any](
	ctx context.Context, workers int,
	produce func(ctx context.Context, emit func(In) error) error,
	work func(worker int, in In) (Out, error),
	consume func(Out) error,
) error {
	group, ctx := errgroup.WithContext(ctx)
	jobs := make(chan In, workers)
	group.Go(func() error {
		defer close(jobs)
		return produce(ctx, func(in In) error { return Send(ctx, jobs, in) })
	})
	var consuming sync.Mutex
	var failure error // of consume
	for worker := range workers {
		group.Go(func() error {
			return Drain(ctx, jobs, func(in In) error {
				out, err := work(worker, in)
				if err != nil {
					return err
				}
				consuming.Lock()
				defer consuming.Unlock()
				if failure == nil {
					failure = consume(out)
				}
				return failure
			})
		})
	}
	return group.Wait()
}

// Each produces the values of a slice.
func Each[In any](values []In) func(context.Context, func(In) error) error {
	return func(_ context.Context, emit func(In) error) error {
		for _, value := range values {
			if err := emit(value); err != nil {
				return err
			}
		}
		return nil
	}
}

// Send sends a value, unless ctx ends first.
func Send[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Drain passes on what a channel gives until it is closed, consume fails, or ctx ends.
func Drain[T any](ctx context.Context, from <-chan T, consume func(T) error) error {
	for {
		select {
		case value, ok := <-from:
			if !ok {
				return nil
			}
			if err := consume(value); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
