package render

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// appendFloat spells f as Java does: 1.5, 100.0, 1.0E300.
func appendFloat(dst []byte, f float64, size int) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	}
	layout := byte('E')
	if magnitude := math.Abs(f); f == 0 || magnitude >= 1e-3 && magnitude < 1e7 {
		layout = 'f'
	}
	var scratch [32]byte
	digits, exponent, scientific := bytes.Cut(strconv.AppendFloat(scratch[:0], f, layout, -1, size), []byte("E"))
	dst = append(dst, digits...)
	if bytes.IndexByte(digits, '.') < 0 {
		dst = append(dst, ".0"...)
	}
	if !scientific {
		return dst
	}
	dst = append(dst, 'E')
	if exponent[0] == '-' {
		dst = append(dst, '-')
	}
	return append(dst, bytes.TrimLeft(exponent[1:], "0")...)
}

func appendJSONFloat(dst []byte, f float64, size int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return append(appendFloat(append(dst, '"'), f, size), '"')
	}
	return appendFloat(dst, f, size)
}

func appendDecimal(dst []byte, n decimal128.Num, scale int) []byte {
	if n.Sign() < 0 {
		dst, n = append(dst, '-'), n.Negate()
	}
	var digits [40]byte
	at := len(digits)
	for high, low := uint64(n.HighBits()), n.LowBits(); high|low != 0 || len(digits)-at <= scale; {
		var digit uint64
		if high == 0 {
			low, digit = low/10, low%10
		} else {
			low, digit = bits.Div64(high%10, low, 10)
			high /= 10
		}
		at--
		digits[at] = '0' + byte(digit)
	}
	point := len(digits) - scale
	dst = append(dst, digits[at:point]...)
	if scale > 0 {
		dst = append(append(dst, '.'), digits[point:]...)
	}
	return dst
}

func appendDate(dst []byte, days arrow.Date32) []byte {
	return time.Unix(int64(days)*86_400, 0).UTC().AppendFormat(dst, time.DateOnly)
}

func appendTimestamp(dst []byte, seconds, nanos int64) []byte {
	return time.Unix(seconds, nanos).UTC().AppendFormat(dst, "2006-01-02 15:04:05.999999999")
}
