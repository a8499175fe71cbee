package text

import (
	"bytes"
	"errors"
	"unicode"
	"unicode/utf8"

	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/hive"
)

// csv is OpenCSVSerde, with the quirks of opencsv 2.3. It sees one line at a time.
type csv struct {
	values                   *lazy
	separator, quote, escape rune
	columns                  int
}

func newCSV(o format.Options) (*csv, error) {
	char := func(name string, fallback rune) rune {
		for _, r := range o.Properties[name] {
			return r
		}
		return fallback
	}
	c := &csv{separator: char("separatorChar", ','), quote: char("quoteChar", '"'), escape: char("escapeChar", '"'), columns: len(o.Columns)}
	if c.escape == '"' { // Hive takes the writer's default to mean the reader's default
		c.escape = '\\'
	}
	if c.separator == c.quote || c.separator == c.escape || c.quote == c.escape {
		return nil, errors.New("the table's separatorChar, quoteChar and escapeChar must differ")
	}
	var err error
	if c.values, err = newLazy(format.Options{Zone: o.Zone}); err == nil {
		c.values.null = marker{}
	}
	return c, err
}

// plan honours the type that it is given, although Hive makes every column of such a table a string.
func (c *csv) plan(t hive.Type) (*plan, error) { return c.values.plan(t) }

func (c *csv) delimiter() string { return string(c.separator) }

func (c *csv) split(g *grid, data []byte, from, to int) error {
	run := data[from:to]
	if c.separator < utf8.RuneSelf && len(run) <= 4*maxRunBytes && run[0] != '\n' &&
		!bytes.ContainsRune(run, c.quote) && !bytes.ContainsRune(run, c.escape) && !bytes.Contains(run, []byte("\n\n")) {
		g.splitAt(byte(c.separator), c.columns, false, data, from, to)
		return nil
	}
	g.unquoted.Resize(len(run) + Padding)
	out := g.unquoted.Items[:0]
	err := g.splitEach(func(bounds []int32, data []byte, start, end int) ([]int32, error) {
		full := len(bounds) + 2*c.columns
		out = c.unquote(out, data[start:end], func(start, end int) {
			if len(bounds) < full {
				bounds = present(bounds, start, end)
			}
		})
		for len(bounds) < full {
			bounds = missing(bounds)
		}
		return bounds, nil
	}, c.columns, data, from, to)
	g.data = g.unquoted.Items
	return err
}

func (c *csv) countFields(line []byte) (count int) {
	c.unquote(nil, line, func(int, int) { count++ })
	return count
}

// unquote appends a line's fields to out, and reports where each lies. An empty line has none, and
// a field whose quote stays open is lost.
func (c *csv) unquote(out, line []byte, field func(start, end int)) []byte {
	var inQuotes, inField bool
	start, previous := len(out), rune(-1)
	for i := 0; i < len(line); {
		r, size := utf8.DecodeRune(line[i:])
		if r != c.escape && r != c.quote && (r != c.separator || inQuotes) {
			end := i + size
			for end < len(line) && c.ordinary(line[end]) {
				end++
			}
			previous = r
			if end > i+size {
				previous = rune(line[end-1])
			}
			out, inField, i = append(out, line[i:end]...), true, end
			continue
		}
		next, nextSize := utf8.DecodeRune(line[i+size:])
		protects := (inQuotes || inField) && nextSize > 0 && (next == c.quote || r == c.escape && next == c.escape)
		switch {
		case r == c.separator:
			field(start, len(out))
			start, inField = len(out), false
		case protects:
			out = append(out, line[i+size:i+size+nextSize]...)
			inField = inField != (r == c.quote)
			r, size = next, size+nextSize
		case r == c.quote:
			// A quote in the middle of a field is kept, unless only white space stands before it.
			if previous != c.separator && nextSize > 0 && next != c.separator && pastThirdUnit(line[:i]) {
				if len(out) > start && len(bytes.TrimLeftFunc(out[start:], isJavaSpace)) == 0 {
					out = out[:start]
				} else {
					out = append(out, line[i:i+size]...)
				}
			}
			inQuotes, inField = !inQuotes, !inField
		}
		previous, i = r, i+size
	}
	if !inQuotes && len(line) > 0 {
		field(start, len(out))
	}
	return out
}

func (c *csv) ordinary(b byte) bool {
	r := rune(b)
	return b < utf8.RuneSelf && r != c.separator && r != c.quote && r != c.escape
}

// pastThirdUnit reports whether Java needs three or more chars for the text.
func pastThirdUnit(text []byte) bool {
	units := 0
	for _, r := range string(text[:min(len(text), 12)]) {
		units += 1 + one(r > 0xffff)
	}
	return units > 2
}

func isJavaSpace(r rune) bool {
	switch r {
	case 0x85, 0xa0, 0x2007, 0x202f:
		return false
	}
	return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f
}
