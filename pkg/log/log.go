// Package log is the transactional, sharded log that carries records between the services.
// Packages kafka and embedded implement it.
package log

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
)

// MaxRecordBytes bounds a record's key, value and headers together. It fits a Kafka broker's
// default limit.
const MaxRecordBytes = 990_000

// Topic describes a topic.
type Topic struct {
	Name   string
	Shards int
	// Compacted topics keep the last record of each key for ever; a nil value deletes the key.
	// Others keep records for the log's retention.
	Compacted bool
	// Capped says that no group need consume the topic, so the embedded log may drop its oldest
	// records past a size limit. It keeps other topics' records until they have been consumed.
	Capped bool
}

// Header is a named value beside a record's own.
type Header struct {
	Key   string
	Value []byte
}

// Record is one entry of a shard. Its bytes are never changed once it has been handed to the log
// or by the log, so either side may keep them.
type Record struct {
	Topic   string
	Shard   int
	Key     []byte
	Value   []byte
	Headers []Header

	Offset int64     // set by the log; increasing, not consecutive
	Time   time.Time // set by the log
}

// Size is what counts towards MaxRecordBytes.
func (r Record) Size() int {
	size := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}

// Check refuses a record that the topic cannot hold.
func (t Topic) Check(r Record, maxBytes int) error {
	switch {
	case r.Shard < 0 || r.Shard >= t.Shards:
		return fmt.Errorf("topic %s has %d shards, so no shard %d", t.Name, t.Shards, r.Shard)
	case r.Size() > maxBytes:
		return fmt.Errorf("a record of %d bytes for topic %s is over the limit of %d", r.Size(), t.Name, maxBytes)
	case t.Compacted && len(r.Key) == 0:
		return fmt.Errorf("a record for the compacted topic %s has no key", t.Name)
	}
	return nil
}

// MaxNoteBytes bounds a Position's note.
const MaxNoteBytes = 1000

// Position is how far a group has consumed a shard.
type Position struct {
	Offset int64  // of the next record to read; 0 if nothing was ever committed
	Note   string // up to 1,000 bytes of ASCII, committed with the offset
}

// Check refuses a position that cannot be stored as it is.
func (p Position) Check() error {
	if p.Offset < 0 {
		return fmt.Errorf("cannot commit the negative offset %d", p.Offset)
	}
	if len(p.Note) > MaxNoteBytes || strings.ContainsFunc(p.Note, func(r rune) bool { return r > unicode.MaxASCII }) {
		return fmt.Errorf("a position's note must be at most %d bytes of ASCII", MaxNoteBytes)
	}
	return nil
}

// Log is safe for concurrent use. An outage gives an error for which fault.IsUnavailable is true.
type Log interface {
	// Ensure creates the missing topics, and checks that those which exist are as described.
	Ensure(ctx context.Context, topics ...Topic) error
	// Own shares the topic's shards among the members of group, and calls work, in a goroutine of
	// its own, for each shard given to this member. work's context ends when the shard is taken away
	// or ctx ends; the shard is handed on only once work has returned. If work returns while the
	// shard is still this member's, it is called again after a pause that grows while it keeps
	// failing, with a fresh Shard: so work treats every error by returning it, and recovers from
	// what was committed. Outages are waited out. Own returns after ctx has ended and all work has,
	// or with an error that waiting cannot cure, such as a deleted topic.
	Own(ctx context.Context, group, topic string, work func(context.Context, Shard) error) error
	// Active reports whether a group has a member. One that was killed counts for some seconds.
	Active(ctx context.Context, group string) (bool, error)
	// Put appends one record outside any shard's transaction.
	Put(ctx context.Context, record Record) error
	// Read follows the committed records of a shard from an offset, or from Oldest.
	Read(ctx context.Context, topic string, shard int, from int64) (Reader, error)
	// Bounds gives the offsets that a shard holds now. A missing topic gives ErrNoTopic.
	Bounds(ctx context.Context, topic string, shard int) (Bounds, error)
	// Position gives what a group has committed.
	Position(ctx context.Context, group, topic string, shard int) (Position, error)
	// Limits says how much a topic that is not compacted keeps.
	Limits(ctx context.Context, topic string) (Limits, error)
	// Delete removes all of a pipeline's topics, and its groups' positions. It is refused while one
	// of the groups has a member. What is missing already is no error.
	Delete(ctx context.Context, topics, groups []string) error
	Close() error
}

