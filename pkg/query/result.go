package query

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/chtype"
)

// wireFormat is text, since in Arrow ClickHouse loses what a value means: an Enum becomes a
// number, a UUID becomes bytes, and some types cannot be sent at all. It is spelt as TabSeparated is,
// but has no totals or extremes after the rows, which could not be told from rows of one column.
const wireFormat = "CustomSeparatedWithNamesAndTypes"

const (
	batchBytes  = 256 << 10
	maxRowBytes = 256 << 20
)

type resultColumn struct {
	name string
	of   chtype.Type
}

// newResultColumn takes a type that hivetail does not know as the text that ClickHouse prints.
func newResultColumn(name, typeName string) resultColumn {
	of, err := chtype.Parse(typeName)
	if err != nil {
		of = chtype.Type{Kind: chtype.String, Nullable: true}
	}
	return resultColumn{name, of}
}

func namesOf(columns []resultColumn) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	return names
}

// result is a statement's output while it arrives. It has no columns if there is no output.
type result struct {
	columns []resultColumn
	lines   *bufio.Reader
	long    []byte
}

func openResult(output io.Reader) (*result, error) {
	r := &result{lines: bufio.NewReaderSize(output, batchBytes)}
	var header [2][]string
	for i := range header {
		line, err := r.line()
		if errors.Is(err, io.EOF) && i == 0 {
			return r, nil
		}
		if err != nil {
			return nil, err
		}
		for field := range bytes.SplitSeq(line, []byte("\t")) {
			header[i] = append(header[i], string(unescape(field)))
		}
	}
	if len(header[0]) != len(header[1]) {
		return nil, fmt.Errorf("ClickHouse sent %d names for %d columns", len(header[0]), len(header[1]))
	}
	for i, name := range header[0] {
		r.columns = append(r.columns, newResultColumn(name, header[1][i]))
	}
	return r, nil
}

// line returns the next line without its end, valid until the next call, or io.EOF.
func (r *result) line() ([]byte, error) {
	r.long = r.long[:0]
	for len(r.long) < maxRowBytes {
		part, err := r.lines.ReadSlice('\n')
		r.long = append(r.long, part...)
		switch {
		case err == nil:
			return r.long[:len(r.long)-1], nil
		case errors.Is(err, io.EOF) && len(r.long) > 0:
			return nil, errors.New("the result from ClickHouse ends in the middle of a row; run the query again")
		case !errors.Is(err, bufio.ErrBufferFull):
			return nil, err
		}
	}
	return nil, fmt.Errorf("a row of the result is longer than %d MiB; split it up, for example with arrayJoin", maxRowBytes>>20)
}

// each hands over the rows in batches, none of which is empty or outlives its call.
func (r *result) each(use func([]arrow.Array) error) error {
	builders := make([]array.Builder, len(r.columns))
	for i, c := range r.columns {
		builders[i] = array.NewBuilder(memory.DefaultAllocator, arrowType(c.of))
	}
	for held := 0; ; {
		line, err := r.line()
		done := errors.Is(err, io.EOF)
		if !done {
			if held += len(line) + 1; err == nil {
				err = r.appendRow(builders, line)
			}
			if err != nil {
				return err
			}
		}
		if held >= batchBytes || done && held > 0 {
			columns := make([]arrow.Array, len(builders))
			for i, b := range builders {
				columns[i] = b.NewArray()
			}
			if err := use(columns); err != nil {
				return err
			}
			held = 0
		}
		if done {
			return nil
		}
	}
}

func (r *result) appendRow(builders []array.Builder, line []byte) error {
	for i, c := range r.columns {
		field, rest, more := bytes.Cut(line, []byte("\t"))
		if more != (i < len(builders)-1) {
			return r.unreadable(fmt.Errorf("a row does not have %d columns", len(builders)))
		}
		if err := appendField(builders[i], c.of, field); err != nil {
			return r.unreadable(fmt.Errorf("column %q: %w", c.name, err))
		}
		line = rest
	}
	return nil
}

// unreadable prefers the server's own error, whose text may be what could not be read.
func (r *result) unreadable(cause error) error {
	if _, err := io.CopyN(io.Discard, r.lines, 1<<20); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return fmt.Errorf("cannot read the result from ClickHouse: %w", cause)
}
