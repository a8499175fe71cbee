package text

import (
	"bytes"
	"fmt"
	"math/bits"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxJSONDepth is the deepest nesting that is read. It is Jackson's limit too.
const maxJSONDepth = 1000

// A member receives the bounds of a value in an object or array. key has its quotes.
type member func(key []byte, keyStart, start, end int) error

func skipSpace(data []byte, at int) int {
	for at < len(data) && (data[at] == ' ' || data[at] == '\t') {
		at++
	}
	return at
}

func malformed(data []byte, at int) error {
	if at >= len(data) {
		return fmt.Errorf("the JSON is cut short; JsonSerDe needs one whole object on each line")
	}
	return fmt.Errorf("the JSON is malformed at %s; correct or remove the line", excerpt(data[at:]))
}

// walkJSON checks the object or array that starts at a position, hands its members to visit unless
// that is nil, and returns its end.
func walkJSON(data []byte, at, depth int, visit member) (int, error) {
	if depth == maxJSONDepth {
		return 0, fmt.Errorf("the JSON is nested deeper than the limit of %d levels", maxJSONDepth)
	}
	closer := data[at] + 2 // in ASCII, for both kinds of bracket
	next := func(c byte) bool { return at < len(data) && data[at] == c }
	if at = skipSpace(data, at+1); next(closer) {
		return at + 1, nil
	}
	for {
		var key []byte
		keyStart := at
		if closer == '}' {
			if !next('"') {
				return 0, malformed(data, at)
			}
			end, err := skipString(data, at)
			if err != nil {
				return 0, err
			}
			if key, at = data[at:end], skipSpace(data, end); !next(':') {
				return 0, malformed(data, at)
			}
			at = skipSpace(data, at+1)
		}
		end, err := skipValue(data, at, depth)
		if err == nil && visit != nil {
			err = visit(key, keyStart, at, end)
		}
		if err != nil {
			return 0, err
		}
		if at = skipSpace(data, end); next(closer) {
			return at + 1, nil
		} else if !next(',') {
			return 0, malformed(data, at)
		}
		at = skipSpace(data, at+1)
	}
}

func skipValue(data []byte, at, depth int) (int, error) {
	if at < len(data) {
		switch data[at] {
		case '"':
			return skipString(data, at)
		case '{', '[':
			return walkJSON(data, at, depth+1, nil)
		case 't', 'f', 'n':
			for _, literal := range [...]string{"null", "true", "false"} {
				if bytes.HasPrefix(data[at:], []byte(literal)) {
					return at + len(literal), nil
				}
			}
		default:
			if length := numberLength(data[at:]); length > 0 {
				return at + length, nil
			}
		}
	}
	return 0, malformed(data, at)
}

// numberLength is 0 if text does not start with a JSON number.
func numberLength(text []byte) int {
	digits, rest := cutDigits(text[one(text[0] == '-'):])
	ok := len(digits) == 1 || len(digits) > 1 && digits[0] != '0'
	if len(rest) > 0 && rest[0] == '.' {
		digits, rest = cutDigits(rest[1:])
		ok = ok && len(digits) > 0
	}
	if len(rest) > 0 && rest[0]|0x20 == 'e' {
		rest, _ = cutSign(rest[1:])
		digits, rest = cutDigits(rest)
		ok = ok && len(digits) > 0
	}
	return (len(text) - len(rest)) * one(ok)
}

func skipString(data []byte, at int) (int, error) {
	for at++; at < len(data); {
		// The lowest mark is at the first quote, backslash or control character of the eight.
		w := word(data, at)
		marks := zeroBytes(w^'"'*everyByte) | zeroBytes(w^'\\'*everyByte) | zeroBytes(w&(0xe0*everyByte))
		if at += bits.TrailingZeros64(marks) / 8; marks == 0 || at >= len(data) {
			continue
		}
		switch rest := data[at:]; {
		case rest[0] == '"':
			return at + 1, nil
		case rest[0] == '\\' && len(rest) > 1 && strings.IndexByte(escapeLetters, rest[1]) >= 0:
			at += 2
		case escapedUnit(rest) >= 0:
			at += len(`\u0000`)
		default:
			return 0, malformed(data, at)
		}
	}
	return 0, malformed(data, at)
}

const (
	escapeLetters = `"\/bfnrt`
	escapedBytes  = "\"\\/\b\f\n\r\t"
)

// escapedUnit reads \uXXXX, or returns -1.
func escapedUnit(text []byte) (unit rune) {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	for _, c := range text[2:6] {
		switch {
		case isDigit(c):
			unit = unit<<4 | rune(c-'0')
		case (c|0x20)-'a' < 6:
			unit = unit<<4 | rune((c|0x20)-'a'+10)
		default:
			return -1
		}
	}
	return unit
}

// appendUnquoted appends the content of a string that skipString has passed.
func appendUnquoted(dst, quoted []byte) []byte {
	for text := quoted[1 : len(quoted)-1]; ; {
		i := indexFrom(text, 0, '\\')
		if dst, text = appendValidUTF8(dst, text[:i]), text[i:]; len(text) == 0 {
			return dst
		}
		if text[1] != 'u' {
			dst, text = append(dst, escapedBytes[strings.IndexByte(escapeLetters, text[1])]), text[2:]
			continue
		}
		r := escapedUnit(text)
		if text = text[6:]; utf16.IsSurrogate(r) {
			if r = utf16.DecodeRune(r, escapedUnit(text)); r != utf8.RuneError {
				text = text[6:]
			} else {
				r = '?' // what Java's encoder makes of half a pair
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
}
