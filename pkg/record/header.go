// Package record is the format of the records on the raw and rows topics.
package record

import "time"

// Version is the format version that this release writes.
const Version = 1

// Kind tells data from markers.
type Kind string

// Every shard sees a generation's records in this order: Begin, data, Seal, more data, and
// perhaps Expire. A generation that is superseded before its seal never gets one. No record of a
// generation follows the Begin of the next generation of its partition.
const (
	// Begin opens a generation.
	Begin Kind = "begin"
	// Data holds rows; its value is a Body.
	Data Kind = "data"
	// Known holds rows that are in the target already, from an earlier generation that this one
	// extends. Dedup adds them to its state, and forwards nothing.
	Known Kind = "known"
	// Seal says that the files listed at Begin have been sent, so the generation may replace its
	// predecessors. Its value lists those files; see EncodeFiles.
	Seal Kind = "seal"
	// Expire tells dedup to forget the generation's keys, counts and sets. Its rows stay, no data
	// follows, and it is not forwarded.
	Expire Kind = "expire"
)

// Header describes a record.
type Header struct {
	Kind      Kind
	Partition string // the Hive partition's name; empty in an unpartitioned table
	// Generation is a token that is never reused: lower-case letters and digits.
	Generation string
	// Seen is when ingest first saw the data, or wrote the marker.
	Seen time.Time

	// Extends, on Begin and Seal, says that the generation adds to the partition's rows in the
	// target. Otherwise it replaces whatever hivetail has loaded for the partition, if anything.
	Extends bool

	// Of Data and Known:
	File      string // the source file's URL
	FileOrder int64  // the file's rank within its generation
	FirstRow  int64  // rows in the file before the chunk that this record is from
	Rows      int    // in the body, those marked as duplicates included
}

// MaxRows bounds the rows of a record, so that a dictionary's indexes fit 16 bits.
const MaxRows = 1 << 16

// A body holds the target's columns, under the target's names, and these.
const (
	// FingerprintColumn, on raw with dedup, is each row's key fingerprint: fixed_size_binary(16).
	FingerprintColumn = "_hivetail_fingerprint"
	// PlaceColumn, on raw with collect, is each row's index in its chunk: int32. The source order is
	// that of (partition, FileOrder, FirstRow + place).
	PlaceColumn = "_hivetail_place"
	// HivePrefix, on raw, starts the name of a column that holds Hive's own values for counting or
	// collecting. It is left out when the target has those very values under the same name.
	HivePrefix = "_hivetail_hive."
	// KeepColumn, on rows, is false for a duplicate that was not worth cutting out: boolean. It is
	// left out when every row is kept.
	KeepColumn = "_hivetail_keep"
)

// ReservedRowBytes is the room for each row that ingest leaves in a raw record, for dedup to add
// the ID and KeepColumn.
const ReservedRowBytes = 9

// FileStamp says what was loaded from a source file, for a loader that has no other memory of it.
type FileStamp struct {
	ID      uint64
	Size    int64 // bytes loaded
	ModTime int64 // as listed, in nanoseconds since 1970
	// Sample is a hash of the first and last of the file's first Checked bytes.
	Checked int64
	Sample  uint64
}
