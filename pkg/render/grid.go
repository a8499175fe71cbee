package render

import (
	"bytes"
	"encoding/binary"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"
	"unsafe"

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
		g.addText(name, false)
	}
	return g
}

func (g *grid) addText(text string, right bool) {
	g.add(len(g.cells)%len(g.widths), escapeTail(append(g.text, text...), len(g.text), terminalEscapes), right)
}

// add takes g.text with the next cell's text appended and escaped.
func (g *grid) add(column int, text []byte, right bool) {
	width := widthOf(text[len(g.text):])
	g.text, g.cells = text, append(g.cells, cell{end: len(text), width: width, right: right})
	g.widths[column] = max(g.widths[column], min(width, maxPadding))
	g.right[column] = g.right[column] || right
}

// widthOf measures text that has no controls. Any width from maxPadding on is as good as another.
func widthOf(text []byte) int {
	const enough = 8 * maxPadding // bytes
	text = text[:min(len(text), enough)]
	for i, c := range text {
		if c >= utf8.RuneSelf {
			i = max(i-1, 0) // which a mark may join
			return i + runewidth.StringWidth(unsafe.String(&text[i], len(text)-i))
		}
	}
	return len(text)
}

func (g *grid) appendValues(dst []byte, columns []speller, row int) []byte {
	for i := range columns {
		g.add(i, columns[i].append(g.text, row), columns[i].number)
	}
	if len(g.cells) >= heldRows*len(columns) || len(g.text) >= heldBytes {
		return g.appendHeld(dst)
	}
	return dst
}

func (g *grid) appendHeld(dst []byte) []byte {
	start, column := 0, 0
	for _, c := range g.cells {
		padding := g.widths[column] - c.width
		if c.right || !g.started && g.right[column] {
			dst, padding = appendBlanks(dst, padding), 0
		}
		dst = appendBlanks(append(dst, g.text[start:c.end]...), max(padding, 0)+2)
		start = c.end
		if column++; column < len(g.widths) {
			continue
		}
		dst, column = append(bytes.TrimRight(dst, " "), '\n'), 0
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
	for ; n > 0; n -= 8 {
		dst = binary.LittleEndian.AppendUint64(dst, ' '*ones)[:len(dst)+min(n, 8)]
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
			g.addText(text, figurePattern.MatchString(text))
		}
	}
	_, err := out.Write(g.appendHeld(nil))
	return err
}
