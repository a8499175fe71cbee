package chtype

import (
	"slices"

	"github.com/hivetail/hivetail/pkg/fault"
)

// Widens reports whether the type spelled is holds every value of the type spelled was, unchanged.
func Widens(was, is string) bool {
	from, fromErr := Parse(was)
	to, toErr := Parse(is)
	return was == is || fromErr == nil && toErr == nil && to.holds(from)
}

func (t Type) holds(from Type) bool {
	// Finer than microseconds, a DateTime64 covers fewer years.
	const finestFullRange = 6
	switch {
	case from.Nullable && !t.Nullable:
		return false
	case from.Bits > 64:
		// These wait in the log as bare bytes, which do not tell whether they have a sign.
		return t.Kind == from.Kind && t.Bits >= from.Bits
	case from.Kind == UInt && t.Kind == Int:
		return t.Bits > from.Bits
	case from.Kind == Date && t.Kind == Date32:
		return true
	case from.Kind == DateTime && t.Kind == DateTime64:
		return true
	case from.Kind != t.Kind:
		return false
	}
	switch t.Kind {
	case Decimal:
		return t.Scale >= from.Scale && t.Precision-t.Scale >= from.Precision-from.Scale
	case DateTime64:
		return t.Scale == from.Scale || t.Scale > from.Scale && t.Scale <= finestFullRange
	case Enum:
		return !slices.ContainsFunc(from.Members, func(m Member) bool { return !slices.Contains(t.Members, m) })
	case Array:
		return t.Elem.holds(*from.Elem)
	case Map:
		return t.Key.holds(*from.Key) && t.Elem.holds(*from.Elem)
	case Tuple:
		return slices.EqualFunc(t.Fields, from.Fields, func(a, b Field) bool { return a.Name == b.Name && a.Type.holds(b.Type) })
	default:
		return t.Bits >= from.Bits && t.Length == from.Length
	}
}

// CheckWidened refuses a change of type under which rows that were checked against the columns as
// they were might not fit them as they are. ClickHouse would cast those without a word.
func CheckWidened(table string, were, are []Column) error {
	for _, was := range were {
		i := slices.IndexFunc(are, func(c Column) bool { return c.Name == was.Name })
		if i >= 0 && !was.Computed() && !Widens(was.Type, are[i].Type) {
			return fault.Usagef("column %q of %s was %s when rows were checked against it, and is now %s, which may not hold them: change it back, or stop the pipeline and run `hivetail reset` on it",
				was.Name, table, was.Type, are[i].Type)
		}
	}
	return nil
}
