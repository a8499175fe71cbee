package query

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/format/text"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/render"
)

const (
	nullMarker    = `\N`
	byteOrderMark = "\xef\xbb\xbf"
)

var (
	errNeedsEscape = errors.New(`it holds a separator, a line end or just \N, which Hive would misread; add --escape`)
	errNoSpelling  = errors.New("in Hive text, a nested value with just one empty or NULL part reads back as another value; wrap the column in toJSONString()")
)

// lineWriter spells rows for LazySimpleSerDe, and refuses any that would read back differently.
type lineWriter struct {
	properties map[string]string
	separators []byte
	escape     bool
	suspect    [256]bool // the bytes that may not be able to stand in a value as they are
}

func newLineWriter(delimiter string, escape bool) (*lineWriter, error) {
	w := &lineWriter{properties: map[string]string{}, escape: escape}
	if delimiter != "" {
		if unquoted, err := strconv.Unquote(`"` + delimiter + `"`); err == nil {
			delimiter = unquoted
		}
		// Hive unescapes only strings, so a delimiter must occur in no number and no time.
		if len(delimiter) != 1 || !strings.Contains("\x01\t,;|^~", delimiter) {
			return nil, fault.Usagef(`--delimiter %q cannot be used; give \001, \t, or one of , ; | ^ ~`, delimiter)
		}
		w.properties["field.delim"] = delimiter
	}
	if escape {
		w.properties["escape.delim"], w.properties["serialization.escape.crlf"] = `\`, "true"
	}
	w.separators = text.Separators(w.properties)
	for _, c := range append([]byte("\n\r\\"), w.separators[:maxLevels]...) {
		w.suspect[c] = true
	}
	return w, nil
}

// levels is the number of separators that a type takes.
func levels(t hive.Type) int {
	switch t.Kind {
	case hive.Array:
		return 1 + levels(*t.Elem)
	case hive.Map:
		return 2 + max(levels(*t.Key), levels(*t.Elem))
	case hive.Struct:
		deepest := 0
		for _, f := range t.Fields {
			deepest = max(deepest, levels(f.Type))
		}
		return 1 + deepest
	default:
		return 0
	}
}

// maxLevels is the nesting that Hive reads unless a table's properties extend it.
const maxLevels = 8

func checkNesting(columns []hive.Column) error {
	for _, c := range columns {
		if levels(c.Type) >= maxLevels {
			return fault.Usagef("column %q is nested too deeply for Hive text; wrap it in toJSONString()", c.Name)
		}
	}
	return nil
}

// appendLine adds a row.
func (w *lineWriter) appendLine(to []byte, columns []arrow.Array, names []hive.Column, row int) ([]byte, error) {
	for i, a := range columns {
		var err error
		if to, err = w.appendValue(to, a, row, 1); err != nil {
			return nil, fmt.Errorf("a value of column %q cannot be written: %w", names[i].Name, err)
		}
		to = append(to, w.separators[0])
	}
	to[len(to)-1] = '\n'
	return to, nil
}

// appendValue adds a value that stands within the first depth separators.
func (w *lineWriter) appendValue(to []byte, values arrow.Array, row, depth int) (_ []byte, err error) {
	if values.IsNull(row) {
		return append(to, nullMarker...), nil
	}
	start, parts := len(to), 0
	add := func(a arrow.Array, i int64, separator, depth int) {
		if parts++; parts > 1 {
			to = append(to, w.separators[separator])
		}
		if err == nil {
			to, err = w.appendValue(to, a, int(i), depth)
		}
	}
	switch a := values.(type) {
	case *array.List:
		for i, end := a.ValueOffsets(row); i < end; i++ {
			add(a.ListValues(), i, depth, depth+1)
		}
	case *array.Map:
		for i, end := a.ValueOffsets(row); i < end; i++ {
			add(a.Keys(), i, depth, depth+2)
			add(a.Items(), i, depth+1, depth+2)
		}
	case *array.Struct:
		for i := range a.NumField() {
			add(a.Field(i), int64(row), depth, depth+1)
		}
	default:
		return w.escapeTail(render.AppendText(to, values, row), start, w.separators[:depth])
	}
	readsAsEmpty := values.DataType().ID() == arrow.LIST && parts == 1 && len(to) == start
	if err == nil && (readsAsEmpty || string(to[start:]) == nullMarker) {
		err = errNoSpelling
	}
	return to, err
}

// escapeTail escapes the value in to[start:].
func (w *lineWriter) escapeTail(to []byte, start int, separators []byte) ([]byte, error) {
	if !w.escape && string(to[start:]) == nullMarker {
		return to, errNeedsEscape
	}
	for start < len(to) && !w.suspect[to[start]] {
		start++
	}
	end := len(to)
	for _, c := range to[start:] { // the escaped form is built after the plain one, then moved over it
		if c == '\n' || c == '\r' || c == '\\' && w.escape || slices.Contains(separators, c) {
			if !w.escape {
				return to, errNeedsEscape
			}
			to = append(to, '\\')
			switch c {
			case '\n':
				c = 'n'
			case '\r':
				c = 'r'
			}
		}
		to = append(to, c)
	}
	return append(to[:start], to[end:]...), nil
}
