package sink

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/ledger"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/topics"
)

// ReplayRequest chooses records of the rows topic. The zero value chooses all.
type ReplayRequest struct {
	Partitions  func(name string) bool
	Shard       *int
	First, Last *int64 // offsets in Shard, both included
	// Into is another table, prepared for the same source.
	Into   *target.Target
	DryRun bool
}

// Replayed counts rows.
type Replayed struct {
	Present int64 // that the table had
	Sent    int64 // that it lacked; a dry run sends none
	// Skipped belong to generations that have been replaced, or are part of a replacement that is
	// under way. They are counted only if they lie among the offsets read.
	Skipped int64
}

// Replay sends again what the table lacks, up to the sink's committed offset. It is safe beside a
// running sink. If missing rows are outside retention, it sends the others and returns their
// counts with a *log.OutOfRangeError.
func (s *Service) Replay(ctx context.Context, request ReplayRequest) (Replayed, error) {
	if err := request.check(s.shards()); err != nil {
		return Replayed{}, err
	}
	r := &replay{Service: s, ReplayRequest: request}
	if r.Into == nil {
		r.Into = s.Target
	}
	if request.DryRun {
		onlooker, err := r.Into.Onlooker(ctx, s.Incarnation)
		if err == nil {
			err = r.allShards(ctx, onlooker)
		}
		return r.counts, err
	}
	err := r.Into.ClaimReplay(ctx, s.Incarnation, func(ctx context.Context, fence func() (*target.Writer, error)) error {
		for {
			writer, err := fence()
			if err == nil {
				err = r.allShards(ctx, writer)
			}
			if !errors.Is(err, target.ErrFenced) {
				return err
			}
		}
	})
	return r.counts, err
}

func (r *ReplayRequest) check(shards int) error {
	switch {
	case r.Shard != nil && (*r.Shard < 0 || *r.Shard >= shards):
		return fault.Usagef("the pipeline has no shard %d: choose one from 0 to %d", *r.Shard, shards-1)
	case r.Shard == nil && shards > 1 && (r.First != nil || r.Last != nil):
		return fault.Usagef("each of the pipeline's %d shards has offsets of its own: name one with --shard", shards)
	case r.First != nil && *r.First < 0, r.Last != nil && *r.Last < 0, r.First != nil && r.Last != nil && *r.First > *r.Last:
		return fault.Usagef("the offsets are no range: give a first one of at least 0, and a last one that is no lower")
	}
	return nil
}

type replay struct {
	*Service
	ReplayRequest
	counts Replayed
}

// allShards looks at what is live only now that the writer has its epoch. So a replacement has
// either been committed to the ledger already, or will fence the writer.
func (r *replay) allShards(ctx context.Context, writer *target.Writer) error {
	home, err := r.Target.Onlooker(ctx, r.Incarnation)
	if err != nil {
		return err
	}
	retired, err := home.Retired(ctx)
	if err != nil {
		return err
	}
	// After a fence, what was sent before it is found present.
	r.counts = Replayed{Sent: r.counts.Sent, Present: -r.counts.Sent}
	defer func() { r.counts.Present = max(r.counts.Present, 0) }()
	var lost error
	for shard := range r.shards() {
		if r.Shard != nil && *r.Shard != shard {
			continue
		}
		err := r.oneShard(ctx, writer, shard, retired)
		if errors.As(err, new(*log.OutOfRangeError)) {
			lost = err
		} else if err != nil {
			return err
		}
	}
	return lost
}

func (r *replay) chooses(partition string) bool {
	return r.Partitions == nil || r.Partitions(partition)
}

func (r *replay) oneShard(ctx context.Context, writer *target.Writer, shard int, retired map[target.Generation]bool) error {
	position, err := r.Log.Position(ctx, r.Topics.Group(topics.Sink), r.Topics.Rows, shard)
	if err != nil {
		return err
	}
	known, err := loadState(ctx, r.Log, r.Topics.Ledger, shard)
	if err != nil {
		return err
	}
	kept, err := r.Log.Bounds(ctx, r.Topics.Rows, shard)
	if err != nil {
		return err
	}
	outside := func(offset int64) error {
		return &log.OutOfRangeError{Topic: r.Topics.Rows, Shard: shard, Offset: offset, Kept: kept}
	}
	live := ledger.Book{}
	var expired []target.Generation
	first, last := int64(math.MaxInt64), int64(-1)
	for token, e := range known.book {
		if g := generationOf(e); r.chooses(e.Partition) && !retired[g] && known.settled(g) {
			live[token], first, last = e, min(first, max(e.FirstOffset, kept.First)), max(last, e.LastOffset)
			if e.FirstOffset < kept.First && r.First == nil && r.Last == nil {
				expired = append(expired, g)
			}
		}
	}
	if r.Last != nil {
		if last = *r.Last; last < kept.First {
			return outside(last)
		}
	}
	if r.First != nil {
		if first = *r.First; first >= kept.End {
			return fault.Usagef("offset %d is past the end of topic %s shard %d, whose next record will have offset %d: give a lower --first-offset", first, r.Topics.Rows, shard, kept.End)
		} else if first < kept.First {
			return outside(first)
		}
	}
	before := r.counts.Sent
	if last = min(last, nextOffset(position)-1); first <= last {
		pass := &replayPass{replay: r, writer: writer, live: live, checked: map[string]bool{}}
		if err := pass.run(ctx, shard, first, last); err != nil {
			return err
		}
	}
	if len(expired) == 0 {
		return nil
	}
	counts, err := writer.Count(ctx, shard, expired)
	if err != nil {
		return err
	}
	unsent := int64(0)
	if r.DryRun {
		unsent = r.counts.Sent - before
	}
	for _, g := range expired {
		if unsent -= max(live[g.Token].Rows-counts[g], 0); unsent < 0 {
			return fmt.Errorf("%s lacks rows of partition %q that only a reload can bring back: %w", r.Into.Name(), g.Partition, outside(live[g.Token].FirstOffset))
		}
	}
	return nil
}

// settled reports whether a generation's rows belong in the target as things stand.
func (s *state) settled(g target.Generation) bool {
	for _, j := range s.jobs[g.Partition] {
		if j.Token == g.Token || j.Phase == replacing {
			return false
		}
	}
	return true
}
