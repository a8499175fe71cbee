package text

import (
	"bytes"
	"fmt"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/format"
)

// isBlank is true for a space, tab, vertical tab or form feed. A line holds no LF or CR.
func isBlank(c byte) bool { return c == ' ' || c-'\t' <= '\f'-'\t' }

// Collapse appends a line to dst, trimmed, with each run of white space turned into one blank, and
// counts the words. A run that holds keep becomes that character instead.
func Collapse(dst, line []byte, keep byte) (out []byte, words int) {
	gap := byte(' ')
	for i := 0; i < len(line); {
		if isBlank(line[i]) {
			if line[i] == keep {
				gap = keep
			}
			i++
			continue
		}
		if words > 0 {
			dst = append(dst, gap)
		}
		start := i
		for i < len(line) && !isBlank(line[i]) {
			i++
		}
		dst, gap = append(dst, line[start:i]...), ' '
		words++
	}
	return dst, words
}

// applyRules returns the tidied lines, and lists in the batch those to drop.
func (d *decoder) applyRules(data []byte, batch *format.Batch) (out column.Vector[byte]) {
	keep := byte(' ')
	if delimiter := d.syntax.delimiter(); len(delimiter) == 1 {
		keep = delimiter[0] // a table split by tabs would otherwise lose all its columns
	}
	out.Reserve(len(data) + Padding)
	row := 0
	for line := range bytes.Lines(data) {
		line = line[:len(line)-1]
		start := len(out.Items)
		if d.clean.CollapseWhitespace {
			out.Items, _ = Collapse(out.Items, line, keep)
		} else {
			out.Items = append(out.Items, line...)
		}
		if want := d.clean.Fields; want != 0 {
			count := 0
			if len(out.Items) > start {
				count = d.syntax.countFields(out.Items[start:])
			}
			if count != want {
				reason := fmt.Sprintf("clean.fields is %d, and the line has %d", want, count)
				batch.Dropped = append(batch.Dropped, format.DroppedLine{Row: row, Text: string(appendValidUTF8(nil, line)), Reason: reason})
				out.Items = out.Items[:start] // so that its text is not counted as unparsed
			}
		}
		out.Items = append(out.Items, '\n')
		row++
	}
	return out
}

// likelyDelimiter names another character if no line holds the declared delimiter, and nine lines
// in ten split into about the right number of fields by the other.
func likelyDelimiter(data []byte, declared string, columns int) string {
	if columns < 2 || declared == "" || bytes.Contains(data, []byte(declared)) {
		return ""
	}
	best, bestExact := "", -1
	for _, candidate := range []string{",", "\t", "\x01", "|", ";", "\x1f", " "} {
		var lines, near, exact int
		for line := range bytes.Lines(data) {
			if len(line) > 1 {
				count := bytes.Count(line, []byte(candidate)) + 1
				lines++
				exact += one(count == columns)
				near += one(count >= max(2, columns-columns/4) && count <= columns+max(1, columns/4))
			}
		}
		if candidate == " " { // prose is full of blanks, so they need better evidence
			near = exact * one(lines >= 5)
		}
		if lines > 0 && 10*near >= 9*lines && exact > bestExact {
			best, bestExact = candidate, exact
		}
	}
	return best
}
