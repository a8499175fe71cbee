package ddl

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

type tokenKind uint8

const (
	end        tokenKind = iota
	word                 // a keyword, a bare name or a number
	quotedName           // in backticks
	literal              // a string, with its escapes resolved
	symbol
)

type token struct {
	kind tokenKind
	text string
	line int
}

func (t token) String() string {
	if t.kind == end {
		return "the end of the text"
	}
	return fmt.Sprintf("%.40q", t.text)
}

// lex splits text into tokens, the last of which is of kind end.
func lex(text string) ([]token, error) {
	var tokens []token
	line := 1
	for text != "" {
		t, size, err := scan(text)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		if t.kind != end {
			t.line = line
			tokens = append(tokens, t)
		}
		line += strings.Count(text[:size], "\n")
		text = text[size:]
	}
	return append(tokens, token{line: line}), nil
}

// scan reads the token at the start of text. Space and comments give the zero token.
func scan(text string) (t token, size int, err error) {
	r, size := utf8.DecodeRuneInString(text)
	switch {
	case unicode.IsSpace(r) || unicode.Is(unicode.Cf, r):
		return token{}, size, nil
	case strings.HasPrefix(text, "--"):
		comment, _, _ := strings.Cut(text, "\n")
		return token{}, len(comment), nil
	case strings.HasPrefix(text, "/*"):
		comment, _, closed := strings.Cut(text[2:], "*/")
		if !closed {
			return token{}, 0, fmt.Errorf("the comment that starts here lacks its */")
		}
		return token{}, len(comment) + 4, nil
	case r == '\'' || r == '"':
		return scanLiteral(text)
	case r == '`':
		return scanQuotedName(text)
	case isWordRune(r):
		if size = strings.IndexFunc(text, func(r rune) bool { return !isWordRune(r) }); size < 0 {
			size = len(text)
		}
		return token{kind: word, text: text[:size]}, size, nil
	default:
		return token{kind: symbol, text: text[:size]}, size, nil
	}
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func scanQuotedName(text string) (token, int, error) {
	for i := 1; i < len(text); i++ {
		if strings.HasPrefix(text[i:], "``") {
			i++
		} else if text[i] == '`' {
			return token{kind: quotedName, text: strings.ReplaceAll(text[1:i], "``", "`")}, i + 1, nil
		}
	}
	return token{}, 0, fmt.Errorf("the name that starts here lacks its closing backtick")
}

func scanLiteral(text string) (token, int, error) {
	var b strings.Builder
	for i := 1; i < len(text); {
		switch {
		case text[i] == text[0]:
			return token{kind: literal, text: b.String()}, i + 1, nil
		case text[i] == '\\' && i+1 < len(text):
			value, size := unescape(text[i+1:])
			b.WriteString(value)
			i += 1 + size
		default:
			b.WriteByte(text[i])
			i++
		}
	}
	return token{}, 0, fmt.Errorf("the string that starts here lacks its closing %c", text[0])
}

// unescape reads what follows a backslash, by Hive's rules: an octal escape has three digits and
// is at most \177, and the backslash before an unknown character is dropped.
func unescape(text string) (value string, size int) {
	if r, ok := codeUnit(text); ok {
		if low, ok := codeUnit(strings.TrimPrefix(text[5:], `\`)); ok && utf16.IsSurrogate(r) && text[5] == '\\' {
			return string(utf16.DecodeRune(r, low)), 11
		}
		return string(r), 5
	}
	if len(text) >= 3 {
		if code, err := strconv.ParseUint(text[:3], 8, 7); err == nil {
			return string(rune(code)), 3
		}
	}
	if i := strings.IndexByte("0bnrtZ", text[0]); i >= 0 {
		return "\x00\b\n\r\t\x1a"[i : i+1], 1
	}
	if text[0] == '%' || text[0] == '_' {
		return `\` + text[:1], 1
	}
	return text[:1], 1
}

func codeUnit(text string) (rune, bool) {
	if len(text) < 5 || text[0] != 'u' {
		return 0, false
	}
	code, err := strconv.ParseUint(text[1:5], 16, 16)
	return rune(code), err == nil
}
