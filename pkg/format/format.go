// Package format is the contract between the readers of Hive's file formats and their callers.
package format

import (
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/hive"
)

// Input is one file. ReadAt is safe for concurrent use.
type Input struct {
	io.ReaderAt
	Path string // for messages; its suffix picks a text file's codec
	Size int64
}

// Position is a place between two rows of a file, from which a reader can go on.
type Position struct {
	// Offset is the number of the file's bytes consumed. It is exact in plain text. Other readers
	// resume by Row, and give an estimate for progress that reaches the file's size at its end.
	Offset int64 `json:"offset"`
	Row    int64 `json:"row"` // rows before this place
}

// Options says what to read from a file.
type Options struct {
	Columns    []hive.Column     // every column of the table, without the partition keys
	Select     []int             // the indexes in Columns to decode, in the order wanted
	Properties map[string]string // hive.Storage.Properties
	Zone       *time.Location    // the zone of Hive's wall clock, for files that store instants; never nil
	From       Position          // the End of an earlier chunk, or zero
	// ChunkBytes is the rough size of a chunk's decoded values. It is asked before every chunk, so
	// that a caller can steer it.
	ChunkBytes func() int
	// Growing says that a writer may add to the file, so a last line without its end is left unread.
	Growing bool
	Clean   LineRules // for text only
}

// LineRules tidy a line of text before it is split into fields.
type LineRules struct {
	CollapseWhitespace bool // trim the line, and turn each run of white space into one blank
	Fields             int  // if not 0, drop lines with any other number of fields
}

// Reader cuts a file into chunks. Its errors, and those of its chunks, name the file.
type Reader interface {
	// Next returns the following chunk, or io.EOF. The last chunk may have no rows.
	Next() (Chunk, error)
	// Close frees the reader. Chunks already returned stay usable. It does not close the input.
	Close() error
}

// Chunk is a run of rows. Chunks of one file may be decoded concurrently, each at most once.
type Chunk struct {
	Start, End Position
	Decode     func() (*Batch, error)
}

// Batch is a decoded chunk.
type Batch struct {
	Rows    int           // End.Row - Start.Row of its chunk
	Columns []arrow.Array // one for each of Options.Select, typed as hive.Type.Arrow says
	// Unparsed counts, for each of Columns, the text that became NULL because it does not parse.
	// It is nil when there was none.
	Unparsed []int64
	// Dropped lists, in order, the rows that a LineRules rule drops. They are in Columns as empty lines.
	Dropped []DroppedLine
	// LikelyDelimiter is set when the text seems to be split by this character rather than by the
	// table's delimiter.
	LikelyDelimiter string
}

// DroppedLine is a row that a LineRules rule drops.
type DroppedLine struct {
	Row    int // in its batch
	Text   string
	Reason string
}

// Release lets the batch's buffers be used again. Leaving it out costs only speed.
func (b *Batch) Release() {
	for _, c := range b.Columns {
		c.Release()
	}
	b.Columns = nil
}
