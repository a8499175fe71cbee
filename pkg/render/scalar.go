package render

import (
	"bytes"
	"math"
	"math/bits"
	"slices"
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

// quoteWord puts quotes around the float in dst[start:] if it is NaN or an infinity.
func quoteWord(dst []byte, start int) []byte {
	if dst[len(dst)-1] <= '9' {
		return dst
	}
	return append(slices.Insert(dst, start, '"'), '"')
}

func appendDecimal(dst []byte, n decimal128.Num, scale int) []byte {
	if n.Sign() < 0 {
		dst, n = append(dst, '-'), n.Negate()
	}
	if tens := [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}; n.HighBits() == 0 && uint(scale) < uint(len(tens)) {
		if dst = appendUint(dst, n.LowBits()/tens[scale]); scale == 0 {
			return dst
		}
		return appendLast(append(dst, '.'), eightDigits(n.LowBits()%tens[scale]), scale)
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
	return appendDay(dst, time.Unix(int64(days)*86_400, 0).UTC())
}

func appendDay(dst []byte, t time.Time) []byte {
	year, month, day := t.Date()
	if year < 0 || year > 9999 {
		return t.AppendFormat(dst, time.DateOnly)
	}
	return appendPairs(appendLast(dst, eightDigits(uint64(year/100)), 2), year%100, int(month), day, '-')
}

func appendTimestamp(dst []byte, seconds, nanos int64) []byte {
	t := time.Unix(seconds, nanos).UTC()
	hour, minute, second := t.Clock()
	dst = appendPairs(append(appendDay(dst, t), ' '), hour, minute, second, ':')
	if fraction := uint64(t.Nanosecond()); fraction > 0 {
		dst = bytes.TrimRight(appendLast(append(dst, '.', '0'+byte(fraction/1e8)), eightDigits(fraction%1e8), 8), "0")
	}
	return dst
}
