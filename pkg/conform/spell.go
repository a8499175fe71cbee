package conform

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/hive"
)

// speller gives the text of each value as Hive prints it, valid until the next call.
func speller(t hive.Type, in arrow.ArrayData) func(row int) []byte {
	if isText(t) || t.Kind == hive.Binary {
		text := textOf(in)
		return text.Row
	}
	var scratch []byte
	add := appender(t, in)
	return func(row int) []byte {
		scratch = add(scratch[:0], row)
		return scratch
	}
}

func appender(t hive.Type, in arrow.ArrayData) func(to []byte, row int) []byte {
	switch t.Kind {
	case hive.Boolean:
		return func(to []byte, row int) []byte {
			return strconv.AppendBool(to, bitutil.BitIsSet(in.Buffers()[1].Bytes(), row))
		}
	case hive.Float, hive.Double:
		value, size := floats(t, in), bitsOf(t)
		return func(to []byte, row int) []byte { return appendFloat(to, value(row), size) }
	case hive.Decimal:
		values := column.Values[decimal128.Num](in)
		return func(to []byte, row int) []byte { return appendDecimal(to, values[row], t.Scale) }
	case hive.Date, hive.Timestamp, hive.TimestampLocalTZ:
		value := moments(t, in)
		layout := time.DateOnly
		if t.Kind != hive.Date {
			layout = "2006-01-02 15:04:05.999999999"
		}
		if t.Kind == hive.TimestampLocalTZ {
			layout += " MST"
		}
		return func(to []byte, row int) []byte {
			m, _ := value(row)
			return time.Unix(m.seconds, m.nanos).UTC().AppendFormat(to, layout)
		}
	default:
		value := integers(t, in)
		return func(to []byte, row int) []byte { return strconv.AppendInt(to, value(row), 10) }
	}
}

// spelled converts values into their text.
func spelled(t hive.Type) func(arrow.ArrayData, *notes) arrow.ArrayData {
	return func(in arrow.ArrayData, _ *notes) arrow.ArrayData {
		valid := validityOf(in)
		return replaceValidity(buildText(arrow.BinaryTypes.String, in.Len(), valid, speller(t, in)), valid)
	}
}

// buildText makes text with no NULLs, which is empty in the rows that are not valid.
func buildText(t arrow.DataType, rows int, valid validity, value func(row int) []byte) arrow.ArrayData {
	buffer, offsets := column.NewValues[int32](rows + 1)
	offsets[0] = 0
	text := make([]byte, 0, rows*16)
	for row := range rows {
		if !valid.null(row) {
			text = append(text, value(row)...)
		}
		offsets[row+1] = int32(len(text))
	}
	return column.Assemble(t, rows, 0, nil, nil, buffer, memory.NewBufferBytes(text))
}

// appendFloat writes the shortest digits that tell the value, in Java's layout.
func appendFloat(to []byte, v float64, size int) []byte {
	switch {
	case math.IsNaN(v):
		return append(to, "NaN"...)
	case math.IsInf(v, 1):
		return append(to, "Infinity"...)
	case math.IsInf(v, -1):
		return append(to, "-Infinity"...)
	}
	var scratch [32]byte
	layout := byte('E')
	if magnitude := math.Abs(v); magnitude == 0 || 1e-3 <= magnitude && magnitude < 1e7 {
		layout = 'f'
	}
	mantissa, exponent, scientific := bytes.Cut(strconv.AppendFloat(scratch[:0], v, layout, -1, size), []byte("E"))
	to = append(to, mantissa...)
	if bytes.IndexByte(mantissa, '.') < 0 {
		to = append(to, ".0"...)
	}
	if !scientific {
		return to
	}
	to = append(to, 'E')
	if exponent[0] == '-' {
		to = append(to, '-')
	}
	return append(to, bytes.TrimLeft(exponent[1:], "0")...)
}

func appendDecimal(to []byte, v decimal128.Num, scale int) []byte {
	if v.Sign() < 0 {
		to, v = append(to, '-'), v.Negate()
	}
	var digits [40]byte
	first := len(digits)
	for high, low := uint64(v.HighBits()), v.LowBits(); high|low != 0 || len(digits)-first <= scale; {
		var digit uint64
		if high == 0 {
			low, digit = low/10, low%10
		} else {
			low, digit = bits.Div64(high%10, low, 10)
			high /= 10
		}
		first--
		digits[first] = '0' + byte(digit)
	}
	point := len(digits) - scale
	to = append(to, digits[first:point]...)
	if scale > 0 {
		to = append(append(to, '.'), digits[point:]...)
	}
	return to
}
