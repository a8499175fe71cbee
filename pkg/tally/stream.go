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

// head is the start of a key, padded with zeros.
type head struct{ high, low uint64 }

func headOf(padded []byte) head {
	return head{binary.BigEndian.Uint64(padded), binary.BigEndian.Uint64(padded[8:])}
}

// splice is the first n bytes of h, and the others of rest.
func (h head) splice(n int, rest head) head {
	high, low := uint64(math.MaxUint64)>>uint(8*n), uint64(math.MaxUint64)>>uint(max(8*n, 64)-64)
	return head{h.high&^high | rest.high&high, h.low&^low | rest.low&low}
}

// below is 1 if h is the lower, and else 0. It is a number so that using it needs no branch, which
// the processor would guess wrongly half the time.
func (h head) below(other head) uint64 {
	_, borrow := bits.Sub64(h.low, other.low, 0)
	_, borrow = bits.Sub64(h.high, other.high, borrow)
	return borrow
}

// cursor stands on one entry of a run.
type cursor struct {
	head  head   // all ones after the last entry
	key   []byte // nil after the last entry; has room for headBytes more
	count int64
	page  []byte
	at    int // of the next entry
	next  Pages
}

func (c *cursor) advance() error {
	if page, at := c.page, c.at; at >= headBytes && len(page)-at >= 3+headBytes {
		entry := page[at:][:3+headBytes]
		shared, size := int(entry[0]), int(entry[1])
		if entry[0]|entry[2] < 0x80 && size <= headBytes && shared <= len(c.key) && shared+2*headBytes <= cap(c.key) {
			*(*[headBytes]byte)(c.key[shared:][:headBytes]) = [headBytes]byte(entry[3:])
			c.key, c.count, c.at = c.key[:shared+size], int64(entry[2]), at+3+size
			// The head comes from the page, since loading what has just been stored stalls the processor.
			c.head = c.head.splice(shared, headOf(page[at+3-min(shared, headBytes):])).splice(shared+size, head{})
			return nil
		}
	}
	if c.at == len(c.page) {
		var err error
		c.at = 0
		if c.page, err = c.next(); len(c.page) == 0 || err != nil {
			c.head, c.key = head{math.MaxUint64, math.MaxUint64}, nil
			return err
		}
	}
	shared, rest, count, size := readEntry(c.page[c.at:])
	if size == 0 || shared > len(c.key) {
		return errPage
	}
	c.key = append(slices.Grow(c.key[:shared], len(rest)+2*headBytes), rest...)
	c.head, c.count, c.at = headOf(c.key[:headBytes]).splice(len(c.key), head{}), count, c.at+size
	return nil
}

// player is a cursor in a tournament.
type player struct {
	head
	cursor uint64
}

// Stream merges runs: it gives each key once, in order, with the sum of its counts.
type Stream struct {
	cursors []cursor
	// losers is a tournament: losers[0] is the cursor with the least key, and node i, whose parent is
	// i/2, holds the cursor that lost there. Cursor c enters at node (c+len(cursors))/2.
	losers []player
	long   bool // some key has been longer than its head
	filter Filter
	end    head // of filter.To
	key    []byte
	count  int64
	err    error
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
	s.end = head{math.MaxUint64, math.MaxUint64}
	if len(filter.To) > 0 {
		var padded [headBytes]byte
		copy(padded[:], filter.To)
		s.end = headOf(padded[:])
	}
	return s
}

func (s *Stream) start() {
	n := len(s.cursors)
	winners := make([]player, 2*n)
	for i := range s.cursors {
		c := &s.cursors[i]
		for s.err == nil {
			if s.err = c.advance(); c.key == nil || bytes.Compare(c.key, s.filter.From) >= 0 {
				break
			}
		}
		winners[n+i], s.long = player{c.head, uint64(i)}, s.long || len(c.key) > headBytes
	}
	s.losers = make([]player, n)
	for node := n - 1; node > 0; node-- {
		winner, loser := winners[2*node], winners[2*node+1]
		if loser.below(winner.head) == 1 || loser.head == winner.head && s.tailBelow(loser.cursor, winner.cursor) {
			winner, loser = loser, winner
		}
		winners[node], s.losers[node] = winner, loser
	}
	s.losers[0] = winners[1]
}

func (s *Stream) tailBelow(a, b uint64) bool {
	return bytes.Compare(s.cursors[a].key, s.cursors[b].key) < 0
}

// replay finds the winner after the cursor that won last has moved on.
func (s *Stream) replay(winner player) player {
	losers := s.losers
	for node := (uint(winner.cursor) + uint(len(losers))) / 2; node > 0; node /= 2 {
		other := &losers[node]
		swap := -other.below(winner.head)
		if s.long && other.head == winner.head && s.tailBelow(other.cursor, winner.cursor) {
			swap = math.MaxUint64
		}
		high, low, cursor := (winner.high^other.high)&swap, (winner.low^other.low)&swap, (winner.cursor^other.cursor)&swap
		*other = player{head{other.high ^ high, other.low ^ low}, other.cursor ^ cursor}
		winner = player{head{winner.high ^ high, winner.low ^ low}, winner.cursor ^ cursor}
	}
	return winner
}

// Next moves to the following entry. After false, see Err.
func (s *Stream) Next() bool {
	if len(s.cursors) == 0 {
		return false
	}
	if s.losers == nil {
		s.start()
	}
	for s.err == nil {
		winner := s.losers[0]
		c := &s.cursors[winner.cursor]
		if winner.below(s.end) == 0 && (c.key == nil || bytes.Compare(c.key, s.filter.To) >= 0) {
			return false
		}
		s.keep(c)
		first, count := winner.head, int64(0)
		for {
			count += c.count
			if err := c.advance(); err != nil {
				s.err = err
				return false
			}
			if len(c.key) > headBytes {
				s.long = true
			}
			winner = s.replay(player{c.head, winner.cursor})
			c = &s.cursors[winner.cursor]
			if (winner.high^first.high)|(winner.low^first.low) != 0 || c.key == nil || len(s.key) > headBytes && !bytes.Equal(c.key, s.key) {
				break
			}
		}
		s.losers[0] = winner
		if count >= s.filter.MinCount {
			s.count = count
			return true
		}
	}
	return false
}

func (s *Stream) keep(c *cursor) {
	if len(c.key) <= headBytes && cap(s.key) >= headBytes {
		s.key = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(s.key[:0], c.head.high), c.head.low)[:len(c.key)]
		return
	}
	s.key = append(slices.Grow(s.key[:0], headBytes), c.key...)
}

// Key is valid until the next call of Next.
func (s *Stream) Key() []byte { return s.key }

// Count is how often the key was counted.
func (s *Stream) Count() int64 { return s.count }

// Err says why the stream ended early.
func (s *Stream) Err() error { return s.err }
