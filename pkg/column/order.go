package column

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Order sorts rows by one key column after another. Rows that no key tells apart keep their order.
type Order struct {
	rows []int32
	ties []span
}

// span is a run of places in an order.
type span struct{ start, end int32 }

// NewOrder starts to sort rows, in place.
func NewOrder(rows []int32) *Order {
	o := &Order{rows: rows}
	if len(rows) > 1 {
		o.ties = []span{{0, int32(len(rows))}}
	}
	return o
}

// Settled reports whether no further key would change the order.
func (o *Order) Settled() bool { return len(o.ties) == 0 }

// Refine sorts the rows that the earlier keys left equal. It knows integers, dates, times, booleans,
// and text, which it sorts by its bytes. Any other key, or one with NULLs, settles the order as it is.
func (o *Order) Refine(key arrow.Array) {
	if key.NullN() > 0 {
		o.ties = nil
		return
	}
	switch data := key.Data(); key.DataType().ID() {
	case arrow.INT8:
		refine(o, Values[int8](data))
	case arrow.INT16:
		refine(o, Values[int16](data))
	case arrow.INT32, arrow.DATE32:
		refine(o, Values[int32](data))
	case arrow.INT64, arrow.TIMESTAMP:
		refine(o, Values[int64](data))
	case arrow.UINT8:
		refine(o, Values[uint8](data))
	case arrow.UINT16:
		refine(o, Values[uint16](data))
	case arrow.UINT32:
		refine(o, Values[uint32](data))
	case arrow.UINT64:
		values := Values[uint64](data)
		o.sortTies(func(row int32) uint64 { return values[row] })
	case arrow.BOOL:
		values := key.(*array.Boolean)
		o.sortTies(func(row int32) uint64 {
			if values.Value(int(row)) {
				return 1
			}
			return 0
		})
	case arrow.STRING, arrow.BINARY:
		o.refineText(TextOf(key))
	case arrow.DICTIONARY:
		text := TextOf(key)
		ranks := ranksOf(text)
		o.sortTies(func(row int32) uint64 { return uint64(ranks[text.Indexes[row]]) })
	default:
		o.ties = nil
	}
}

func refine[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](o *Order, values []T) {
	o.sortTies(func(row int32) uint64 { return uint64(values[row]) ^ 1<<63 })
}

// ranksOf numbers a dictionary's entries in their order, and equal ones alike.
func ranksOf(text Text) []int32 {
	entries := NewOrder(Range(0, text.Entries()))
	entries.refineText(text)
	ranks := make([]int32, text.Entries())
	for rank, entry := range entries.rows {
		ranks[entry] = int32(rank)
	}
	for _, tie := range entries.ties {
		for _, entry := range entries.rows[tie.start:tie.end] {
			ranks[entry] = tie.start
		}
	}
	return ranks
}

// refineText sorts entries by seven bytes at a time. A word's last byte tells how many are left, so
// that a text comes before those that go on with zeros.
func (o *Order) refineText(text Text) {
	const step = 7
	var equal []span
	for depth := 0; len(o.ties) > 0; depth += step {
		o.sortTies(func(row int32) uint64 {
			rest := text.Entry(int(row))[depth:]
			if len(rest) > step {
				return binary.BigEndian.Uint64(rest) | 0xff
			}
			word := [8]byte{step: byte(len(rest))}
			copy(word[:], rest)
			return binary.BigEndian.Uint64(word[:])
		})
		longer := o.ties[:0]
		for _, tie := range o.ties {
			if len(text.Entry(int(o.rows[tie.start]))) > depth+step {
				longer = append(longer, tie)
			} else {
				equal = append(equal, tie)
			}
		}
		o.ties = longer
	}
	o.ties = equal
}

type sortable struct {
	word uint64
	row  int32
}

// sortTies sorts each tie by its rows' words, and keeps as ties the rows whose words are equal.
func (o *Order) sortTies(wordOf func(row int32) uint64) {
	var room Vector[sortable]
	defer room.Release()
	var ties []span
	for _, tie := range o.ties {
		rows := o.rows[tie.start:tie.end]
		room.Resize(2 * len(rows))
		items := room.Items[:len(rows)]
		for i, row := range rows {
			items[i] = sortable{wordOf(row), row}
		}
		sortWords(items, room.Items[len(rows):])
		for i := 0; i < len(items); {
			first := i
			for ; i < len(items) && items[i].word == items[first].word; i++ {
				rows[i] = items[i].row
			}
			if i-first > 1 {
				ties = append(ties, span{tie.start + int32(first), tie.start + int32(i)})
			}
		}
	}
	o.ties = ties
}

// sortWords is a stable sort, by the highest bits in which the words differ and then by the rest.
func sortWords(items, spare []sortable) {
	const few = 24
	if len(items) > few {
		spread(items, spare, few)
	}
	// Each item is now within a few places of its own.
	for i := 1; i < len(items); i++ {
		if item := items[i]; item.word < items[i-1].word {
			at := i
			for ; at > 0 && item.word < items[at-1].word; at-- {
				items[at] = items[at-1]
			}
			items[at] = item
		}
	}
}

// spread deals items into buckets that rise, until each has at most few items or is in order.
func spread(items, spare []sortable, few int32) {
	const maxBits = 11
	low, high, rising := uint64(math.MaxUint64), uint64(0), true
	for _, item := range items {
		rising = rising && item.word >= high
		low, high = min(low, item.word), max(high, item.word)
	}
	if rising {
		return
	}
	shift := max(bits.Len64(high-low)-min(bits.Len(uint(len(items))), maxBits), 0) & 63
	var counts [1 << maxBits]int32
	ends := counts[:(high-low)>>shift+1]
	for _, item := range items {
		ends[(item.word-low)>>shift]++
	}
	start := int32(0)
	for i, count := range ends {
		ends[i], start = start, start+count
	}
	for _, item := range items {
		end := &ends[(item.word-low)>>shift]
		spare[*end] = item
		*end++
	}
	copy(items, spare)
	start = 0
	for _, end := range ends {
		if end-start > few {
			spread(items[start:end], spare, few)
		}
		start = end
	}
}
