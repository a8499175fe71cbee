package text

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"strconv"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

func isDigit(c byte) bool { return c-'0' <= 9 }

func cutSign(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return text[:i], text[i:]
}

// number is a decimal numeral in parts.
type number struct {
	negative        bool
	whole, fraction []byte // digits
	exponent        int
	scientific      bool
}

// read takes all of text, which needs a digit before or after the point.
func (n *number) read(text []byte) bool {
	text, n.negative = cutSign(text)
	n.whole, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' {
		n.fraction, text = cutDigits(text[1:])
	}
	if n.scientific = len(text) > 0 && text[0]|0x20 == 'e'; n.scientific {
		unsigned, negative := cutSign(text[1:])
		var digits []byte
		if digits, text = cutDigits(unsigned); len(digits) == 0 {
			return false
		}
		for _, c := range digits {
			n.exponent = min(10*n.exponent+int(c-'0'), 1<<30)
		}
		if negative {
			n.exponent = -n.exponent
		}
	}
	return len(text) == 0 && len(n.whole)+len(n.fraction) > 0
}

// accumulate puts digits after those of value.
func accumulate(value uint64, digits []byte) uint64 {
	for _, c := range digits {
		value = 10*value + uint64(c-'0')
	}
	return value
}

// parseInteger drops a fraction, as Hive does.
func parseInteger(text []byte) (int64, bool) {
	var n number
	if !n.read(text) || n.scientific {
		return 0, false
	}
	for len(n.whole) > 19 && n.whole[0] == '0' {
		n.whole = n.whole[1:]
	}
	value := accumulate(0, n.whole)
	if len(n.whole) > 19 || value > math.MaxInt64+uint64(one(n.negative)) {
		return 0, false
	}
	if n.negative {
		value = -value
	}
	return int64(value), true
}

func appendInteger(dst []byte, value int64, width int) []byte {
	var all [8]byte
	binary.LittleEndian.PutUint64(all[:], uint64(value))
	return append(dst, all[:width]...)
}

func integerConverter(width int) converter {
	unused := uint(64 - 8*width)
	return func(dst, text []byte) ([]byte, bool) {
		value, ok := parseInteger(text)
		return appendInteger(dst, value, width), ok && value<<unused>>unused == value
	}
}

func convertFloat(dst, text []byte) ([]byte, bool) {
	value, ok := parseFloat(text, 32)
	return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(value))), ok
}

func convertDouble(dst, text []byte) ([]byte, bool) {
	value, ok := parseFloat(text, 64)
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(value)), ok
}

// parseFloat follows Java's grammar.
func parseFloat(text []byte, size int) (float64, bool) {
	text = trimJava(text)
	unsigned, negative := cutSign(text)
	sign := 1 - 2*one(negative)
	switch string(unsigned) {
	case "":
		return 0, false
	case "NaN":
		return math.Float64frombits(0x7ff8 << 48), true
	case "Infinity":
		return math.Inf(sign), true
	}
	if suffix := text[len(text)-1] | 0x20; suffix == 'f' || suffix == 'd' {
		text = text[:len(text)-1]
	}
	var n number
	if !n.read(text) {
		if hex := len(unsigned) > 2 && unsigned[1]|0x20 == 'x'; !hex || bytes.IndexByte(text, '_') >= 0 {
			return 0, false
		}
	} else if size == 64 && !n.scientific && len(n.whole)+len(n.fraction) <= 15 {
		// Both operands are exact, so the quotient is rounded correctly.
		return float64(sign) * float64(int64(accumulate(accumulate(0, n.whole), n.fraction))) / math.Pow10(len(n.fraction)), true
	}
	value, err := strconv.ParseFloat(unsafe.String(unsafe.SliceData(text), len(text)), size)
	return value, err == nil || errors.Is(err, strconv.ErrRange)
}

func decimalConverter(precision, scale int) converter {
	return func(dst, text []byte) ([]byte, bool) {
		var n number
		if !n.read(text) {
			return dst, false
		}
		var value decimal128.Num
		if !n.scientific && len(n.fraction) <= scale && len(n.whole)+scale <= min(precision, 18) {
			unscaled := accumulate(accumulate(0, n.whole), n.fraction)
			for range scale - len(n.fraction) {
				unscaled *= 10
			}
			value = decimal128.FromU64(unscaled)
		} else {
			var ok bool
			if value, ok = n.round(scale); !ok || !value.Less(decimal128.GetScaleMultiplier(precision)) {
				return dst, false
			}
		}
		if n.negative {
			value = value.Negate()
		}
		return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, value.LowBits()), uint64(value.HighBits())), true
	}
}

const maxDecimalDigits = 38

// round returns the number's magnitude in units of its last place at scale, with halves rounded up.
func (n *number) round(scale int) (value decimal128.Num, ok bool) {
	count := len(n.whole) + len(n.fraction)
	digit := func(i int) uint64 {
		switch {
		case i < 0 || i >= count:
			return 0
		case i < len(n.whole):
			return uint64(n.whole[i] - '0')
		}
		return uint64(n.fraction[i-len(n.whole)] - '0')
	}
	first := 0
	for first < count && digit(first) == 0 {
		first++
	}
	point := len(n.whole) + n.exponent
	end := point + scale
	if first == count || end-first > maxDecimalDigits {
		return value, first == count
	}
	var high, low uint64
	for i := first; i < end; i++ {
		var carry uint64
		over, product := bits.Mul64(low, 10)
		low, carry = bits.Add64(product, digit(i), 0)
		high = 10*high + over + carry
	}
	// Hive first rounds to 38 digits, which can turn 4999... into a half.
	next, held := digit(end), min(first, point)+maxDecimalDigits
	if next == 4 && end < held && digit(held) >= 5 {
		i := end + 1
		for i < held && digit(i) == 9 {
			i++
		}
		next += uint64(one(i == held))
	}
	return decimal128.New(int64(high), low).Add(decimal128.FromU64(uint64(one(next >= 5)))), true
}
