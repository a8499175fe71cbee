package text

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/hive"
)

// lazy is LazySimpleSerDe.
type lazy struct {
	scalars
	separators []byte // by depth
	null       marker
	columns    int
	rest       bool // the last column keeps the remaining delimiters
	escaped    bool
	escape     byte
}

func newLazy(o format.Options) (*lazy, error) {
	l := &lazy{
		separators: Separators(o.Properties),
		null:       marker{`\N`, true},
		columns:    len(o.Columns),
		rest:       strings.EqualFold(o.Properties["serialization.last.column.takes.rest"], "true"),
	}
	if text, ok := o.Properties["serialization.null.format"]; ok {
		l.null.text = text
	}
	if _, l.escaped = o.Properties["escape.delim"]; l.escaped {
		l.escape = byteProperty(o.Properties, '\\', "escape.delim")
	}
	var err error
	l.scalars, err = newScalars(o)
	return l, err
}

// Separators lists LazySimpleSerDe's separators by depth. The first is between columns.
func Separators(properties map[string]string) []byte {
	separators := []byte{
		byteProperty(properties, 1, "field.delim", "serialization.format"),
		byteProperty(properties, 2, "collection.delim", "colelction.delim"), // Hive 2 has the second spelling
		byteProperty(properties, 3, "mapkey.delim"),
	}
	for c := 4; c < 256; c++ {
		if c < ' ' && !strings.ContainsRune("\t\n\f\r\x1b", rune(c)) || c >= 128 {
			separators = append(separators, byte(c))
		}
	}
	return separators
}

// byteProperty reads the first of the properties that is set, as a number if it is one, or else as
// the low byte of its first UTF-16 unit.
func byteProperty(properties map[string]string, fallback byte, names ...string) byte {
	for _, name := range names {
		if text, ok := properties[name]; ok {
			if text == "" {
				break
			}
			if n, err := strconv.ParseInt(text, 10, 8); err == nil {
				return byte(n)
			}
			return byte(utf16.Encode([]rune(text))[0])
		}
	}
	return fallback
}

func (l *lazy) delimiter() string { return string(l.separators[:1]) }

func (l *lazy) split(g *grid, data []byte, from, to int) error {
	// A scan's result is four times the size of its text, which is too much for a very long line.
	if to-from > 4*maxRunBytes || l.escaped && bytes.IndexByte(data[from:to], l.escape) >= 0 {
		return g.splitEach(l.structSplitter(l.separators[0], l.columns, l.rest), l.columns, data, from, to)
	}
	g.splitAt(l.separators[0], l.columns, l.rest, data, from, to)
	return nil
}

func (l *lazy) countFields(line []byte) (count int) {
	for at := 0; at <= len(line); at = l.find(line, at, l.separators[0]) + 1 {
		count++
	}
	return count
}

// find returns the position of the next separator that is not escaped, or len(data).
func (l *lazy) find(data []byte, at int, separator byte) int {
	if !l.escaped {
		return indexFrom(data, at, separator)
	}
	for ; at < len(data) && data[at] != separator; at++ {
		at += one(data[at] == l.escape)
	}
	return min(at, len(data))
}

// indexFrom returns the position of the next c, or len(data).
func indexFrom(data []byte, at int, c byte) int {
	if i := bytes.IndexByte(data[at:], c); i >= 0 {
		return at + i
	}
	return len(data)
}

func (l *lazy) plan(t hive.Type) (*plan, error) { return l.planAt(t, 1) }

