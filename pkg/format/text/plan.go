package text

import (
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/hive"
)

// A converter appends to dst the value that a text stands for, laid out as in Arrow (a boolean is
// one byte). It reports false if the text does not parse.
type converter func(dst, text []byte) ([]byte, bool)

// A splitter appends the bounds of the parts of data[start:end], two entries for each: the
// elements of an array, the keys and values of a map in turn, or every field of a struct.
type splitter func(bounds []int32, data []byte, start, end int) ([]int32, error)

// marker is the text that stands for NULL.
type marker struct {
	text string
	set  bool
}

// matches also reports true for a missing field.
func (m *marker) matches(data []byte, start, length int) bool {
	return length < 0 || length == len(m.text) && m.set && string(data[start:start+length]) == m.text
}

// plan says how a column, or a part of a nested one, is read.
type plan struct {
	hive.Type
	null marker

	convert converter // of a scalar; nil for a string that is taken as it is

	split       splitter // of a nested type
	children    []*plan
	lastKeyWins bool // of a map

	// A column of strings learns across the chunks of its file.
	plainChunks atomic.Int32 // chunks to go before a dictionary is tried again
	lastEntries atomic.Int32 // the size of the latest dictionary
	lastBytes   atomic.Int32 // the size of the latest strings
}

// builder makes one column of one batch.
type builder interface {
	add(f fields) error
	finish() (data arrow.ArrayData, unparsed int64)
}

// newColumn is newBuilder for a top-level column, which may become a dictionary.
func (p *plan) newColumn(rows int, budget *int) builder {
	if p.isText() && rows >= minDictionaryRows && p.plainChunks.Add(-1) < 0 {
		p.plainChunks.Store(0)
		return newDictionaryBuilder(p, rows)
	}
	return p.newBuilder(rows, budget)
}

// newBuilder expects about rows values. Nested builders take their elements' bytes from budget.
func (p *plan) newBuilder(rows int, budget *int) builder {
	switch {
	case p.split != nil:
		return newNestedBuilder(p, rows, budget)
	case p.width() == 0:
		return newStringBuilder(p, rows)
	}
	return newFixedBuilder(p, rows)
}

func (p *plan) isText() bool {
	return p.Kind == hive.String || p.Kind == hive.Varchar || p.Kind == hive.Char
}

// width is the size of a converter's result, or 0 if that varies.
func (p *plan) width() int {
	switch p.Kind {
	case hive.Boolean, hive.TinyInt:
		return 1
	case hive.SmallInt:
		return 2
	case hive.Int, hive.Float, hive.Date:
		return 4
	case hive.BigInt, hive.Double:
		return 8
	case hive.Decimal, hive.Timestamp, hive.TimestampLocalTZ:
		return 16
	}
	return 0
}

// leastBytes is what a row takes, however short its text.
func (p *plan) leastBytes() int {
	size := max(p.width(), 4)
	switch p.Kind {
	case hive.Char:
		size += p.Length
	case hive.Struct, hive.Union:
		for _, c := range p.children {
			size += c.leastBytes()
		}
	}
	return size
}
