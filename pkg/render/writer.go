// Package render prints rows, values and progress for people and for programs.
package render

import (
	"io"
	"os"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/term"

	"github.com/hivetail/hivetail/pkg/fault"
)

// Format is a way to print rows.
type Format string

// The kinds of Format.
const (
	Table Format = "table" // aligned, under a header
	TSV   Format = "tsv"   // no header; NULL is \N; tabs, line ends and backslashes are escaped
	JSONL Format = "jsonl" // one object a line
)

// ParseFormat reads the value of --format. No name means Table if out is a terminal, else TSV.
func ParseFormat(name string, out io.Writer) (Format, error) {
	switch format := Format(strings.ToLower(name)); {
	case format == Table || format == TSV || format == JSONL:
		return format, nil
	case name != "":
		return "", fault.Usagef("unknown --format %q; use table, tsv or jsonl", name)
	case IsTerminal(out):
		return Table, nil
	default:
		return TSV, nil
	}
}

// IsTerminal reports whether out is a terminal.
func IsTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

const (
	flushBytes = 64 << 10
	pieceBytes = 256 << 10
	// A dictionary can stand for far more text than it holds; the rest is spelled as it is written.
	maxPreparedBytes = 24 << 20
)

// Writer prints rows. Call Flush after the last.
type Writer struct {
	out    io.Writer
	format Format
	style  style
	keys   [][]byte // of JSONL: what stands before each value
	grid   *grid    // of Table
	buffer []byte
	pieces sync.Pool // of Prepared
}

// NewWriter prints rows whose columns have these names.
func NewWriter(out io.Writer, format Format, names []string) *Writer {
	w := &Writer{out: out, format: format, style: style{null: `\N`, escapes: tsvEscapes}}
	switch format {
	case Table:
		w.grid, w.style = newGrid(names), style{null: "NULL", escapes: terminalEscapes}
	case JSONL:
		w.style = jsonStyle
		for _, name := range names {
			w.keys = append(w.keys, appendKey(nil, name))
		}
	case TSV:
		if IsTerminal(out) {
			w.style.escapes = terminalTSVEscapes
		}
	}
	return w
}

// Write prints a batch: one array for each name, all of one length. The arrays' types may differ
// from batch to batch, and they are not kept.
func (w *Writer) Write(columns []arrow.Array) error { return w.writeFrom(columns, 0) }

func (w *Writer) writeFrom(columns []arrow.Array, row int) error {
	if len(columns) == 0 || row == columns[0].Len() {
		return nil
	}
	spellers := w.spellers(columns)
	for rows := columns[0].Len(); row < rows; row++ {
		if w.buffer = w.appendRow(w.buffer, spellers, row); len(w.buffer) >= flushBytes {
			if err := w.drain(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Prepared is a batch for which as much of the work as possible has been done.
type Prepared struct {
	pieces []*[]byte     // whole rows
	rest   []arrow.Array // what is left to spell, from the row next on
	next   int
}

// Prepare spells a batch for WritePrepared. It is safe to call from many goroutines, also during
// a write. The columns must live until they are written.
func (w *Writer) Prepare(columns []arrow.Array) Prepared {
	p := Prepared{rest: columns}
	if w.format == Table || len(columns) == 0 {
		return p
	}
	spellers, rows := w.spellers(columns), columns[0].Len()
	for size := 0; p.next < rows && size < maxPreparedBytes; {
		piece, ok := w.pieces.Get().(*[]byte)
		if !ok {
			piece = new(make([]byte, 0, pieceBytes+flushBytes))
		}
		text, row := (*piece)[:0], p.next
		for ; row < rows && len(text) < pieceBytes; row++ {
			text = w.appendRow(text, spellers, row)
		}
		*piece, p.pieces, p.next, size = text, append(p.pieces, piece), row, size+len(text)
	}
	return p
}

// WritePrepared is Write for what Prepare returned.
func (w *Writer) WritePrepared(p Prepared) error {
	for _, piece := range p.pieces {
		if err := w.WriteSpelled(*piece); err != nil {
			return err
		}
		w.pieces.Put(piece)
	}
	return w.writeFrom(p.rest, p.next)
}

// WriteSpelled prints whole rows that are already as this writer would spell them.
func (w *Writer) WriteSpelled(rows []byte) error {
	if len(w.buffer)+len(rows) < flushBytes {
		w.buffer = append(w.buffer, rows...)
		return nil
	}
	if err := w.drain(); err != nil {
		return err
	}
	_, err := w.out.Write(rows)
	return err
}

func (w *Writer) spellers(columns []arrow.Array) []speller {
	spellers := make([]speller, len(columns))
	for i, a := range columns {
		if spellers[i] = newSpeller(a, w.style, true); w.format == JSONL {
			spellers[i].key = w.keys[i]
		}
	}
	return spellers
}

func (w *Writer) appendRow(dst []byte, columns []speller, row int) []byte {
	switch w.format {
	case Table:
		return w.grid.appendValues(dst, columns, row)
	case JSONL:
		return append(appendObject(dst, columns, row), '\n')
	default:
		// A nested value has no tab or line end, and stays valid JSON.
		for i := range columns {
			dst = append(columns[i].append(dst, row), '\t')
		}
		dst[len(dst)-1] = '\n'
		return dst
	}
}

// Flush prints the rows that are held back.
func (w *Writer) Flush() error {
	if w.grid != nil {
		w.buffer = w.grid.appendHeld(w.buffer)
	}
	return w.drain()
}

func (w *Writer) drain() error {
	if len(w.buffer) == 0 {
		return nil
	}
	_, err := w.out.Write(w.buffer)
	w.buffer = w.buffer[:0]
	return err
}
