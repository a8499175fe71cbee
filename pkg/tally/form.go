package tally

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/hive"
)

// form is a family of types whose keys are laid out alike.
type form uint8

const (
	formWord form = iota
	formText
	formDecimal
	formTimestamp
	formList
	formStruct
)

func formOf(t hive.Type) form {
	switch t.Kind {
	case hive.String, hive.Varchar, hive.Char, hive.Binary:
		return formText
	case hive.Decimal:
		return formDecimal
	case hive.Timestamp, hive.TimestampLocalTZ:
		return formTimestamp
	case hive.Array, hive.Map:
		return formList
	case hive.Struct, hive.Union:
		return formStruct
	default:
		return formWord
	}
}

// isNarrowDecimal reports whether t is a decimal whose values fit a word.
func isNarrowDecimal(t hive.Type) bool { return t.Kind == hive.Decimal && t.Precision <= 18 }

// childTypes are the parts of a list's element, of a map's entry, or of a struct or union.
func childTypes(t hive.Type) []hive.Type {
	var types []hive.Type
	switch t.Kind {
	case hive.Array:
		return []hive.Type{*t.Elem}
	case hive.Map:
		return []hive.Type{*t.Key, *t.Elem}
	case hive.Union:
		types = append(types, hive.Type{Kind: hive.TinyInt})
	}
	for _, f := range t.Fields {
		types = append(types, f.Type)
	}
	return types
}

// checkType accepts a column whose values have the keys that they would have as t.
func checkType(t hive.Type, a arrow.Array) error {
	want, found := t.Arrow(), a.DataType()
	fits := want.ID() == found.ID()
	switch {
	case formOf(t) == formText:
		fits = found.ID() == arrow.STRING || found.ID() == arrow.BINARY || arrow.TypeEqual(found, column.DictionaryType)
	case arrow.IsSignedInteger(want.ID()):
		fits = arrow.IsSignedInteger(found.ID())
	case fits && t.Kind == hive.Decimal:
		decimal := found.(*arrow.Decimal128Type)
		fits = int(decimal.Scale) == t.Scale && (!isNarrowDecimal(t) || decimal.Precision <= 18)
	}
	if !fits {
		return fmt.Errorf("values of Arrow type %s cannot be taken as Hive's %s", found, t)
	}
	return nil
}

// Layout is the same for two specs if the keys of one mean the same under the other.
func (s Spec) Layout() string {
	if s.Value == nil {
		return layoutOf(s.Key)
	}
	return layoutOf(s.Key) + ":" + layoutOf([]hive.Type{*s.Value})
}

func layoutOf(types []hive.Type) string {
	parts := make([]string, len(types))
	for i, t := range types {
		switch form := formOf(t); {
		case form == formText:
			parts[i] = "text"
		case form == formDecimal:
			parts[i] = fmt.Sprintf("decimal(%d)", t.Scale)
		case form == formList || form == formStruct:
			parts[i] = fmt.Sprintf("%s<%s>", t.Kind, layoutOf(childTypes(t)))
		case arrow.IsSignedInteger(t.Arrow().ID()):
			parts[i] = "integer"
		default:
			parts[i] = t.Kind.String()
		}
	}
	return strings.Join(parts, ",")
}
