package orc

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hivetail/hivetail/pkg/format/columnar"
	"github.com/hivetail/hivetail/pkg/format/evolve"
	"github.com/hivetail/hivetail/pkg/hive"
)

const maxTypes = 1 << 20

// kinds lists ORC's types by their number.
var kinds = [...]hive.Kind{
	hive.Boolean, hive.TinyInt, hive.SmallInt, hive.Int, hive.BigInt, hive.Float, hive.Double, hive.String,
	hive.Binary, hive.Timestamp, hive.Array, hive.Map, hive.Struct, hive.Union, hive.Decimal, hive.Date,
	hive.Varchar, hive.Char, hive.TimestampLocalTZ,
	hive.Binary, hive.Binary, // geometry and geography
}

// fileType is a node of a file's schema.
type fileType struct {
	id       int64
	kind     hive.Kind
	scale    int64 // of a decimal, as is digits; Hive 0.11 declared neither
	digits   int64
	children []*fileType
	names    []string // of a struct's children
}

// parseSchema builds the tree, which the footer lists parents first.
func parseSchema(messages [][]byte) (*fileType, error) {
	next := int64(0)
	var parse func(id int64, depth int) (*fileType, error)
	parse = func(id int64, depth int) (*fileType, error) {
		if depth > columnar.MaxDepth {
			return nil, columnar.TooDeep()
		}
		if id != next || id >= int64(len(messages)) {
			return nil, columnar.Damagedf("its types do not form a tree")
		}
		next++
		t, children, err := parseType(messages[id])
		if err != nil {
			return nil, err
		}
		t.id = id
		for _, childID := range children {
			child, err := parse(childID, depth+1)
			if err != nil {
				return nil, err
			}
			t.children = append(t.children, child)
		}
		return t, nil
	}
	return parse(0, 0)
}

func parseType(message []byte) (t *fileType, children []int64, err error) {
	t = &fileType{kind: kinds[0]}
	err = eachField(message, func(f field) (err error) {
		switch f.number {
		case 1:
			if f.value >= int64(len(kinds)) {
				return fmt.Errorf("type number %d is unknown", f.value)
			}
			t.kind = kinds[f.value]
		case 2:
			children, err = appendRepeated(children, f)
		case 3:
			t.names = append(t.names, string(f.bytes))
		case 5:
			t.digits = f.value
		case 6:
			t.scale = f.value
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	want := 0
	switch t.kind {
	case hive.Array:
		want = 1
	case hive.Map:
		want = 2
	case hive.Struct:
		want = len(t.names)
	case hive.Union:
		want = min(len(children), 256)
	}
	if len(children) != want || t.scale > evolve.MaxPrecision {
		return nil, nil, columnar.Damagedf("its type %s is malformed", t.kind)
	}
	return t, children, nil
}

var unnamed = regexp.MustCompile(`^_col\d+$`)

// positional reports whether a struct's fields lack real names, as in what Hive wrote before 2.0.
func (t *fileType) positional() bool {
	return !slices.ContainsFunc(t.names, func(name string) bool { return !unnamed.MatchString(name) })
}

// field finds what holds the table's field, which is its index'th. It is nil if the file has none.
func (t *fileType) field(index int, name string, positional bool) *fileType {
	if !positional {
		index = evolve.FieldIndex(t.names, name)
	}
	if index < 0 || index >= len(t.children) {
		return nil
	}
	return t.children[index]
}

// transactional reports whether the struct is the wrapper that Hive puts around the rows of an
// ACID table.
func (t *fileType) transactional() bool {
	wrapper := []string{"operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"}
	return slices.EqualFunc(t.names, wrapper, strings.EqualFold)
}
