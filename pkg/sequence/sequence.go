// Package sequence grants ranges of IDs from counters in a compare-and-set store.
//
// A pipeline's sequence has no gaps: each dedup shard is a Holder, and leases exactly the IDs
// that its rows need. A named sequence serves outside callers, and is only unique and increasing.
// The two kinds share no counter, whatever their names.
package sequence

import (
	"context"
	"errors"
	"fmt"
	"math"
)

const (
	// MaxLease is the most IDs in one range. It bounds what a holder can have been granted without
	// the log knowing, which is what makes a lost counter safe to seed again.
	MaxLease = 1 << 21
	// MaxID is the highest ID. It fits a signed 64-bit column.
	MaxID = math.MaxInt64
	// MaxNameBytes bounds the name of a sequence or a holder.
	MaxNameBytes = 255
)

// Range is the IDs First to First+Count-1.
type Range struct {
	First uint64 `json:"first"`
	Count int    `json:"count"`
}

// Last is the highest ID of a range that is not empty.
func (r Range) Last() uint64 { return r.First + uint64(r.Count) - 1 }

// Span is the input offsets [From, To).
type Span struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// Grant is the IDs for the rows of a span.
type Grant struct {
	Span  Span  `json:"span"`
	Range Range `json:"range"`
}

// Epoch names one turn of a holder. The nonce keeps it unique even if the store forgets numbers.
type Epoch struct {
	Number uint64 `json:"number"`
	Nonce  string `json:"nonce"`
}

// Leaser serves the holders of pipelines' sequences. Use it through Join and Holder. Its errors
// for which fault.IsUnavailable is true leave the outcome open, and the request may be repeated.
type Leaser interface {
	Join(ctx context.Context, sequence string, request JoinRequest) (JoinReply, error)
	Lease(ctx context.Context, sequence string, request LeaseRequest) (Range, error)
}

// JoinRequest makes the caller a holder, and fences the earlier one of that name.
type JoinRequest struct {
	Holder string `json:"holder"`
	// Lineage names the log to which the holder's spans refer.
	Lineage string `json:"lineage"`
	// Noted is the highest ID in any holder's note, or nil if none has a note.
	Noted *uint64 `json:"noted,omitempty"`
	// Loaded is the highest ID in the sequence's tables.
	Loaded  uint64 `json:"loaded"`
	Holders int    `json:"holders"`
	// Fence repeats that of a JoinReply, to say that the figures above were taken after it.
	Fence string `json:"fence,omitempty"`
}

// JoinReply either admits a holder or has a Fence.
type JoinReply struct {
	// Fence says that the counter is missing or too low, and that every epoch is now refused. The
	// caller takes its figures again and repeats the request, which seeds the counter.
	Fence string `json:"fence,omitempty"`

	Epoch Epoch  `json:"epoch"`
	Last  uint64 `json:"last"`           // the counter
	Open  *Grant `json:"open,omitempty"` // the holder's latest grant in this lineage
}

// LeaseRequest asks for the IDs of a span. The same request gets the same range again.
type LeaseRequest struct {
	Holder string `json:"holder"`
	Epoch  Epoch  `json:"epoch"`
	Span   Span   `json:"span"`
	Count  int    `json:"count"`
	// Seen is the highest ID that the holder knows to have been granted.
	Seen uint64 `json:"seen"`
}

// The reasons for which a request is refused.
var (
	ErrInvalid   = errors.New("invalid request")
	ErrFenced    = errors.New("the holder's epoch has ended")
	ErrMismatch  = errors.New("the request contradicts an earlier one")
	ErrExhausted = errors.New("the sequence has run out of IDs")
	ErrMissing   = errors.New("no such sequence")
	ErrStopped   = errors.New("the sequence has stopped")
)

func checkName(kind, name string) error {
	if name == "" || len(name) > MaxNameBytes {
		return fmt.Errorf("%w: the name of a %s must have 1 to %d bytes", ErrInvalid, kind, MaxNameBytes)
	}
	return nil
}

// advance grants the IDs after last.
func advance(last *uint64, count int) (Range, error) {
	if *last > MaxID-uint64(count) {
		return Range{}, fmt.Errorf("%w: the highest is %d", ErrExhausted, uint64(MaxID))
	}
	granted := Range{First: *last + 1, Count: count}
	*last = granted.Last()
	return granted, nil
}

func checkCount(count int) error {
	if count < 1 || count > MaxLease {
		return fmt.Errorf("%w: count must be from 1 to %d, not %d", ErrInvalid, MaxLease, count)
	}
	return nil
}
