package query

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/ordered"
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
	blocks  sync.Pool
	abandon context.CancelFunc // ends a read that waits for the server
}

func openResult(output io.Reader, abandon context.CancelFunc) (*result, error) {
	r := &result{lines: bufio.NewReader(output), abandon: abandon}
	var header [2][]string
	for i := range header {
		line, err := r.endLine(nil)
		if errors.Is(err, io.EOF) && i == 0 {
			return r, nil
		}
		if err != nil {
			return nil, err
		}
		for field := range bytes.SplitSeq(line[:len(line)-1], []byte("\t")) {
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

// endLine appends up to the next line end. It gives io.EOF if the output ends between two lines.
func (r *result) endLine(text []byte) ([]byte, error) {
	for len(text) < maxRowBytes {
		part, err := r.lines.ReadSlice('\n')
		text = append(text, part...)
		switch {
		case errors.Is(err, io.EOF) && len(text) > 0 && text[len(text)-1] != '\n':
			return nil, errors.New("the result from ClickHouse ends in the middle of a row; run the query again")
		case !errors.Is(err, bufio.ErrBufferFull):
			return text, err
		}
	}
	return nil, fmt.Errorf("a row of the result is longer than %d MiB; split it up, for example with arrayJoin", maxRowBytes>>20)
}

// cut emits blocks of whole lines, none of which is empty.
func (r *result) cut(emit func(*[]byte) error) error {
	for {
		block, ok := r.blocks.Get().(*[]byte)
		if !ok {
			block = new(make([]byte, 0, 2*batchBytes))
		}
		text, err := (*block)[:0], error(nil)
		for len(text) < batchBytes && err == nil {
			var n int
			n, err = r.lines.Read(text[len(text):batchBytes])
			text = text[:len(text)+n]
		}
		if err == nil || errors.Is(err, io.EOF) {
			text, err = r.endLine(text)
		}
		done := errors.Is(err, io.EOF)
		if *block = text; len(text) > 0 && (err == nil || done) {
			err = emit(block)
		} else if done {
			err = nil
		}
		if err != nil || done {
			return err
		}
	}
}

// eachBlock passes blocks of lines through work on every core, and then to use in order. work may
// overwrite its block, which lives until use returns.
func eachBlock[T any](ctx context.Context, r *result, work func(*parser, []byte) (T, error), use func(T) error) error {
	type worked struct {
		block *[]byte
		value T
	}
	var failure error // the first of work or use, which the cancelled read must not hide
	var failed sync.Once
	fail := func(err error) error {
		if err != nil && !errors.Is(err, errUnreadable) {
			failed.Do(func() { failure = err; r.abandon() })
		}
		return err
	}
	parsers := make([]*parser, runtime.GOMAXPROCS(0))
	err := ordered.Map(ctx, len(parsers),
		func(_ context.Context, emit func(*[]byte) error) error { return r.cut(emit) },
		func(worker int, block *[]byte) (worked, error) {
			if parsers[worker] == nil {
				parsers[worker] = newParser(r.columns)
			}
			value, err := work(parsers[worker], *block)
			return worked{block, value}, fail(err)
		},
		func(w worked) error {
			defer r.blocks.Put(w.block)
			return fail(use(w.value))
		})
	if errors.Is(err, errUnreadable) { // the server's own error may be what could not be read
		if _, serverErr := io.CopyN(io.Discard, r.lines, 1<<20); serverErr != nil && !errors.Is(serverErr, io.EOF) {
			return serverErr
		}
	}
	return cmp.Or(failure, err)
}
