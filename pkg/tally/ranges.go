package tally

import (
	"bytes"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/ordered"
	"github.com/hivetail/hivetail/pkg/spill"
)

// ranges cuts the keys into parts of about equal size.
func (s *Scratch) ranges() []Filter {
	slices.SortFunc(s.samples, bytes.Compare)
	ranges := []Filter{{}}
	for i := rangeSamples; i < len(s.samples); i += rangeSamples {
		if last := &ranges[len(ranges)-1]; !bytes.Equal(last.From, s.samples[i]) {
			last.To = s.samples[i]
			ranges = append(ranges, Filter{From: s.samples[i]})
		}
	}
	return ranges
}

// inRanges has work read several ranges at once, and passes what it emits to consume in the order of
// the keys. Unlike ordered.Map it streams, since one range's output can be of any size.
func inRanges[T any](ctx context.Context, s *Scratch, q Question, consume func(T) error, work func(*Stream, func(T) error) error) error {
	group, ctx := errgroup.WithContext(ctx)
	outputs := make(chan chan T, len(s.counters)-1)
	group.Go(func() error {
		defer close(outputs)
		for _, filter := range s.ranges() {
			output := make(chan T, rangeBatches)
			if err := ordered.Send(ctx, outputs, output); err != nil {
				return err
			}
			filter.MinCount = q.MinCount
			group.Go(func() error {
				err := s.read(ctx, filter, func(stream *Stream) error {
					return work(stream, func(value T) error { return ordered.Send(ctx, output, value) })
				})
				if err == nil {
					close(output) // after an error nothing later may be consumed
				}
				return err
			})
		}
		return nil
	})
	group.Go(func() error {
		for output := range outputs {
			if err := ordered.Drain(ctx, output, consume); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

func (s *Scratch) read(ctx context.Context, filter Filter, use func(*Stream) error) error {
	snapshot := s.tally.Snapshot()
	var view *spill.View
	if snapshot.OnDisk() {
		var err error
		if view, err = s.tally.space.View(); err != nil {
			return err
		}
		defer view.Close()
	}
	return use(Merge(ctx, snapshot.Pages(view, filter.From), filter))
}
