package text

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/format"
)

// MaxLineBytes is the longest line that is read, without its end.
const MaxLineBytes = 64 << 20

// Padding is the number of bytes past its length that a block's Data has room for, so that loops
// may load whole words.
const Padding = 64

// ErrLineExtended means that a last line was read without its end, and more text has since been
// added to that line.
var ErrLineExtended = errors.New("text was added to the last line after that line had been read")

// Block is a run of whole lines.
type Block struct {
	Start, End format.Position
	Data       []byte // every line ends with one LF, whatever ended it in the file
	buffer     *memory.Buffer
}

// Rows is the number of lines.
func (b Block) Rows() int { return int(b.End.Row - b.Start.Row) }

// EachRun hands the block's lines to visit a few hundred at a time, as the positions of their LFs
// in Data.
func (b Block) EachRun(visit func(ends []int32)) { eachScan(b.Data, '\n', visit) }

// Release lets Data be used again.
func (b Block) Release() { b.buffer.Release() }

// Lines cuts a file into lines as Hadoop does: LF, CR and CRLF each end one, and the last needs no
// end. It decompresses, and leaves out a byte order mark and the header and footer lines.
type Lines struct {
	source  *source
	path    string
	growing bool
	skip    int64 // lines still to be left out at the start
	footer  int
	at      format.Position

	held     []byte // read from the source, but not yet part of a block
	consumed int64  // the source's bytes before held
	previous byte   // the byte before held
	atStart  bool
	done     bool
	failure  error // final, since the bytes of the failed step are lost
}

// OpenLines reads the lines of a file. Of the options it uses Properties, From and Growing.
func OpenLines(in format.Input, o format.Options) (*Lines, error) {
	l, err := openLines(in, o)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Path, err)
	}
	return l, nil
}

func openLines(in format.Input, o format.Options) (*Lines, error) {
	header, footer, err := skippedLines(o.Properties)
	if err != nil {
		return nil, err
	}
	tailable := Tailable(in.Path, o.Properties)
	l := &Lines{path: in.Path, growing: o.Growing && tailable, footer: footer, at: o.From, previous: '\n'}
	// Before the first row there may be half a header, so reading starts over.
	if l.atStart = o.From.Row == 0 || !tailable; l.atStart {
		l.skip = int64(header) + o.From.Row
	} else {
		l.consumed = o.From.Offset
		if l.previous, err = byteBefore(in, o.From.Offset); err != nil {
			return nil, err
		}
	}
	l.source, err = openSource(in, l.consumed)
	return l, err
}

// Close frees the reader. Blocks stay usable.
func (l *Lines) Close() error { return l.source.close() }

// Next returns about size bytes of lines, and at most maxRows, or io.EOF. Only the last block may
// be empty.
func (l *Lines) Next(size, maxRows int) (Block, error) {
	for !l.done && l.failure == nil {
		b, err := l.cut(min(max(size, 1), MaxLineBytes), max(maxRows, 1))
		if err != nil {
			l.failure = fmt.Errorf("%s: %w", l.path, err)
			break
		}
		if b.Rows() > 0 || l.done && b.End != b.Start {
			l.at = b.End
			return b, nil
		}
		b.Release()
	}
	return Block{}, cmp.Or(l.failure, io.EOF)
}

// cut takes the next lines, which may be none.
func (l *Lines) cut(size, maxRows int) (Block, error) {
	buffer, data, err := l.fill(size)
	if err != nil {
		return Block{}, err
	}
	start, err := l.lead(data)
	if err != nil {
		return Block{}, err
	}
	end := start + lastLineEnd(data[start:])
	if err := l.checkLength(data[start:]); err != nil {
		return Block{}, err
	}
	l.done = l.source.ended
	if l.done && !l.growing {
		end = len(data)
	}
	for ; l.skip > 0 && start < end; l.skip-- {
		start += lineLength(data[start:end])
	}
	end = start + withoutLastLines(data[start:end], l.footer)
	rows, hasCR := countLines(data[start:end])
	if rows > maxRows {
		rows, end, l.done = maxRows, start+firstLines(data[start:end], maxRows), false
	}
	if len(data)-end > 2*MaxLineBytes && rows == 0 {
		return Block{}, fmt.Errorf("the footer lines pass %d MiB; lower %s", 2*MaxLineBytes>>20, footerProperty)
	}

	l.held = append(l.held[:0], data[end:]...)
	l.consumed += int64(end)
	if end > 0 {
		l.atStart = false
		if isLineEnd(data[end-1]) {
			l.previous = data[end-1]
		}
	}
	return Block{Start: l.at, End: l.position(rows), Data: endWithLF(data[start:end], hasCR), buffer: buffer}, nil
}

// fill returns the held bytes followed by new ones.
func (l *Lines) fill(size int) (*memory.Buffer, []byte, error) {
	const spare = Padding + 1 // for a last LF
	if size >= 1<<16 {
		size -= spare // a power of two then stays in its own class of pooled buffers
	}
	if held := len(l.held); held > size/2 && withoutLastLines(l.held[:lastLineEnd(l.held)], l.footer) == 0 {
		size = held + min(held+1, MaxLineBytes/4) // a long line
	}
	size = max(size, len(l.held), len(byteOrderMark))

	buffer := column.NewBuffer(min(size, len(l.held)+l.source.likely()) + spare)
	filled := copy(buffer.Bytes(), l.held)
	for {
		n, err := l.source.read(buffer.Bytes()[filled : buffer.Len()-spare])
		if filled += n; err != nil || filled == size || l.source.ended {
			return buffer, buffer.Bytes()[:filled], err
		}
		buffer.ResizeNoShrink(min(size, 4*filled) + spare)
	}
}

const byteOrderMark = "\xef\xbb\xbf"

// lead returns how many of the first bytes belong to no new line.
func (l *Lines) lead(data []byte) (int, error) {
	switch {
	case len(data) == 0:
	case l.atStart && bytes.HasPrefix(data, []byte(byteOrderMark)):
		return len(byteOrderMark), nil
	case l.previous == '\r' && data[0] == '\n':
		return 1, nil
	case isLineEnd(l.previous):
	case isLineEnd(data[0]):
		return lineLength(data), nil
	default:
		return 0, ErrLineExtended
	}
	return 0, nil
}

func (l *Lines) checkLength(data []byte) error {
	for row := l.at.Row + 1; len(data) > MaxLineBytes; row++ {
		n := lineLength(data)
		if n > MaxLineBytes && !isLineEnd(data[MaxLineBytes]) {
			return fmt.Errorf("row %d is longer than the limit of %d MiB; check that the file is text", row, MaxLineBytes>>20)
		}
		data = data[n:]
	}
	return nil
}

func (l *Lines) position(rows int) format.Position {
	p := format.Position{Offset: l.consumed, Row: l.at.Row + int64(rows)}
	if l.done && !l.growing {
		p.Offset = l.source.size
	} else if l.source.decompressor != nil {
		p.Offset = min(l.source.offset, l.source.size-1)
	}
	p.Offset = max(p.Offset, l.at.Offset)
	return p
}
