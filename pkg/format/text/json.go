package text

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/hive"
)

// jsonSyntax is JsonSerDe: each line is one object.
type jsonSyntax struct {
	scalars
	row         splitter
	columns     int
	emptyIsNull bool // an empty line is a row of NULLs, not an error
	ignoreExtra bool
	stringify   bool // a string column takes an object or array as its text
	rawBinary   bool
}

func newJSON(o format.Options) (*jsonSyntax, error) {
	flag := func(name string, fallback bool) bool {
		if text, ok := o.Properties[name]; ok {
			return strings.EqualFold(text, "true")
		}
		return fallback
	}
	j := &jsonSyntax{
		columns:     len(o.Columns),
		emptyIsNull: flag("text.null.empty.line", false),
		ignoreExtra: flag("text.ignore.extra.fields", true),
		stringify:   flag("json.stringify.complex.fields", true),
		rawBinary:   strings.EqualFold(o.Properties["json.binary.format"], "rawstring"),
	}
	j.row = j.structSplitter(o.Columns)
	var err error
	j.scalars, err = newScalars(o)
	return j, err
}

func (j *jsonSyntax) delimiter() string { return "" }

func (j *jsonSyntax) countFields(line []byte) (count int) {
	if start := skipSpace(line, 0); start < len(line) && line[start] == '{' {
		// A line that is not JSON is reported when it is split.
		_, _ = walkJSON(line, start, 0, func([]byte, int, int, int) error { count++; return nil })
	}
	return count
}

func (j *jsonSyntax) split(g *grid, data []byte, from, to int) error {
	return g.splitEach(func(bounds []int32, data []byte, start, end int) ([]int32, error) {
		switch at := skipSpace(data[:end], start); {
		case at < end && data[at] == '{':
			return j.row(bounds, data, at, end)
		case start == end && !j.emptyIsNull:
			return nil, errors.New("the line is empty, which JsonSerDe refuses; remove it, or set text.null.empty.line to true")
		case start < end && string(trimJava(data[at:end])) != "null":
			return nil, fmt.Errorf("%s is not a JSON object; JsonSerDe needs one whole object on each line", excerpt(data[start:end]))
		}
		for range j.columns {
			bounds = missing(bounds)
		}
		return bounds, nil
	}, j.columns, data, from, to)
}

func (j *jsonSyntax) plan(t hive.Type) (*plan, error) {
	p := &plan{Type: t, null: marker{"null", true}, lastKeyWins: true}
	switch t.Kind {
	case hive.Union:
		return nil, errors.New("JsonSerDe cannot read a uniontype")
	case hive.Struct:
		p.split = j.structSplitter(t.Fields)
	case hive.Array, hive.Map:
		p.split = j.repeatedSplitter(t)
	default:
		p.convert = j.converter(t)
	}
	parts, err := partsOf(t)
	if err != nil {
		return nil, err
	}
	for _, part := range parts {
		child, err := j.plan(part)
		if err != nil {
			return nil, err
		}
		p.children = append(p.children, child)
	}
	return p, nil
}

// checkShape refuses an object or array where the type has none, and the reverse, as Hive does.
func (j *jsonSyntax) checkShape(t *hive.Type, value []byte) error {
	var ok bool
	switch first := value[0]; {
	case first == 'n' || t.Kind == hive.String && j.stringify:
		ok = true
	case first == '{':
		ok = t.Kind == hive.Struct || t.Kind == hive.Map
	case first == '[':
		ok = t.Kind == hive.Array
	default:
		ok = t.Kind < hive.Array
	}
	if !ok {
		return fmt.Errorf("%s cannot be read as %s; correct the line or the column's type", excerpt(value), t)
	}
	return nil
}

func (j *jsonSyntax) repeatedSplitter(t hive.Type) splitter {
	return func(bounds []int32, data []byte, start, end int) ([]int32, error) {
		_, err := walkJSON(data[:end], start, 0, func(key []byte, keyStart, start, end int) error {
			if t.Kind == hive.Map {
				bounds = present(bounds, keyStart, keyStart+len(key))
			}
			bounds = present(bounds, start, end)
			return j.checkShape(t.Elem, data[start:end])
		})
		return bounds, err
	}
}

// structSplitter matches keys to fields in any letter case, and _col0, _col1 and so on by position.
func (j *jsonSyntax) structSplitter(fields []hive.Column) splitter {
	places := make(map[string]int, 2*len(fields))
	for i := range fields {
		places["_col"+strconv.Itoa(i)] = i
	}
	for i, f := range fields {
		places[f.Name] = i
	}
	return func(bounds []int32, data []byte, start, end int) ([]int32, error) {
		first, place := len(bounds), -1
		for range fields {
			bounds = missing(bounds)
		}
		_, err := walkJSON(data[:end], start, 0, func(key []byte, _, start, end int) error {
			if next := place + 1; next < len(fields) && string(key[1:len(key)-1]) == fields[next].Name {
				place = next // keys mostly come in the table's order
			} else if found, ok := placeOf(places, key); ok {
				place = found
			} else if j.ignoreExtra {
				return nil
			} else {
				return fmt.Errorf("the key %s is not in the table, and text.ignore.extra.fields is false", excerpt(key[1:len(key)-1]))
			}
			present(bounds[:first+2*place], start, end)
			return j.checkShape(&fields[place].Type, data[start:end])
		})
		return bounds, err
	}
}

func placeOf(places map[string]int, key []byte) (int, bool) {
	var room [128]byte
	name := appendUnquoted(room[:0], key)
	var high byte
	for i, c := range name {
		high |= c
		name[i] |= byte(0x20 * one(c-'A' < 26))
	}
	if high >= 0x80 {
		name = bytes.ToLower(name)
	}
	place, ok := places[string(name)]
	return place, ok
}

// excerpt quotes the start of a user's text for a message.
func excerpt(text []byte) string { return fmt.Sprintf("%.60q", text) }
