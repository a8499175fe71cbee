package sequence

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/stored"
)

// version is that of the stored values and of a holder's note.
const version = 1

// The two kinds of sequence have keys of their own.
const (
	pipelineKeys = "pipeline."
	namedKeys    = "named."
)

// patience is how long one request waits for the store or for an idgen.
const patience = 8 * time.Second

// Direct is the Leaser and Named that works on a store itself. Any number may share a store.
type Direct struct {
	store Store
	// Requests for one sequence queue here, so that they do not spoil each other's swaps.
	turns [64]chan struct{}
}

var (
	_ Leaser = (*Direct)(nil)
	_ Named  = (*Direct)(nil)
)

// NewDirect keeps counters in a store.
func NewDirect(store Store) *Direct {
	d := &Direct{store: store}
	for i := range d.turns {
		d.turns[i] = make(chan struct{}, 1)
	}
	return d
}

// Join implements Leaser.
func (d *Direct) Join(ctx context.Context, sequence string, r JoinRequest) (JoinReply, error) {
	if err := checkName("holder", r.Holder); err != nil {
		return JoinReply{}, err
	}
	if r.Lineage == "" || r.Holders < 1 || r.Holders > 1<<20 {
		return JoinReply{}, fmt.Errorf("%w: a join needs a lineage and the number of holders", ErrInvalid)
	}
	if r.Loaded > MaxID || r.Noted != nil && *r.Noted > MaxID {
		return JoinReply{}, fmt.Errorf("%w: there is an ID above %d already", ErrExhausted, uint64(MaxID))
	}
	return update(ctx, d, pipelineKeys, sequence, func(c *counter) (JoinReply, error) { return c.join(r), nil })
}

// Lease implements Leaser.
func (d *Direct) Lease(ctx context.Context, sequence string, r LeaseRequest) (Range, error) {
	if err := errors.Join(checkName("holder", r.Holder), checkCount(r.Count)); err != nil {
		return Range{}, err
	}
	if r.Span.From >= r.Span.To || r.Epoch.Nonce == "" {
		return Range{}, fmt.Errorf("%w: a lease needs an epoch and a span that is not empty", ErrInvalid)
	}
	return update(ctx, d, pipelineKeys, sequence, func(c *counter) (Range, error) { return c.lease(r) })
}

// update applies step to a stored value. A read may be stale and a failed swap may have been
// applied, so step's answer counts, even if it is a refusal, only once its value has been swapped in.
func update[V, R any](ctx context.Context, d *Direct, keys, sequence string, step func(*V) (R, error)) (R, error) {
	var none R
	if err := checkName("sequence", sequence); err != nil {
		return none, err
	}
	key := keys + EncodeName(sequence)
	var answer R
	var refusal error
	err := persist(ctx, func(ctx context.Context) error {
		turn := d.turns[xxh3.HashString(key)%uint64(len(d.turns))]
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-ctx.Done():
			return errBusy
		}
		encoded, revision, err := d.store.Get(ctx, key)
		if err != nil {
			return err
		}
		var value V
		if revision != 0 {
			if err := stored.Decode(version, encoded, &value); err != nil {
				return fmt.Errorf("NATS key %s: %w", key, err)
			}
		}
		answer, refusal = step(&value)
		err = d.store.Swap(ctx, key, stored.Encode(version, value), revision)
		if errors.Is(err, ErrConflict) {
			return errBusy
		}
		return err
	})
	if err != nil {
		return none, err
	}
	if refusal != nil {
		return none, fmt.Errorf("sequence %q: %w", sequence, refusal)
	}
	return answer, nil
}

var errBusy = fault.Unavailablef("NATS is too slow for the requests to this sequence; check its health")

// persist repeats attempt while it finds something unavailable, until patience runs out.
func persist(parent context.Context, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(parent, patience)
	defer cancel()
	for pause := time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := attempt(ctx)
		if !fault.IsUnavailable(err) {
			return err
		}
		select {
		case <-time.After(rand.N(pause)):
		case <-ctx.Done():
		}
		if errors.Is(parent.Err(), context.Canceled) {
			return parent.Err()
		} else if ctx.Err() != nil {
			return err
		}
	}
}
