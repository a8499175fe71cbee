package dedup

import (
	"maps"
	"slices"

	"github.com/hivetail/hivetail/pkg/ledger"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/topics"
)

// book keeps one shard's ledger entries, the open transaction's changes included.
type book struct {
	shard      int
	partitions map[string]ledger.Book
	changed    map[*ledger.Entry]bool // false for an entry that was deleted
}

func newBook(shard int, entries ledger.Book) *book {
	b := &book{shard: shard, partitions: map[string]ledger.Book{}, changed: map[*ledger.Entry]bool{}}
	for _, e := range entries {
		b.of(e.Partition)[e.Generation] = e
	}
	return b
}

func (b *book) of(partition string) ledger.Book {
	if b.partitions[partition] == nil {
		b.partitions[partition] = ledger.Book{}
	}
	return b.partitions[partition]
}

// note takes in a record of raw, and returns its generation's entry.
func (b *book) note(h *record.Header, offset int64) *ledger.Entry {
	entries := b.of(h.Partition)
	e := entries[h.Generation]
	if e == nil {
		e = &ledger.Entry{Stage: topics.Dedup, Shard: b.shard, Partition: h.Partition, Generation: h.Generation, FirstOffset: offset}
		entries[h.Generation] = e
	}
	e.LastOffset = offset
	b.changed[e] = true
	switch h.Kind {
	case record.Begin:
		e.Extends = h.Extends
	case record.Expire:
		e.Expired = true
	case record.Seal:
		e.Sealed, e.Extends = true, h.Extends
		for token, earlier := range entries {
			if earlier != e && !h.Extends {
				b.changed[earlier] = false
				delete(entries, token)
			}
		}
	}
	return e
}

// records returns the changes since its last call.
func (b *book) records(topic string) []log.Record {
	var records []log.Record
	for _, e := range slices.SortedFunc(maps.Keys(b.changed), func(a, b *ledger.Entry) int { return int(a.FirstOffset - b.FirstOffset) }) {
		if b.changed[e] {
			records = append(records, e.Record(topic))
		} else {
			records = append(records, e.Tombstone(topic))
		}
	}
	clear(b.changed)
	return records
}
