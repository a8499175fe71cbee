package sequence

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/stored"
)

// Survey is what the logs and the tables know of a sequence.
type Survey struct {
	// Notes has the committed note of every holder, in every pipeline that shares the sequence. A
	// holder that has none has an empty one, so the length is the number of holders.
	Notes []string
	// Loaded is the highest ID in the sequence's tables; 0 if they are empty or missing.
	Loaded uint64
}

// Membership says which holder a shard is.
type Membership struct {
	Sequence string
	// Holder is the same for every owner of the shard, and differs from every other shard's.
	Holder string
	// Survey takes fresh figures each time it is called.
	Survey func(context.Context) (Survey, error)
}

// note is what a holder commits with its offset.
type note struct {
	// Lineage tells this log's offsets from those of one that was deleted.
	Lineage string `json:"lineage"`
	// Last is the highest ID that the holder knows to have been granted.
	Last uint64 `json:"last"`
}

func parseNote(text string) (note, error) {
	var n note
	if err := stored.Decode(version, []byte(text), &n); err != nil {
		return n, fmt.Errorf("the ID note of a dedup shard: %w", err)
	}
	return n, nil
}

// Holder numbers the rows of one shard, for as long as one ownership of it lasts, in one goroutine.
// Its caller keeps three rules, which Lease checks:
//
//  1. Commit every position with Note.
//  2. Lease at most once for each commit, and commit past the span leased.
//  3. If Open gives a grant, make its span the first to be leased, exactly.
type Holder struct {
	leaser Leaser
	Membership
	shard log.Shard
	epoch Epoch
	note  note
	// latest is the last grant known. leased is false while it is still a former owner's.
	latest *Grant
	leased bool
}

// Join fences the shard's earlier holder, and seeds or raises the counter if it must. It commits
// the shard's position again with a new note, so no transaction may be open.
func Join(ctx context.Context, leaser Leaser, m Membership, shard log.Shard) (*Holder, error) {
	position := shard.Position()
	h := &Holder{leaser: leaser, Membership: m, shard: shard, note: note{Lineage: rand.Text()}}
	if position.Note != "" {
		var err error
		if h.note, err = parseNote(position.Note); err != nil {
			return nil, err
		}
	}
	var reply JoinReply
	for admitted := false; !admitted; admitted = reply.Fence == "" {
		request, err := h.survey(ctx, position.Note)
		if err != nil {
			return nil, err
		}
		request.Fence = reply.Fence
		if reply, err = leaser.Join(ctx, m.Sequence, request); err != nil {
			return nil, err
		}
	}
	h.epoch, h.note.Last = reply.Epoch, reply.Last
	if reply.Open != nil && reply.Open.Span.From >= position.Offset {
		h.latest = reply.Open
	}
	// This commit stops a former owner who joined late. It also puts a fresh seed in the log, so
	// that a second loss of the counter is seeded above the grants made since the first.
	position.Note = h.Note()
	if err := shard.Commit(ctx, position); err != nil {
		return nil, err
	}
	return h, nil
}

func (h *Holder) survey(ctx context.Context, ownNote string) (JoinRequest, error) {
	survey, err := h.Survey(ctx)
	if err != nil {
		return JoinRequest{}, err
	}
	request := JoinRequest{Holder: h.Holder, Lineage: h.note.Lineage, Loaded: survey.Loaded, Holders: max(1, len(survey.Notes))}
	for _, text := range append([]string{ownNote}, survey.Notes...) {
		if text == "" {
			continue
		}
		n, err := parseNote(text)
		if err != nil {
			return JoinRequest{}, err
		}
		if request.Noted == nil || n.Last > *request.Noted {
			request.Noted = &n.Last
		}
	}
	return request, nil
}

// Open gives a grant that a former owner took and did not commit, until it has been leased again.
// Offsets between the committed one and its span needed no IDs.
func (h *Holder) Open() (Grant, bool) {
	if h.latest == nil || h.leased {
		return Grant{}, false
	}
	return *h.latest, true
}

// Lease gives the IDs for the n rows that survive in a span. For no rows it gives an empty range,
// and does not count as a lease. After an error for which fault.IsUnavailable is true the same
// call may be made again; after any other, the shard's work must start afresh.
func (h *Holder) Lease(ctx context.Context, span Span, n int) (Range, error) {
	committed := h.shard.Position()
	if open, ok := h.Open(); ok && span.To > open.Span.From {
		granted, err := open.repeat(span, n)
		if err != nil {
			return Range{}, fmt.Errorf("sequence %q: %w", h.Sequence, err)
		}
		h.leased = true
		return granted, nil
	}
	if n == 0 {
		return Range{}, nil
	}
	if span.From < committed.Offset || committed.Note != h.Note() || h.latest != nil && (!h.leased || committed.Offset < h.latest.Span.To) {
		return Range{}, errors.New("a lease came before the last grant had been committed with its note")
	}
	granted, err := h.leaser.Lease(ctx, h.Sequence, LeaseRequest{Holder: h.Holder, Epoch: h.epoch, Span: span, Count: n, Seen: h.note.Last})
	if err != nil {
		return Range{}, err
	}
	h.latest, h.leased, h.note.Last = &Grant{Span: span, Range: granted}, true, granted.Last()
	return granted, nil
}

// Note is what belongs in the log.Position of the next commit.
func (h *Holder) Note() string { return string(stored.Encode(version, h.note)) }
