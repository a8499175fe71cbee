package render

import (
	"unicode"
	"unicode/utf8"
)

// escapes is a way to keep a value's characters from being taken for something else.
type escapes uint8

const (
	jsonEscapes        escapes = iota
	tsvEscapes                 // only what would end a field or a line, and the backslash
	terminalTSVEscapes         // those, and all that terminalEscapes covers
	terminalEscapes            // controls, reordering marks and bytes that are not UTF-8
)

const hexDigits = "0123456789abcdef"

// AppendJSONString appends s as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func AppendJSONString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	return append(escapeTail(append(dst, s...), len(dst), jsonEscapes), '"')
}

// Harmless returns s with visible escapes in place of anything that could steer a terminal or
// start a new line.
func Harmless(s string) string { return string(escapeTail([]byte(s), 0, terminalEscapes)) }

// escapeTail escapes dst[start:].
func escapeTail(dst []byte, start int, e escapes) []byte {
	end := len(dst)
	for start < end {
		if c := dst[start]; c >= ' ' && c < 0x7f && c != '"' && c != '\\' {
			start++
		} else if r, size := utf8.DecodeRune(dst[start:end]); !e.covers(r, size) {
			start += size
		} else {
			break
		}
	}
	if start == end {
		return dst
	}
	// The escaped form is built after the plain one, then moved over it.
	for at := start; at < end; {
		r, size := utf8.DecodeRune(dst[at:end])
		switch {
		case !e.covers(r, size):
			dst = append(dst, dst[at:at+size]...)
		case r != utf8.RuneError:
			dst = appendEscape(dst, r)
		case e == jsonEscapes:
			// Like Java, give one replacement for the whole start of a character that is cut short.
			for at+size < end && !utf8.FullRune(dst[at:at+size+1]) {
				size++
			}
			dst = utf8.AppendRune(dst, r)
		default:
			dst = append(dst, '\\', 'x', hexDigits[dst[at]>>4], hexDigits[dst[at]&15])
		}
		at += size
	}
	return append(dst[:start], dst[end:]...)
}

func (e escapes) covers(r rune, size int) bool {
	switch r {
	case '\t', '\n', '\r':
		return true
	case '\\':
		return e != terminalEscapes
	case '"':
		return e == jsonEscapes
	case utf8.RuneError:
		return size == 1 && e != tsvEscapes
	default:
		return e != tsvEscapes && (unicode.IsControl(r) || r >= 0x2028 && r <= 0x202e || r >= 0x2066 && r <= 0x2069)
	}
}

func appendEscape(dst []byte, r rune) []byte {
	switch r {
	case '\t':
		return append(dst, `\t`...)
	case '\n':
		return append(dst, `\n`...)
	case '\r':
		return append(dst, `\r`...)
	case '\\', '"':
		return append(dst, '\\', byte(r))
	default:
		return append(dst, '\\', 'u', hexDigits[r>>12&15], hexDigits[r>>8&15], hexDigits[r>>4&15], hexDigits[r&15])
	}
}
