package tally

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// headBytes is how much of each key a cursor keeps as numbers, which decide most comparisons.
const headBytes = 16

// cursor stands on one entry of a run.
type cursor struct {
	high, low uint64 // the key's head, padded with zeros; all ones after the last entry
	key       []byte // nil after the last entry; has room for headBytes more
	count     int64
	page      []byte
	next      Pages
}

func (c *cursor) advance() error {
	if len(c.page) == 0 {
		var err error
		if c.page, err = c.next(); len(c.page) == 0 || err != nil {
			c.high, c.low, c.key = math.MaxUint64, math.MaxUint64, nil
			return err
		}
	}
	page := c.page
	if len(page) >= 3+headBytes && (page[0]|page[2]) < 0x80 && page[1] <= headBytes &&
		int(page[0]) <= len(c.key) && int(page[0])+2*headBytes <= cap(c.key) {
		shared, size := int(page[0]), int(page[1])
		*(*[headBytes]byte)(c.key[shared:][:headBytes]) = [headBytes]byte(page[3:])
		c.key, c.count, c.page = c.key[:shared+size], int64(page[2]), page[3+size:]
	} else {
		shared, rest, count, size := readEntry(page)
		if size == 0 || shared > len(c.key) {
			return errPage
		}
		c.key = append(slices.Grow(c.key[:shared], len(rest)+2*headBytes), rest...)
		c.count, c.page = count, page[size:]
	}
	head, known := c.key[:headBytes], uint(8*len(c.key))
	c.high = binary.BigEndian.Uint64(head) &^ (math.MaxUint64 >> known)
	c.low = binary.BigEndian.Uint64(head[8:]) &^ (math.MaxUint64 >> (max(known, 64) - 64))
	return nil
}

// before is 1 if c's key is the lower, and else 0. It is a number so that using it needs no branch,
// which the processor would guess wrongly half the time.
func (c *cursor) before(other *cursor) uint64 {
	if (c.high^other.high)|(c.low^other.low) == 0 && len(c.key) > headBytes && bytes.Compare(c.key, other.key) < 0 {
		return 1
	}
	_, borrow := bits.Sub64(c.low, other.low, 0)
	_, borrow = bits.Sub64(c.high, other.high, borrow)
	return borrow
}

// Stream merges runs: it gives each key once, in order, with the sum of its counts.
type Stream struct {
	cursors []cursor
	// losers is a tournament: losers[0] is the cursor with the least key, and node i, whose parent is
	// i/2, holds the cursor that lost there. Cursor c enters at node (c+len(cursors))/2.
	losers          []uint64
	filter          Filter
	endHigh, endLow uint64 // the head of filter.To
	key             []byte
	count           int64
	err             error
}

// Filter narrows a stream. The zero Filter passes everything.
type Filter struct {
	From     []byte // the least key
	To       []byte // if set, the least that is too high
	MinCount int64
}

// Only passes the keys that start with prefix: one value's count, or one group's values.
func Only(prefix []byte) Filter { return Filter{From: prefix, To: After(prefix)} }

// After is the least key above all that start with prefix.
func After(prefix []byte) []byte {
	// A value's key is followed by a tag or by nothing, and both lie below this.
	return append(slices.Clip(prefix), 0xff)
}

// Merge reads no page before the first Next, and none after ctx has ended.
func Merge(ctx context.Context, runs []Pages, filter Filter) *Stream {
	s := merge(runs, filter)
	for i, pages := range runs {
		s.cursors[i].next = func() ([]byte, error) {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			return pages()
		}
	}
	return s
}

func merge(runs []Pages, filter Filter) *Stream {
	s := &Stream{filter: filter, cursors: make([]cursor, len(runs))}
	for i, pages := range runs {
		s.cursors[i].next = pages
	}
	s.endHigh, s.endLow = math.MaxUint64, math.MaxUint64
	if len(filter.To) > 0 {
		var head [headBytes]byte
		copy(head[:], filter.To)
		s.endHigh, s.endLow = binary.BigEndian.Uint64(head[:]), binary.BigEndian.Uint64(head[8:])
	}
	return s
}

func (s *Stream) start() {
	n := len(s.cursors)
	winners := make([]uint64, 2*n)
	for i := range s.cursors {
		c := &s.cursors[i]
		for s.err == nil {
			if s.err = c.advance(); c.key == nil || bytes.Compare(c.key, s.filter.From) >= 0 {
				break
			}
		}
		winners[n+i] = uint64(i)
	}
	s.losers = make([]uint64, n)
	for node := n - 1; node > 0; node-- {
		winner, loser := winners[2*node], winners[2*node+1]
		if s.cursors[loser].before(&s.cursors[winner]) == 1 {
			winner, loser = loser, winner
		}
		winners[node], s.losers[node] = winner, loser
	}
	s.losers[0] = winners[1]
}

// Next moves to the following entry. After false, see Err.
func (s *Stream) Next() bool {
	if len(s.cursors) == 0 {
		return false
	}
	if s.losers == nil {
		s.start()
	}
	cursors, losers := s.cursors, s.losers
	for s.err == nil {
		winner := losers[0]
		c := &cursors[winner]
		if c.high >= s.endHigh && (c.high > s.endHigh || c.low >= s.endLow) && (c.key == nil || bytes.Compare(c.key, s.filter.To) >= 0) {
			return false
		}
		s.keep(c.key)
		high, low, count := c.high, c.low, int64(0)
		for {
			count += c.count
			if err := c.advance(); err != nil {
				s.err = err
				return false
			}
			for node := (int(winner) + len(cursors)) / 2; node > 0; node /= 2 {
				other := losers[node]
				swap := (winner ^ other) & -cursors[other].before(&cursors[winner])
				losers[node], winner = other^swap, winner^swap
			}
			c = &cursors[winner]
			if (c.high^high)|(c.low^low) != 0 || c.key == nil || len(s.key) > headBytes && !bytes.Equal(c.key, s.key) {
				break
			}
		}
		losers[0] = winner
		if count >= s.filter.MinCount {
			s.count = count
			return true
		}
	}
	return false
}

func (s *Stream) keep(key []byte) {
	if len(key) <= headBytes && cap(s.key) >= headBytes {
		*(*[headBytes]byte)(s.key[:headBytes]) = [headBytes]byte(key[:headBytes])
		s.key = s.key[:len(key)]
		return
	}
	s.key = append(slices.Grow(s.key[:0], headBytes), key...)
}

// Key is valid until the next call of Next.
func (s *Stream) Key() []byte { return s.key }

// Count is how often the key was counted.
func (s *Stream) Count() int64 { return s.count }

// Err says why the stream ended early.
func (s *Stream) Err() error { return s.err }
