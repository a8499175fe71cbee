package evolve

import (
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/format/columnar"
	"github.com/hivetail/hivetail/pkg/hive"
)

func stored[T arrow.FixedWidthType](a arrow.Array) func(int) (T, bool) {
	values := column.Values[T](a.Data())
	return func(row int) (T, bool) { return values[row], true }
}

func widened[T int8 | int16 | int32 | int64 | float32 | float64, W int64 | float64](a arrow.Array) func(int) (W, bool) {
	values := column.Values[T](a.Data())
	return func(row int) (W, bool) { return W(values[row]), true }
}

// wholes reads a type as integers, dropping any fraction.
func wholes(from hive.Type) source[int64] {
	switch from.Kind {
	case hive.Boolean:
		return func(a arrow.Array) func(int) (int64, bool) {
			return func(row int) (int64, bool) {
				if a.(*array.Boolean).Value(row) {
					return 1, true
				}
				return 0, true
			}
		}
	case hive.TinyInt:
		return widened[int8, int64]
	case hive.SmallInt:
		return widened[int16, int64]
	case hive.Int:
		return widened[int32, int64]
	case hive.BigInt:
		return stored[int64]
	case hive.Float, hive.Double:
		return then(floats(from), func(v float64) (int64, bool) { return int64(v), v >= math.MinInt64 && v < math.MaxInt64 })
	case hive.Decimal:
		return then(stored[decimal128.Num], func(v decimal128.Num) (int64, bool) {
			whole := dropDigits(v, from.Scale, false)
			low := int64(whole.LowBits())
			return low, whole.HighBits() == low>>63
		})
	}
	return then(texts(from), func(s string) (int64, bool) {
		v, err := strconv.ParseInt(s, 10, 64)
		return v, err == nil
	})
}

func toWhole(from, to hive.Type) Func {
	switch to.Kind {
	case hive.TinyInt:
		return collect(then(wholes(from), narrow[int8]), to)
	case hive.SmallInt:
		return collect(then(wholes(from), narrow[int16]), to)
	case hive.Int:
		return collect(then(wholes(from), narrow[int32]), to)
	case hive.BigInt:
		return collect(wholes(from), to)
	}
	if !isWhole(from) {
		return nil
	}
	return func(a arrow.Array) (arrow.Array, error) {
		defer a.Release()
		get, flags := wholes(from)(a), columnar.ValidFlags(a)
		dense := make([]byte, 0, a.Len())
		for row, valid := range flags {
			if v, _ := get(row); valid != 0 {
				dense = append(dense, byte(min(uint64(v), 1)))
			}
		}
		return columnar.Booleans(columnar.MaskOf(flags), dense), nil
	}
}

func narrow[T int8 | int16 | int32](v int64) (T, bool) { return T(v), int64(T(v)) == v }

func floats(from hive.Type) source[float64] {
	switch {
	case from.Kind == hive.Float:
		return widened[float32, float64]
	case from.Kind == hive.Double:
		return stored[float64]
	case isWhole(from):
		return then(wholes(from), func(v int64) (float64, bool) { return float64(v), true })
	case from.Kind == hive.Decimal:
		return then(spellings(from), parseDouble)
	}
	return then(texts(from), parseDouble)
}

// parseDouble follows Java's Double.parseDouble.
func parseDouble(s string) (float64, bool) {
	s = strings.TrimFunc(s, func(r rune) bool { return r <= ' ' })
	unsigned := strings.TrimLeft(s, "+-")
	if unsigned != "NaN" && unsigned != "Infinity" {
		if strings.ContainsAny(s, "_iInN") || unsigned == "" {
			return 0, false
		}
		if strings.ContainsAny(s[len(s)-1:], "fFdD") {
			s = s[:len(s)-1]
		}
	}
	v, err := strconv.ParseFloat(s, 64)
	return v, err == nil || math.IsInf(v, 0)
}

func toFloating(from, to hive.Type) Func {
	if to.Kind == hive.Double {
		return collect(floats(from), to)
	}
	return collect(then(floats(from), func(v float64) (float32, bool) { return float32(v), true }), to)
}

// spellDouble follows Java's Double.toString, except that NaN has no spelling.
func spellDouble(v float64) (string, bool) {
	if math.IsInf(v, 0) {
		return strings.TrimPrefix(strconv.FormatFloat(v, 'f', -1, 64), "+") + "inity", true
	}
	layout := byte('E')
	if size := math.Abs(v); size == 0 || size >= 1e-3 && size < 1e7 {
		layout = 'f'
	}
	digits, exponent, scientific := strings.Cut(strconv.FormatFloat(v, layout, -1, 64), "E")
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	if scientific {
		digits += "E" + strings.TrimPrefix(exponent[:1], "+") + strings.TrimLeft(exponent[1:], "0")
	}
	return digits, !math.IsNaN(v)
}
