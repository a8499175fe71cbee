package render

import (
	"bytes"
	"io"
	"regexp"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/mattn/go-runewidth"
)

// A table's first rows are held back to measure its columns, up to these bounds. A wider value
// further down widens its column from there on.
const (
	heldRows  = 2000
	heldBytes = 4 << 20
	// maxPadding keeps one huge value from padding every other row to its width.
	maxPadding = 200
)

type cell struct {
	end   int // in grid.text
	width int
	right bool
}

// grid aligns cells in columns.
type grid struct {
	widths  []int
	right   []bool // whether a column's header is aligned right, as its numbers are
	text    []byte
	cells   []cell
	started bool // the header has been printed
}

func newGrid(names []string) *grid {
	g := &grid{widths: make([]int, len(names)), right: make([]bool, len(names))}
	for _, name := range names {
		g.add(append(g.text, name...), false)
	}
	return g
}

// add takes g.text with the next cell's text appended.
func (g *grid) add(text []byte, right bool) {
	start, column := len(g.text), len(g.cells)%len(g.widths)
	g.text = escapeTail(text, start, terminalEscapes)
	added := g.text[start:]
	width := runewidth.StringWidth(unsafe.String(unsafe.SliceData(added), len(added)))
	g.cells = append(g.cells, cell{end: len(g.text), width: width, right: right})
	g.widths[column] = max(g.widths[column], min(width, maxPadding))
	g.right[column] = g.right[column] || right
}

func (g *grid) appendValues(dst []byte, columns []arrow.Array, row int) []byte {
	for _, a := range columns {
		id := a.DataType().ID()
		g.add(AppendText(g.text, a, row), arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id))
	}
	if len(g.cells) >= heldRows*len(columns) || len(g.text) >= heldBytes {
		return g.appendHeld(dst)
	}
	return dst
}

func (g *grid) appendHeld(dst []byte) []byte {
	start := 0
	for i, c := range g.cells {
		column := i % len(g.widths)
		padding := g.widths[column] - c.width
		if c.right || !g.started && g.right[column] {
			dst, padding = appendBlanks(dst, padding), 0
		}
		dst = appendBlanks(append(dst, g.text[start:c.end]...), max(padding, 0)+2)
		start = c.end
		if column < len(g.widths)-1 {
			continue
		}
		dst = append(bytes.TrimRight(dst, " "), '\n')
		if !g.started {
			dst, g.started = g.appendRule(dst), true
		}
	}
	g.text, g.cells = g.text[:0], g.cells[:0]
	return dst
}

func (g *grid) appendRule(dst []byte) []byte {
	rules := make([]string, len(g.widths))
	for i, width := range g.widths {
		rules[i] = strings.Repeat("-", width)
	}
	return append(append(dst, strings.Join(rules, "  ")...), '\n')
}

func appendBlanks(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, ' ')
	}
	return dst
}

var figurePattern = regexp.MustCompile(`^-?\d[\d,]*(\.\d+)?%?$`)

// Strings prints an aligned table of text, with figures to the right. A short row is filled up
// with empty cells.
func Strings(out io.Writer, header []string, rows [][]string) error {
	g := newGrid(header)
	for _, row := range rows {
		for i := range header {
			var text string
			if i < len(row) {
				text = row[i]
			}
			g.add(append(g.text, text...), figurePattern.MatchString(text))
		}
	}
	_, err := out.Write(g.appendHeld(nil))
	return err
}
