package text

import (
	"unicode/utf8"

	fastutf8 "github.com/segmentio/asm/utf8"
)

// validUTF8 checks all the strings in one pass. If none starts inside a character, each is valid.
func (t *texts) validUTF8() bool {
	data := t.Bytes.Items
	if v := fastutf8.Validate(data); v.IsASCII() || !v.IsUTF8() {
		return v.IsASCII()
	}
	inside := 0
	for _, start := range t.Offsets.Items {
		if int(start) < len(data) {
			inside |= one(!utf8.RuneStart(data[start]))
		}
	}
	return inside == 0
}

// appendValidUTF8 puts one U+FFFD for each malformed sequence, where Java's decoder does.
func appendValidUTF8(dst, text []byte) []byte {
	if utf8.Valid(text) {
		return append(dst, text...)
	}
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			size = malformedLength(text)
		}
		dst, text = utf8.AppendRune(dst, r), text[size:]
	}
	return dst
}

// malformedLength is the length of the longest start of text that could begin a character. Unlike
// Go, Java counts a surrogate as a character here.
func malformedLength(text []byte) int {
	size := 1
	for size < len(text) && size < 3 && !utf8.RuneStart(text[size]) && (text[0] == 0xed || !utf8.FullRune(text[:size+1])) {
		size++
	}
	return size
}
