package sequence

import (
	"crypto/rand"
	"fmt"
)

// counter is the stored value of a pipeline's sequence. The zero value is a missing counter.
type counter struct {
	Seeded bool `json:"seeded"`
	// Fence names this spell of being unseeded, so that figures taken before it seed nothing.
	Fence   string          `json:"fence,omitempty"`
	Last    uint64          `json:"last"`
	Holders map[string]seat `json:"holders,omitempty"`
}

// seat is what the counter keeps of a holder.
type seat struct {
	Epoch   Epoch  `json:"epoch"`
	Lineage string `json:"lineage"` // of the present epoch
	// Open outlives a join from another lineage, which may be a former owner's that comes too late.
	Open        *Grant `json:"open,omitempty"`
	OpenLineage string `json:"open_lineage,omitempty"`
}

func (s seat) open() *Grant {
	if s.OpenLineage != s.Lineage {
		return nil
	}
	return s.Open
}

// fence refuses every epoch until the counter has been seeded.
func (c *counter) fence() {
	if c.Seeded || c.Fence == "" {
		*c = counter{Fence: rand.Text(), Last: c.Last}
	}
}

func (c *counter) join(r JoinRequest) JoinReply {
	if !c.Seeded || r.Noted != nil && *r.Noted > c.Last {
		if c.fence(); r.Fence != c.Fence {
			return JoinReply{Fence: c.Fence}
		}
		floor := max(c.Last, r.Loaded)
		if r.Noted != nil {
			// Each holder may yet commit one grant that no note shows.
			floor = max(floor, *r.Noted) + uint64(r.Holders)*MaxLease
		}
		*c = counter{Seeded: true, Last: min(floor, MaxID)}
	}
	if r.Loaded > c.Last {
		// Something else has numbered the table, perhaps with the IDs of open grants.
		*c = counter{Seeded: true, Last: r.Loaded}
	}
	if c.Holders == nil {
		c.Holders = map[string]seat{}
	}
	s := c.Holders[r.Holder]
	s.Epoch, s.Lineage = Epoch{Number: s.Epoch.Number + 1, Nonce: rand.Text()}, r.Lineage
	c.Holders[r.Holder] = s
	return JoinReply{Epoch: s.Epoch, Last: c.Last, Open: s.open()}
}

func (c *counter) lease(r LeaseRequest) (Range, error) {
	if !c.Seeded || r.Seen > c.Last {
		c.fence()
		return Range{}, fmt.Errorf("%w: NATS has lost the counter, which will be seeded again", ErrFenced)
	}
	s, ok := c.Holders[r.Holder]
	if !ok || s.Epoch != r.Epoch {
		return Range{}, ErrFenced
	}
	if open := s.open(); open != nil && r.Span.From < open.Span.To {
		return open.repeat(r.Span, r.Count)
	}
	granted, err := advance(&c.Last, r.Count)
	if err == nil {
		s.Open, s.OpenLineage = &Grant{Span: r.Span, Range: granted}, s.Lineage
		c.Holders[r.Holder] = s
	}
	return granted, err
}

// repeat gives the grant's range if the request is the one that it answered.
func (g *Grant) repeat(span Span, count int) (Range, error) {
	if g.Span != span || g.Range.Count != count {
		return Range{}, fmt.Errorf("%w: offsets %d to %d were granted %d IDs, and now offsets %d to %d need %d",
			ErrMismatch, g.Span.From, g.Span.To, g.Range.Count, span.From, span.To, count)
	}
	return g.Range, nil
}