func (l *lazy) planAt(t hive.Type, depth int) (*plan, error) {
	p := &plan{Type: t, null: l.null}
	parts, err := partsOf(t)
	if err != nil {
		return nil, err
	}
	if len(parts) == 0 {
		if p.convert = l.converter(t); p.isText() && l.escaped {
			p.convert = l.unescaping(p.convert)
		}
		return p, nil
	}
	below := depth + 1 + one(t.Kind == hive.Map)
	if below > len(l.separators) {
		return nil, fmt.Errorf("the type needs more than the %d levels of separators that Hive has", len(l.separators))
	}
	switch separator := l.separators[depth]; t.Kind {
	case hive.Array:
		p.split = l.arraySplitter(separator)
	case hive.Map:
		p.split = l.mapSplitter(separator, l.separators[depth+1])
	case hive.Struct:
		p.split = l.structSplitter(separator, len(parts), false)
	default:
		p.split = l.unionSplitter(separator, len(t.Fields))
	}
	for _, part := range parts {
		child, err := l.planAt(part, below)
		if err != nil {
			return nil, err
		}
		p.children = append(p.children, child)
	}
	if t.Kind == hive.Union {
		p.children[0].null = marker{}
	}
	return p, nil
}

// partsOf lists the types within t, in the order of its Arrow type.
func partsOf(t hive.Type) (parts []hive.Type, err error) {
	switch t.Kind {
	case hive.Array:
		return []hive.Type{*t.Elem}, nil
	case hive.Map:
		if t.Key.Kind >= hive.Array {
			return nil, errors.New("a map's key must be of a primitive type")
		}
		return []hive.Type{*t.Key, *t.Elem}, nil
	case hive.Union:
		parts = append(parts, hive.Type{Kind: hive.TinyInt})
	}
	for _, f := range t.Fields {
		parts = append(parts, f.Type)
	}
	return parts, nil
}

func (l *lazy) arraySplitter(separator byte) splitter {
	return func(bounds []int32, data []byte, start, end int) ([]int32, error) {
		for at := start; start < end && at <= end; {
			next := l.find(data[:end], at, separator)
			bounds, at = present(bounds, at, next), next+1
		}
		return bounds, nil
	}
}

func (l *lazy) mapSplitter(separator, keySeparator byte) splitter {
	return func(bounds []int32, data []byte, start, end int) ([]int32, error) {
		for at := start; start < end && at <= end; {
			next := l.find(data[:end], at, separator)
			keyEnd := l.find(data[:next], at, keySeparator)
			bounds, at = present(present(bounds, at, keyEnd), keyEnd+1, next), next+1
		}
		return bounds, nil
	}
}

func (l *lazy) structSplitter(separator byte, count int, rest bool) splitter {
	return func(bounds []int32, data []byte, at, end int) ([]int32, error) {
		for i := range count {
			next := end
			if at <= end && (!rest || i < count-1) {
				next = l.find(data[:end], at, separator)
			}
			bounds, at = present(bounds, at, next), next+1
		}
		return bounds, nil
	}
}

func (l *lazy) unionSplitter(separator byte, alternatives int) splitter {
	return func(bounds []int32, data []byte, start, end int) ([]int32, error) {
		first := len(bounds)
		for range 1 + alternatives {
			bounds = missing(bounds)
		}
		tagEnd := l.find(data[:end], start, separator)
		tag, ok := parseInteger(data[start:tagEnd])
		if !ok || tagEnd == end || tag < 0 || tag >= int64(min(alternatives, 128)) {
			return bounds, errNoValue
		}
		present(bounds[:first], start, tagEnd)
		present(bounds[:first+2+2*int(tag)], tagEnd+1, end)
		return bounds, nil
	}
}

// unescaping drops escape characters and then converts as next does.
func (l *lazy) unescaping(next converter) converter {
	if next == nil {
		next = convertString
	}
	return func(dst, text []byte) ([]byte, bool) {
		if bytes.IndexByte(text, l.escape) < 0 {
			return next(dst, text)
		}
		plain := dst
		for i := 0; i < len(text); i++ {
			c := text[i]
			if c == l.escape && i+1 < len(text) {
				i++
				switch c = text[i]; c {
				case 'n':
					c = '\n'
				case 'r':
					c = '\r'
				}
			}
			plain = append(plain, c)
		}
		return reconvert(next, plain, len(dst))
	}
}
