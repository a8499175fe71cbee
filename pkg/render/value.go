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
		return appendInt(dst, a.Value(row))
	case *array.Int32:
		return appendInt(dst, int64(a.Value(row)))
	case *array.Int16:
		return appendInt(dst, int64(a.Value(row)))
	case *array.Int8:
		return appendInt(dst, int64(a.Value(row)))
	case *array.Uint64:
		return appendUint(dst, a.Value(row))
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

// Texts is AppendText for many rows of one array. It saves a nested value's allocations.
func Texts(a arrow.Array) func(dst []byte, row int) []byte {
	if !arrow.IsNested(a.DataType().ID()) {
		return func(dst []byte, row int) []byte { return AppendText(dst, a, row) }
	}
	s := newSpeller(a, style{null: "NULL"}, true)
	return s.append
}

// AppendJSON appends a value as JSON. Decimals, dates, timestamps, binary values and floats that
// are not finite are strings. A map is an object, with each key spelled as its text.
func AppendJSON(dst []byte, a arrow.Array, row int) []byte {
	s := newSpeller(a, jsonStyle, false)
	return s.append(dst, row)
}
