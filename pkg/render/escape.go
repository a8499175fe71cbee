package render

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode"
	"unicode/utf8"

	fastutf8 "github.com/segmentio/asm/utf8"

	"github.com/hivetail/hivetail/pkg/column"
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
	if start += e.plainPrefix(dst[start:]); start == end {
		return dst
	}
	// The escaped form is built after the plain one, then moved over it.
	for at := start; at < end; {
		r, size := utf8.DecodeRune(dst[at:end])
		switch {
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
		plain := e.plainPrefix(dst[at:end])
		dst, at = append(dst, dst[at:at+plain]...), at+plain
	}
	return append(dst[:start], dst[end:]...)
}

const ones, highBits = 0x0101010101010101, 0x8080808080808080

// markASCII sets the high bit of each byte of word that is a control, a quote or a backslash.
func markASCII(word uint64) uint64 {
	low := word &^ highBits // so that no sum carries into the next byte
	ordinary := (low + 0x60*ones) & ((low ^ '"'*ones) + 0x7f*ones) & ((low ^ '\\'*ones) + 0x7f*ones) &^ (low + ones)
	return ^(ordinary | word) & highBits
}

// plainPrefix counts the bytes before the first character that needs an escape.
func (e escapes) plainPrefix(text []byte) (n int) {
	beyondASCII := uint64(highBits)
	if e == tsvEscapes {
		beyondASCII = 0
	}
	for n < len(text) {
		if n+8 <= len(text) {
			word := binary.LittleEndian.Uint64(text[n:])
			marks := markASCII(word) | word&beyondASCII
			if marks == 0 {
				n += 8
				continue
			}
			n += bits.TrailingZeros64(marks) >> 3
		} else if c := text[n]; c >= ' ' && c < 0x7f && c != '"' && c != '\\' {
			n++
			continue
		}
		r, size := utf8.DecodeRune(text[n:])
		if e.covers(r, size) {
			break
		}
		n += size
	}
	return n
}

// leavesAll reports whether no entry needs an escape. It may say no in error.
func (e escapes) leavesAll(t *column.Text) bool {
	data := t.Data[t.Offsets[0]:t.Offsets[t.Entries()]]
	if e == tsvEscapes {
		return bytes.IndexByte(data, '\t')&bytes.IndexByte(data, '\n')&bytes.IndexByte(data, '\r')&bytes.IndexByte(data, '\\') < 0
	}
	var marks, all uint64
	rest := data
	for ; len(rest) >= 8 && marks == 0; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest)
		marks, all = markASCII(word), all|word
	}
	for _, c := range rest[:len(rest)%8] {
		marks, all = marks|markASCII(uint64(c)*ones), all|uint64(c)
	}
	if marks != 0 || all&highBits == 0 {
		return marks == 0
	}
	// Beyond ASCII, only characters that start with these bytes can need one.
	for _, lead := range [...]byte{0xc2, 0xe2} {
		for rest = data; ; rest = rest[1:] {
			at := bytes.IndexByte(rest, lead)
			if at < 0 {
				break
			}
			if rest = rest[at:]; e.covers(utf8.DecodeRune(rest)) {
				return false
			}
		}
	}
	splitsCharacter := func(start int32) bool { return int(start) < len(t.Data) && !utf8.RuneStart(t.Data[start]) }
	return fastutf8.Valid(data) && !slices.ContainsFunc(t.Offsets, splitsCharacter)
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
