// Package ledger records what dedup and the sink did with each generation. A stage writes its
// entries in the transaction that did the work, to the ledger shard with its own shard's number, so
// they are exact and can be read while the stage is down.
package ledger

import (
	"context"
	"fmt"
	"strings"

	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/stored"
	"github.com/hivetail/hivetail/pkg/topics"
)

const version = 1

// Entry is one stage's account of one generation on one shard. The stage deletes it once the
// generation has been superseded.
type Entry struct {
	Stage      topics.Stage `json:"stage"`
	Shard      int          `json:"shard"`
	Partition  string       `json:"partition"`
	Generation string       `json:"generation"`
	Extends    bool         `json:"extends,omitempty"`
	Sealed     bool         `json:"sealed,omitempty"`
	Expired    bool         `json:"expired,omitempty"`

	// FirstOffset and LastOffset are those of the generation's first and latest record in the
	// stage's input. Records of other generations may lie between.
	FirstOffset int64 `json:"first_offset"`
	LastOffset  int64 `json:"last_offset"`

	Rows       int64 `json:"rows"`                 // that the stage passed on, or loaded
	Duplicates int64 `json:"duplicates,omitempty"` // that dedup dropped
}

func (e *Entry) key() []byte { return []byte(string(e.Stage) + "/" + e.Generation) }

// Record stores the entry.
func (e *Entry) Record(topic string) log.Record {
	return log.Record{Topic: topic, Shard: e.Shard, Key: e.key(), Value: stored.Encode(version, e)}
}

// Tombstone deletes the entry.
func (e *Entry) Tombstone(topic string) log.Record {
	return log.Record{Topic: topic, Shard: e.Shard, Key: e.key()}
}

// Book is one stage's entries on one shard, by generation.
type Book map[string]*Entry

// Apply takes in a record of the ledger topic, if it is the stage's.
func (b Book) Apply(stage topics.Stage, r log.Record) error {
	generation, ours := strings.CutPrefix(string(r.Key), string(stage)+"/")
	if !ours {
		return nil
	}
	if r.Value == nil {
		delete(b, generation)
		return nil
	}
	entry := new(Entry)
	if err := stored.Decode(version, r.Value, entry); err != nil {
		return fmt.Errorf("topic %s shard %d offset %d: %w", r.Topic, r.Shard, r.Offset, err)
	}
	b[generation] = entry
	return nil
}

// Load reads a stage's book for one shard.
func Load(ctx context.Context, l log.Log, topic string, stage topics.Stage, shard int) (Book, error) {
	book := Book{}
	_, err := log.Scan(ctx, l, topic, shard, log.Oldest, func(r log.Record) error { return book.Apply(stage, r) })
	return book, err
}
