package hive

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/column"
)

// Constant is the column that a partition key of type t has in a partition with this value. A
// value that is not of the type gives NULLs, as DefaultPartition does for all but text. Text
// comes as column.DictionaryType.
func Constant(t Type, value string, rows int) arrow.Array {
	if rows == 0 {
		return array.MakeArrayOfNull(memory.DefaultAllocator, t.Arrow(), 0)
	}
	switch t.Kind {
	case String, Varchar, Char:
		indexes := repeat(arrow.PrimitiveTypes.Int32, int32(0), rows)
		defer indexes.Release()
		return array.NewDictionaryArray(column.DictionaryType, indexes, repeatBytes(t.Arrow(), fit(t, value), 1))
	default:
		if value != DefaultPartition {
			if typed := typedConstant(t, value, rows); typed != nil {
				return typed
			}
		}
		return array.MakeArrayOfNull(memory.DefaultAllocator, t.Arrow(), rows)
	}
}

func typedConstant(t Type, value string, rows int) arrow.Array {
	switch t.Kind {
	case Boolean:
		var bits uint8
		if parseBoolean(value) {
			bits = 0xff
		}
		return fromBuffers(t.Arrow(), rows, filled(bits, (rows+7)/8))
	case TinyInt:
		return repeatInteger[int8](t, value, rows)
	case SmallInt:
		return repeatInteger[int16](t, value, rows)
	case Int:
		return repeatInteger[int32](t, value, rows)
	case BigInt:
		return repeatInteger[int64](t, value, rows)
	case Float:
		if f, ok := parseFloat(value, 32); ok {
			return repeat(t.Arrow(), float32(f), rows)
		}
	case Double:
		if f, ok := parseFloat(value, 64); ok {
			return repeat(t.Arrow(), f, rows)
		}
	case Decimal:
		if d, ok := parseDecimal(t, value); ok {
			return repeat(t.Arrow(), d, rows)
		}
	case Date:
		if at, ok := parseTime(value); ok {
			return repeat(t.Arrow(), arrow.Date32(Wall(at.Unix(), 0).Days), rows)
		}
	case Timestamp, TimestampLocalTZ:
		if at, ok := parseTime(value); ok {
			return repeat(t.Arrow(), Wall(at.Unix(), int64(at.Nanosecond())), rows)
		}
	default:
		if t.Kind == Binary {
			return repeatBytes(t.Arrow(), value, rows)
		}
	}
	return nil
}

// fit cuts a char or varchar to its length, and pads a char.
func fit(t Type, value string) string {
	if t.Kind == String {
		return value
	}
	length := 0
	for i := range value {
		if length == t.Length {
			return value[:i]
		}
		length++
	}
	if t.Kind == Char {
		return value + strings.Repeat(" ", t.Length-length)
	}
	return value
}

// parseBoolean is Hive's cast from a string, which is looser than its reading of a text file.
func parseBoolean(value string) bool {
	return !slices.Contains([]string{"false", "off", "no", "0", ""}, strings.ToLower(value))
}

// The exponent is bounded so that a directory's name cannot ask for a huge number.
var numberPattern = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)

func parseNumber(value string) (*big.Rat, bool) {
	if !numberPattern.MatchString(value) {
		return nil, false
	}
	return new(big.Rat).SetString(value)
}

func parseFloat(value string, bits int) (float64, bool) {
	f, _ := strconv.ParseFloat(value, bits) // too large a number is infinity, as in Java
	return f, numberPattern.MatchString(value) || value == "NaN" || strings.TrimLeft(value, "+-") == "Infinity"
}

func parseDecimal(t Type, value string) (decimal128.Num, bool) {
	number, ok := parseNumber(value)
	if !ok {
		return decimal128.Num{}, false
	}
	// FloatString rounds halves away from zero, as Hive does.
	unscaled, ok := new(big.Int).SetString(strings.Replace(number.FloatString(t.Scale), ".", "", 1), 10)
	if !ok || len(new(big.Int).Abs(unscaled).String()) > t.Precision {
		return decimal128.Num{}, false
	}
	return decimal128.FromBigInt(unscaled), true
}

func parseTime(value string) (time.Time, bool) {
	for _, layout := range []string{"2006-1-2", "2006-1-2 15:4:5", "2006-1-2T15:4:5"} {
		if at, err := time.Parse(layout, value); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

func repeatInteger[T int8 | int16 | int32 | int64](t Type, value string, rows int) arrow.Array {
	whole, fraction, _ := strings.Cut(value, ".")
	n, err := strconv.ParseInt(whole, 10, 64)
	if err != nil || int64(T(n)) != n || strings.Trim(fraction, "0123456789") != "" {
		return nil
	}
	return repeat(t.Arrow(), T(n), rows)
}

func repeat[T arrow.FixedWidthType](t arrow.DataType, value T, rows int) arrow.Array {
	return fromBuffers(t, rows, filled(value, rows))
}

func repeatBytes(t arrow.DataType, value string, rows int) arrow.Array {
	offsets := make([]int32, rows+1)
	for i := range offsets {
		offsets[i] = int32(i * len(value))
	}
	return fromBuffers(t, rows, memory.NewBufferBytes(arrow.GetBytes(offsets)), memory.NewBufferBytes([]byte(strings.Repeat(value, rows))))
}

func filled[T arrow.FixedWidthType](value T, n int) *memory.Buffer {
	one := arrow.GetBytes([]T{value})
	buffer := column.NewBuffer(n * len(one))
	all := buffer.Bytes()
	for done := copy(all, one); done < len(all); {
		done += copy(all[done:], all[:done])
	}
	return buffer
}

// fromBuffers makes an array without NULLs, which takes the buffers over.
func fromBuffers(t arrow.DataType, rows int, buffers ...*memory.Buffer) arrow.Array {
	data := array.NewData(t, rows, append([]*memory.Buffer{nil}, buffers...), nil, 0, 0)
	defer data.Release()
	for _, b := range buffers {
		b.Release()
	}
	return array.MakeFromData(data)
}
