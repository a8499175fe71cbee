package clickhouse

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/column"
)

// wireType is the type under which an array's values are sent, for the server to cast to another.
func wireType(a arrow.Array, to chtype.Type) string {
	switch a := a.(type) {
	case *array.Map:
		return "Map(" + wireType(a.Keys(), partOf(to.Key)) + ", " + wireType(a.Items(), partOf(to.Elem)) + ")"
	case *array.List:
		return "Array(" + wireType(a.ListValues(), partOf(to.Elem)) + ")"
	case *array.Struct:
		// With no names, the elements are matched by their places.
		fields := make([]string, a.NumField())
		for i := range fields {
			var field chtype.Type
			if i < len(to.Fields) {
				field = to.Fields[i].Type
			}
			fields[i] = wireType(a.Field(i), field)
		}
		return "Tuple(" + strings.Join(fields, ", ") + ")"
	}
	if a.NullN() > 0 {
		return "Nullable(" + flatType(a.DataType(), to) + ")"
	}
	return flatType(a.DataType(), to)
}

// partOf leaves it to the server to refuse a column that has lost its shape.
func partOf(part *chtype.Type) chtype.Type {
	if part == nil {
		return chtype.Type{}
	}
	return *part
}

func flatType(t arrow.DataType, to chtype.Type) string {
	switch t := t.(type) {
	case *arrow.BooleanType:
		return "UInt8"
	case *arrow.Decimal128Type:
		return fmt.Sprintf("Decimal(38, %d)", t.Scale)
	case *arrow.Decimal256Type:
		return fmt.Sprintf("Decimal(76, %d)", t.Scale)
	case *arrow.FixedSizeBinaryType:
		if to.Kind == chtype.Int || to.Kind == chtype.UInt {
			return fmt.Sprintf("%s%d", to.Kind, 8*t.ByteWidth)
		}
		return fmt.Sprintf("FixedString(%d)", t.ByteWidth)
	case *arrow.Date32Type:
		return "Date32"
	case *arrow.TimestampType:
		return fmt.Sprintf("DateTime64(%d, 'UTC')", 3*int(t.Unit))
	}
	switch id := t.ID(); {
	case arrow.IsSignedInteger(id):
		return fmt.Sprint("Int", 8*column.Width(t))
	case arrow.IsUnsignedInteger(id):
		return fmt.Sprint("UInt", 8*column.Width(t))
	case arrow.IsFloating(id):
		return fmt.Sprint("Float", 8*column.Width(t))
	}
	return "String"
}
