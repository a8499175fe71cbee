package sequence

import (
	"context"
	"fmt"
	"slices"
	"unicode/utf8"
)

const (
	// RememberedKeys is how many idempotency keys a named sequence keeps: the latest.
	RememberedKeys = 256
	// MaxKeyBytes bounds an idempotency key.
	MaxKeyBytes = 128
)

// Named serves outside callers. Errors for which fault.IsUnavailable is true leave the outcome open.
type Named interface {
	// Start creates a sequence, or raises it, so that it grants no ID below request.Start.
	Start(ctx context.Context, sequence string, request StartRequest) (Status, error)
	Take(ctx context.Context, sequence string, request TakeRequest) (Range, error)
	Status(ctx context.Context, sequence string) (Status, error)
}

// StartRequest gives the lowest ID that a sequence may grant.
type StartRequest struct {
	Start uint64 `json:"start"`
}

// TakeRequest asks for a range.
type TakeRequest struct {
	Count int `json:"count"`
	// Key, if set, makes a repeated request get the same range.
	Key string `json:"idempotency_key,omitempty"`
	// Seen is the highest ID that the caller has had. A counter below it has lost writes, and stops.
	Seen uint64 `json:"seen,omitempty"`
}

// Status describes a named sequence.
type Status struct {
	Next    uint64 `json:"next"`
	Stopped bool   `json:"stopped"`
}

// named is the stored value of a named sequence.
type named struct {
	Exists  bool         `json:"exists"`
	Stopped bool         `json:"stopped,omitempty"`
	Last    uint64       `json:"last"`
	Recent  []keyedRange `json:"recent,omitempty"` // oldest first
}

type keyedRange struct {
	Key string `json:"key"`
	Range
}

var errNotStarted = fmt.Errorf("%w: start it, above every ID that is in use", ErrMissing)

func (n *named) status() (Status, error) {
	if !n.Exists {
		return Status{}, errNotStarted
	}
	return Status{Next: n.Last + 1, Stopped: n.Stopped}, nil
}

func (n *named) take(r TakeRequest) (Range, error) {
	if !n.Exists {
		return Range{}, errNotStarted
	}
	if n.Stopped = n.Stopped || r.Seen > n.Last; n.Stopped {
		return Range{}, fmt.Errorf("%w: a caller has seen an ID above its counter, %d; start it again, above every ID that is in use", ErrStopped, n.Last)
	}
	if i := slices.IndexFunc(n.Recent, func(k keyedRange) bool { return k.Key == r.Key }); i >= 0 {
		if earlier := n.Recent[i]; earlier.Count != r.Count {
			return Range{}, fmt.Errorf("%w: that idempotency key was used with a count of %d", ErrMismatch, earlier.Count)
		}
		return n.Recent[i].Range, nil
	}
	granted, err := advance(&n.Last, r.Count)
	if err == nil && r.Key != "" {
		n.Recent = append(n.Recent, keyedRange{r.Key, granted})
		n.Recent = n.Recent[max(0, len(n.Recent)-RememberedKeys):]
	}
	return granted, err
}

// Start implements Named.
func (d *Direct) Start(ctx context.Context, sequence string, r StartRequest) (Status, error) {
	if r.Start < 1 || r.Start > MaxID {
		return Status{}, fmt.Errorf("%w: start must be from 1 to %d", ErrInvalid, uint64(MaxID))
	}
	return update(ctx, d, namedKeys, sequence, func(n *named) (Status, error) {
		// Only a start that raises the counter can have cured it.
		if n.Exists = true; r.Start-1 > n.Last {
			n.Last, n.Stopped = r.Start-1, false
		}
		return n.status()
	})
}

// Take implements Named.
func (d *Direct) Take(ctx context.Context, sequence string, r TakeRequest) (Range, error) {
	if err := checkCount(r.Count); err != nil {
		return Range{}, err
	}
	if len(r.Key) > MaxKeyBytes || !utf8.ValidString(r.Key) {
		return Range{}, fmt.Errorf("%w: an idempotency key is at most %d bytes of UTF-8", ErrInvalid, MaxKeyBytes)
	}
	return update(ctx, d, namedKeys, sequence, func(n *named) (Range, error) { return n.take(r) })
}

// Status implements Named.
func (d *Direct) Status(ctx context.Context, sequence string) (Status, error) {
	return update(ctx, d, namedKeys, sequence, (*named).status)
}
