package dedup

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hivetail/hivetail/pkg/fault"
)

// A marker reaches the shards at slightly different times. For so long, a question waits for them to
// agree on a partition's generation.
const (
	agreeWithin = 2 * time.Second
	agreePause  = 50 * time.Millisecond
)

// disagreement says that shards would answer for different generations of a partition.
type disagreement struct{ error }

func (e disagreement) Unwrap() error { return e.error }

// gather joins every shard's runs, or fails.
func (s *Service) gather(ctx context.Context, t *tallied, selection *Selection) (*source, error) {
	for deadline := time.Now().Add(agreeWithin); ; {
		joined, err := s.gatherOnce(ctx, t, selection)
		if !errors.As(err, new(disagreement)) || time.Now().After(deadline) {
			return joined, err
		}
		select {
		case <-time.After(agreePause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *Service) gatherOnce(ctx context.Context, t *tallied, selection *Selection) (*source, error) {
	sources, errs := make([]*source, len(s.shards)), make([]error, len(s.shards))
	var asking sync.WaitGroup
	for i, sh := range s.shards {
		asking.Go(func() { sources[i], errs[i] = s.ask(ctx, sh, t, selection) })
	}
	asking.Wait()
	joined := &source{close: func() {
		for _, from := range sources {
			if from != nil {
				from.close()
			}
		}
	}}
	err := cmp.Or(errs...)
	if err == nil {
		joined.Partitions, err = s.agree(sources, selection)
	}
	if err != nil {
		joined.close()
		return nil, err
	}
	for _, from := range sources {
		joined.runs = append(joined.runs, from.runs...)
	}
	return joined, nil
}

// ask reads a shard wherever it is current, and else from the log.
func (s *Service) ask(ctx context.Context, sh *shard, t *tallied, selection *Selection) (*source, error) {
	if o := &s.options; o.Peer != nil && !sh.working.Load() {
		if baseURL, ok := o.Peer(ctx, sh.index); ok {
			peer := Client{HTTP: o.Client, BaseURL: baseURL, Pipeline: o.Pipeline.Name}
			found, err := peer.shard(ctx, sh.index, o.Incarnation, t, *selection)
			if !fault.IsUnavailable(err) {
				return found, err
			}
		}
	}
	return sh.snapshot(ctx, t, selection)
}

// agree lists the partitions that have state, in order of name.
func (s *Service) agree(sources []*source, selection *Selection) ([]Covered, error) {
	byName, sealedOn := map[string]Covered{}, map[string]int{}
	var others, expired []string
	for _, from := range sources {
		others = append(others, from.Others...)
		for _, p := range from.Partitions {
			if seen, ok := byName[p.Name]; ok && (seen.Generation != p.Generation || seen.Expired != p.Expired) {
				return nil, disagreement{fault.Unavailablef("partition %q is being replaced, and some shards are behind: ask again, and see `hivetail status` if this lasts", p.Name)}
			}
			if p.Sealed {
				sealedOn[p.Name]++
			}
			byName[p.Name] = p
		}
	}
	var covered []Covered
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		p := byName[name]
		if p.Sealed = sealedOn[name] == len(sources); p.Expired {
			expired = append(expired, name)
		} else {
			covered = append(covered, p)
		}
	}
	pipeline := s.options.Pipeline.Name
	switch {
	case len(covered) > 0 || selection.all() && len(expired) == 0:
		return covered, nil
	case len(expired) > 0:
		return nil, notFound{fault.Usagef("pipeline %s has let the state of %s expire: ask the table itself, by its DDL file or its name", pipeline, cmp.Or(summarize(expired), "its table"))}
	default:
		return nil, notFound{fault.Usagef("pipeline %s has no partition %s; it has %s", pipeline, selection.spell(), summarize(others))}
	}
}