// Oldest makes Read start at the first record still kept.
const Oldest int64 = -1

// Bounds are the offsets in a shard.
type Bounds struct {
	First int64
	// End lies after every record whose commit has returned. On Kafka it is the high watermark, so a
	// Reader reaches it only once the transactions open at that moment have ended.
	End int64
}

// Limits are a topic's retention, for each shard. Zero means no limit.
type Limits struct {
	Age   time.Duration
	Bytes int64
}

// Shard is the ownership of one shard, for one goroutine. Making it fenced every earlier owner:
// their commits fail, and what they had not committed is gone. After any error it is useless.
type Shard interface {
	Index() int
	// Position is what was last committed, by any owner.
	Position() Position
	// Append adds records, for any topic and shard, to the open transaction. It starts sending them
	// and blocks only to bound memory. A transaction must be committed within ten seconds.
	Append(ctx context.Context, records ...Record) error
	// Commit makes the appended records and the position visible, together or not at all.
	Commit(ctx context.Context, position Position) error
}

// Reader follows one shard, fetching a bounded number of bytes ahead.
type Reader interface {
	// Next waits until it can move on, and returns the records passed, which may be none if it
	// passed only transaction markers or aborted records. If ctx ends first, nothing is lost and
	// the reader stays usable. An offset that is no longer kept, or lies past the end, gives an
	// *OutOfRangeError.
	Next(ctx context.Context) ([]Record, error)
	// Offset lies after everything that Next has passed, markers included.
	Offset() int64
	Close()
}

// ErrNoTopic says that a topic does not exist.
var ErrNoTopic = errors.New("no such topic")

// ErrClosed says that the log has been closed.
var ErrClosed = errors.New("the log is closed")

// ErrFenced says that a shard has a newer owner.
var ErrFenced = errors.New("the shard has a newer owner")

// OutOfRangeError says that an offset is not in its shard.
type OutOfRangeError struct {
	Topic  string
	Shard  int
	Offset int64
	Kept   Bounds
}

func (e *OutOfRangeError) Error() string {
	return fmt.Sprintf("offset %d of topic %s shard %d is outside retention: the first offset still available is %d and the next to be written is %d",
		e.Offset, e.Topic, e.Shard, e.Kept.First, e.Kept.End)
}

// Scan calls visit for each record of a shard from an offset up to its present end, and returns
// the offset at which to go on.
func Scan(ctx context.Context, l Log, topic string, shard int, from int64, visit func(Record) error) (int64, error) {
	bounds, err := l.Bounds(ctx, topic, shard)
	if err != nil {
		return from, err
	}
	if from == bounds.End || from == Oldest && bounds.First == bounds.End {
		return bounds.End, nil
	}
	reader, err := l.Read(ctx, topic, shard, from)
	if err != nil {
		return from, err
	}
	defer reader.Close()
	// A key that was overwritten and compacted before the reader opened now lies past the first end.
	if bounds, err = l.Bounds(ctx, topic, shard); err != nil {
		return from, err
	}
	if reader.Offset() == bounds.End {
		return bounds.End, nil
	}
	for {
		records, err := reader.Next(ctx)
		if err != nil {
			return from, err
		}
		for _, r := range records {
			if err := visit(r); err != nil {
				return from, err
			}
		}
		if reader.Offset() >= bounds.End {
			return reader.Offset(), nil
		}
	}
}
