package render

import (
	"encoding/hex"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/hivetail/hivetail/pkg/hive"
)

// Text spells one value; see AppendText.
func Text(a arrow.Array, row int) string { return string(AppendText(nil, a, row)) }

// AppendText appends a value as Hive prints it, without quotes or escapes. NULL is the word NULL,
// binary is hex, and a nested value is JSON.
func AppendText(dst []byte, a arrow.Array, row int) []byte {
	if a.IsNull(row) {
		return append(dst, "NULL"...)
	}
	switch a := a.(type) {
	case *array.String:
		return append(dst, a.Value(row)...)
	case *array.Dictionary:
		return AppendText(dst, a.Dictionary(), a.GetValueIndex(row))
	case *array.Int64:
		return strconv.AppendInt(dst, a.Value(row), 10)
	case *array.Int32:
		return strconv.AppendInt(dst, int64(a.Value(row)), 10)
	case *array.Int16:
		return strconv.AppendInt(dst, int64(a.Value(row)), 10)
	case *array.Int8:
		return strconv.AppendInt(dst, int64(a.Value(row)), 10)
	case *array.Uint64:
		return strconv.AppendUint(dst, a.Value(row), 10)
	case *array.Boolean:
		return strconv.AppendBool(dst, a.Value(row))
	case *array.Float32:
		return appendFloat(dst, float64(a.Value(row)), 32)
	case *array.Float64:
		return appendFloat(dst, a.Value(row), 64)
	case *array.Decimal128:
		return appendDecimal(dst, a.Value(row), int(a.DataType().(*arrow.Decimal128Type).Scale))
	case *array.Binary:
		return hex.AppendEncode(dst, a.Value(row))
	case *array.Date32:
		return appendDate(dst, a.Value(row))
	case *array.MonthDayNanoInterval:
		seconds, nanos := hive.SplitWall(a.Value(row))
		return appendTimestamp(dst, seconds, nanos)
	case *array.List, *array.Map, *array.Struct:
		return AppendJSON(dst, a, row)
	default:
		return append(dst, a.ValueStr(row)...)
	}
}

// AppendJSON appends a value as JSON. Decimals, dates, timestamps, binary values and floats that
// are not finite are strings. A map is an object, with each key spelled as its text.
func AppendJSON(dst []byte, a arrow.Array, row int) []byte {
	if a.IsNull(row) {
		return append(dst, "null"...)
	}
	switch a := a.(type) {
	case *array.Dictionary:
		return AppendJSON(dst, a.Dictionary(), a.GetValueIndex(row))
	case *array.List:
		first, end := a.ValueOffsets(row)
		dst = append(dst, '[')
		for i := first; i < end; i++ {
			dst = append(AppendJSON(dst, a.ListValues(), int(i)), ',')
		}
		return closeList(dst, ']')
	case *array.Map:
		first, end := a.ValueOffsets(row)
		dst = append(dst, '{')
		for i := first; i < end; i++ {
			dst = append(appendQuoted(dst, a.Keys(), int(i)), ':')
			dst = append(AppendJSON(dst, a.Items(), int(i)), ',')
		}
		return closeList(dst, '}')
	case *array.Struct:
		fields := a.DataType().(*arrow.StructType)
		if hive.IsUnion(fields) {
			return appendUnion(dst, a, row)
		}
		dst = append(dst, '{')
		for i := range a.NumField() {
			dst = append(AppendJSONString(dst, fields.Field(i).Name), ':')
			dst = append(AppendJSON(dst, a.Field(i), row), ',')
		}
		return closeList(dst, '}')
	case *array.Boolean:
		return AppendText(dst, a, row)
	case *array.Float32:
		return appendJSONFloat(dst, float64(a.Value(row)), 32)
	case *array.Float64:
		return appendJSONFloat(dst, a.Value(row), 64)
	}
	if arrow.IsInteger(a.DataType().ID()) {
		return AppendText(dst, a, row)
	}
	return appendQuoted(dst, a, row)
}

// appendUnion appends a union's tag, and the value of the one alternative that is set.
func appendUnion(dst []byte, a *array.Struct, row int) []byte {
	dst = append(AppendJSON(append(dst, `{"tag":`...), a.Field(0), row), `,"value":`...)
	for i := 1; i < a.NumField(); i++ {
		if a.Field(i).IsValid(row) {
			return append(AppendJSON(dst, a.Field(i), row), '}')
		}
	}
	return append(dst, "null}"...)
}

// appendQuoted appends a value's text as a JSON string.
func appendQuoted(dst []byte, a arrow.Array, row int) []byte {
	dst = append(dst, '"')
	return append(escapeTail(AppendText(dst, a, row), len(dst), jsonEscapes), '"')
}

// closeList ends a list in which every item is followed by a comma.
func closeList(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}
