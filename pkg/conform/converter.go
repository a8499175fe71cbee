package conform

import (
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/hive"
)

// converter turns arrays of one Hive type into arrays for one ClickHouse type.
type converter interface {
	output() arrow.DataType
	// convert takes data with no offset and returns the like, which the caller releases. The
	// result has NULLs only where the ClickHouse type allows them.
	convert(in arrow.ArrayData, n *notes) arrow.ArrayData
}

// rules is what the converters of one column share.
type rules struct {
	column       string
	zone         *time.Location
	defaultNulls bool
	clamp        bool
	// whole is the column's type with the part being converted swapped for another, for advice.
	// It is nil at the top.
	whole func(part chtype.Type) chtype.Type
}

func (r rules) converter(from hive.Type, to chtype.Type) (converter, error) {
	switch {
	case from.Kind == hive.Array && to.Kind == chtype.Array:
		return r.list(from, to)
	case from.Kind == hive.Map && to.Kind == chtype.Map:
		return r.pairs(from, to)
	case (from.Kind == hive.Struct || from.Kind == hive.Union) && to.Kind == chtype.Tuple:
		return r.tuple(from, to)
	}
	s := &scalar{to: to, defaultNulls: r.defaultNulls}
	s.nullReason = fmt.Sprintf("%s takes no NULL; make it Nullable, or set sink.nulls: default", to)
	s.blankReason = "the text is blank, and " + s.nullReason
	switch {
	case from.Kind >= hive.Array || to.Nested():
	case alwaysFits(from, to):
		s.out = from.Arrow()
	case to.Kind == chtype.String:
		s.out, s.values = arrow.BinaryTypes.String, spelled(from)
	default:
		if f := r.filler(from, to); f != nil {
			s.out, s.values, s.zero = f.out, f.fill, f.zero
			if f.spell != nil {
				return &respelled{s, f.spell}, nil
			}
		}
	}
	if s.out == nil {
		return nil, fmt.Errorf("%s does not go into %s", from, to)
	}
	return s, nil
}

// within returns the rules for a part of a nested type. swap builds that type around another part.
func (r rules) within(swap func(part chtype.Type) chtype.Type) rules {
	outer := r
	r.whole = func(part chtype.Type) chtype.Type { return outer.columnWith(swap(part)) }
	return r
}

func (r rules) columnWith(part chtype.Type) chtype.Type {
	if r.whole == nil {
		return part
	}
	return r.whole(part)
}

// alwaysFits reports whether ClickHouse's own cast keeps every value of from.
func alwaysFits(from hive.Type, to chtype.Type) bool {
	switch to.Kind {
	case chtype.String:
		return isText(from) || from.Kind == hive.Binary
	case chtype.Bool, chtype.UInt:
		return from.Kind == hive.Boolean
	case chtype.Int:
		return from.Kind == hive.Boolean || isInteger(from) && bitsOf(from) <= to.Bits
	case chtype.Float:
		return isFloat(from) && bitsOf(from) <= to.Bits || isInteger(from) && bitsOf(from) <= to.Bits/2
	case chtype.Decimal:
		return from.Kind == hive.Decimal && from.Scale <= to.Scale && from.Precision-from.Scale <= to.Precision-to.Scale
	default:
		return false
	}
}

func isText(t hive.Type) bool {
	return t.Kind == hive.String || t.Kind == hive.Varchar || t.Kind == hive.Char
}

func isInteger(t hive.Type) bool { return hive.TinyInt <= t.Kind && t.Kind <= hive.BigInt }

func isFloat(t hive.Type) bool { return t.Kind == hive.Float || t.Kind == hive.Double }

func isNumeric(t hive.Type) bool { return hive.Boolean <= t.Kind && t.Kind <= hive.Decimal }

func bitsOf(t hive.Type) int {
	if fixed, ok := t.Arrow().(arrow.FixedWidthDataType); ok {
		return fixed.BitWidth()
	}
	return 0
}
