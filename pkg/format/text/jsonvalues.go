package text

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/hivetail/hivetail/pkg/hive"
)

// converter coerces a JSON value as Jackson's asInt, asDouble, asBoolean and asText do for Hive.
func (j *jsonSyntax) converter(t hive.Type) converter {
	convert := j.scalars.converter(t)
	switch t.Kind {
	case hive.Boolean:
		return func(dst, value []byte) ([]byte, bool) {
			text := string(trimJava(bareText(value)))
			return append(dst, byte(one(text == "true" || isJSONInteger(value) && text != "0" && text != "-0"))), true
		}
	case hive.TinyInt, hive.SmallInt, hive.Int, hive.BigInt:
		width := (&plan{Type: t}).width()
		return func(dst, value []byte) ([]byte, bool) {
			return appendInteger(dst, asInteger(value, t.Kind == hive.BigInt), width), true
		}
	case hive.Float:
		return func(dst, value []byte) ([]byte, bool) {
			return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(asDouble(value)))), true
		}
	case hive.Double:
		return func(dst, value []byte) ([]byte, bool) {
			return binary.LittleEndian.AppendUint64(dst, math.Float64bits(asDouble(value))), true
		}
	case hive.Decimal:
		// The digits are taken as written. Hive 4 passes them through a double, and Hive 2 does not.
		return func(dst, value []byte) ([]byte, bool) { return convert(dst, trimJava(bareText(value))) }
	case hive.Date, hive.Timestamp:
		return func(dst, value []byte) ([]byte, bool) { return convert(dst, bareText(value)) }
	case hive.TimestampLocalTZ:
		return func(dst, value []byte) ([]byte, bool) { return j.convertTimestamp(dst, bareText(value)) }
	}
	if convert == nil || t.Kind == hive.Binary && j.rawBinary {
		return func(dst, value []byte) ([]byte, bool) { return appendAsText(dst, value), true }
	}
	return func(dst, value []byte) ([]byte, bool) { return reconvert(convert, appendAsText(dst, value), len(dst)) }
}

// bareText is a string's content, or any other value as it is written.
func bareText(value []byte) []byte {
	switch {
	case value[0] != '"':
		return value
	case bytes.IndexByte(value, '\\') >= 0:
		return appendUnquoted(nil, value)
	}
	return value[1 : len(value)-1]
}

func isJSONInteger(value []byte) bool {
	_, rest := cutDigits(value[one(value[0] == '-'):])
	return len(rest) == 0
}

func asDouble(value []byte) float64 {
	if string(value) == "true" {
		return 1
	}
	if number, ok := parseFloat(bareText(value), 64); ok && string(value) != "-0" {
		return number
	}
	return 0
}

// asInteger wraps an integer that is too large, but clamps a number with a fraction or exponent.
func asInteger(value []byte, long bool) int64 {
	text := trimJava(bareText(value))
	unsigned, negative := cutSign(text)
	if digits, rest := cutDigits(unsigned); len(rest) == 0 {
		if exact, ok := parseInteger(text); value[0] == '"' && (!ok || !long && int64(int32(exact)) != exact) {
			return 0
		}
		return int64(accumulate(0, digits)) * int64(1-2*one(negative))
	}
	switch number := asDouble(value); {
	case math.IsNaN(number):
		return 0
	case !long:
		return int64(max(min(number, math.MaxInt32), math.MinInt32))
	case number >= math.MaxInt64:
		return math.MaxInt64
	default:
		return int64(max(number, math.MinInt64))
	}
}

// appendAsText appends a string's content, or any other value as Jackson writes it.
func appendAsText(dst, value []byte) []byte {
	if len(value) > 0 && value[0] == '"' {
		return appendUnquoted(dst, value)
	}
	for len(value) > 0 {
		length := 1
		switch c := value[0]; {
		case c == '"':
			for ; value[length] != '"'; length++ {
				length += one(value[length] == '\\')
			}
			length++
			dst = appendRequoted(dst, value[:length])
		case c == '-' || isDigit(c):
			length = numberLength(value)
			dst = appendJavaNumber(dst, value[:length])
		case c != ' ' && c != '\t':
			dst = append(dst, c)
		}
		value = value[length:]
	}
	return dst
}

// appendRequoted escapes only what JSON must.
func appendRequoted(dst, quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return appendValidUTF8(dst, quoted)
	}
	const hex = "0123456789ABCDEF"
	dst = append(dst, '"')
	for _, c := range appendUnquoted(nil, quoted) {
		if i := bytes.IndexByte([]byte(escapedBytes), c); i >= 0 && c != '/' {
			dst = append(dst, '\\', escapeLetters[i])
		} else if c < ' ' {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		} else {
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

// appendJavaNumber spells a number with a fraction or exponent as Double.toString does.
func appendJavaNumber(dst, text []byte) []byte {
	if isJSONInteger(text) {
		return append(dst, text[one(string(text) == "-0"):]...)
	}
	number := asDouble(text)
	if math.IsInf(number, 0) {
		return append(dst, "-Infinity"[one(number > 0):]...)
	}
	form := byte('E')
	if size := math.Abs(number); size == 0 || size >= 1e-3 && size < 1e7 {
		form = 'f'
	}
	var room [32]byte
	digits, exponent, scientific := bytes.Cut(strconv.AppendFloat(room[:0], number, form, -1, 64), []byte("E"))
	if dst = append(dst, digits...); bytes.IndexByte(digits, '.') < 0 {
		dst = append(dst, ".0"...)
	}
	if scientific {
		power, _ := parseInteger(exponent)
		dst = strconv.AppendInt(append(dst, 'E'), power, 10)
	}
	return dst
}
