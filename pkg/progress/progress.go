// Package progress is ingest's account of what it has read. It is written to a compacted topic in
// the same transaction as the rows.
package progress

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"time"

	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/stored"
)

const version = 1

// The records' keys, or how they start.
const (
	keyPulse     = "pulse"
	keyPartition = "partition/"
	keyFile      = "file/"
)

// ShardOf is the shard whose owner reads a Hive partition.
func ShardOf(partition string, shards int) int {
	return int(crc32.ChecksumIEEE([]byte(partition)) % uint32(shards))
}

// Partition is the progress of a Hive partition's latest generation.
type Partition struct {
	Name       string `json:"name"`
	Generation string `json:"generation,omitempty"` // empty if the partition was held before any began
	Extends    bool   `json:"extends,omitempty"`
	Replaces   bool   `json:"replaces,omitempty"` // the target has older rows that its seal removes
	Sealed     bool   `json:"sealed,omitempty"`
	Expired    bool   `json:"expired,omitempty"`
	Dropped    bool   `json:"dropped,omitempty"` // from Hive

	Counts
	// Adopted counts the rows that a load or an earlier life of the pipeline left in the target.
	Adopted int64 `json:"adopted,omitempty"`
	// RejectedUnder is the intake.Plan's Strictness when a row was first rejected, or 0.
	RejectedUnder uint64    `json:"rejected_under,omitempty"`
	NextOrder     int64     `json:"next_order"` // the rank of the next new file
	Active        time.Time `json:"active"`     // when rows were last read

	Backlog int64 `json:"backlog,omitempty"` // bytes listed and not read
	Hold    *Hold `json:"hold,omitempty"`

	// The latest requests that have been taken up.
	Reloaded string `json:"reloaded,omitempty"`
	Retried  string `json:"retried,omitempty"`
}

// Counts says what became of the rows read. A generation that extends another goes on from its counts.
type Counts struct {
	Read     int64 `json:"read"`
	Rejected int64 `json:"rejected,omitempty"` // Cleaned ones included
	Cleaned  int64 `json:"cleaned,omitempty"`  // dropped by a clean rule
	// Notes counts the values that did not arrive as written, by what happened and then by column.
	Notes map[string]map[string]int64 `json:"notes,omitempty"`
}

// Note counts n values of a column.
func (c *Counts) Note(what, column string, n int64) {
	if n == 0 {
		return
	}
	if c.Notes == nil {
		c.Notes = map[string]map[string]int64{}
	}
	if c.Notes[what] == nil {
		c.Notes[what] = map[string]int64{}
	}
	c.Notes[what][column] += n
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Read, c.Rejected, c.Cleaned = c.Read+other.Read, c.Rejected+other.Rejected, c.Cleaned+other.Cleaned
	for what, columns := range other.Notes {
		for column, n := range columns {
			c.Note(what, column, n)
		}
	}
}

// Hold is why ingest has stopped reading a partition.
type Hold struct {
	Reason string    `json:"reason"`
	Remedy string    `json:"remedy"`
	Since  time.Time `json:"since"`
}

// File is how far one file has been read in its partition's latest generation.
type File struct {
	ID       storage.FileID  `json:"id"`
	Path     string          `json:"path"` // as last listed
	Order    int64           `json:"order"`
	Position format.Position `json:"position"`
	// Known is how many of the file's bytes an earlier generation has loaded already.
	Known int64 `json:"known,omitempty"`

	// Checked is how many bytes must stay as they are, and Sample is a hash of the first and the
	// last of them.
	Checked int64  `json:"checked"`
	Sample  uint64 `json:"sample"`

	// Listed is the listing that the file was last read by. While a Done file is listed the same, it
	// is not opened.
	ListedSize int64 `json:"listed_size"`
	ListedTime int64 `json:"listed_time"` // in nanoseconds since 1970
	Done       bool  `json:"done,omitempty"`
}

// Pulse shows that a shard's owner is watching the table.
type Pulse struct {
	At   time.Time `json:"at"`
	Idle bool      `json:"idle"` // it has read all that it can
	// Backlog is the bytes listed and not read, outside held partitions, and Since is when the
	// oldest of them were first seen.
	Backlog int64     `json:"backlog,omitempty"`
	Since   time.Time `json:"since,omitzero"`
}

// PulseInterval is the longest time between pulses.
const PulseInterval = 10 * time.Second

// Writer makes the records of one shard.
type Writer struct {
	Topic string
	Shard int
}

func (w Writer) put(key string, value any) log.Record {
	return log.Record{Topic: w.Topic, Shard: w.Shard, Key: []byte(key), Value: stored.Encode(version, value)}
}

func fileKey(partition string, id storage.FileID) string {
	return fmt.Sprintf("%s%d/%s", keyFile, id, partition)
}

// Pulse stores a pulse.
func (w Writer) Pulse(p Pulse) log.Record { return w.put(keyPulse, p) }

// Partition stores a partition's progress.
func (w Writer) Partition(p *Partition) log.Record { return w.put(keyPartition+p.Name, p) }

// File stores a file's progress.
func (w Writer) File(partition string, f *File) log.Record { return w.put(fileKey(partition, f.ID), f) }

// Forget deletes a file's progress.
func (w Writer) Forget(partition string, id storage.FileID) log.Record {
	return log.Record{Topic: w.Topic, Shard: w.Shard, Key: []byte(fileKey(partition, id))}
}

// Book is the content of one shard of a progress topic.
type Book struct {
	Pulse      Pulse
	Partitions map[string]*Partition
	Files      map[string]map[storage.FileID]*File // by partition; nil if they are not wanted
}

// NewBook makes an empty book.
func NewBook(withFiles bool) *Book {
	b := &Book{Partitions: map[string]*Partition{}}
	if withFiles {
		b.Files = map[string]map[storage.FileID]*File{}
	}
	return b
}

// Apply takes in a record.
func (b *Book) Apply(r log.Record) error {
	var err error
	switch key := string(r.Key); {
	case key == keyPulse:
		b.Pulse = Pulse{} // what the record leaves out is zero
		err = stored.Decode(version, r.Value, &b.Pulse)
	case strings.HasPrefix(key, keyPartition):
		p := new(Partition)
		err = stored.Decode(version, r.Value, p)
		b.Partitions[p.Name] = p
	case strings.HasPrefix(key, keyFile) && b.Files != nil:
		err = b.applyFile(key[len(keyFile):], r.Value)
	}
	if err != nil {
		return fmt.Errorf("topic %s shard %d offset %d: %w", r.Topic, r.Shard, r.Offset, err)
	}
	return nil
}

func (b *Book) applyFile(key string, value []byte) error {
	number, partition, _ := strings.Cut(key, "/")
	id, err := strconv.ParseUint(number, 10, 64)
	if err != nil {
		return err
	}
	if value == nil {
		delete(b.Files[partition], storage.FileID(id))
		return nil
	}
	if b.Files[partition] == nil {
		b.Files[partition] = map[storage.FileID]*File{}
	}
	f := new(File)
	b.Files[partition][storage.FileID(id)] = f
	return stored.Decode(version, value, f)
}
