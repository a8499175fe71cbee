package chtype

import (
	"fmt"
	"strconv"
	"strings"
)

const end rune = -1

// tokens walks the text of a type. After its first error it consumes nothing.
type tokens struct {
	rest string
	err  error
}

func (s *tokens) fail(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
}

func (s *tokens) expected(what string) {
	if s.peek() == end {
		s.fail("expected %s at the end", what)
	}
	s.fail("expected %s at %.20q", what, s.rest)
}

func (s *tokens) peek() rune {
	s.rest = strings.TrimLeft(s.rest, " \t\r\n")
	if s.rest == "" || s.err != nil {
		return end
	}
	return rune(s.rest[0])
}

func (s *tokens) accept(mark rune) bool {
	if s.peek() != mark {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *tokens) expect(mark rune) {
	if !s.accept(mark) {
		s.expected(strconv.QuoteRune(mark))
	}
}

func isWordPart(c rune) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

func (s *tokens) word() string {
	if !isWordPart(s.peek()) {
		return ""
	}
	after := strings.TrimLeftFunc(s.rest, isWordPart)
	word := s.rest[:len(s.rest)-len(after)]
	s.rest = after
	return word
}

func (s *tokens) number(what string, lowest, highest int) int {
	sign := ""
	if s.accept('-') {
		sign = "-"
	}
	n, err := strconv.Atoi(sign + s.word())
	if err != nil || n < lowest || n > highest {
		s.fail("%s must be from %d to %d", what, lowest, highest)
	}
	return n
}

// quoted reads a string or name between two marks.
func (s *tokens) quoted(mark rune) string {
	const escapes, meanings = "0abtnvfre", "\x00\a\b\t\n\v\f\r\x1b"
	s.expect(mark)
	var text []byte
	for rest := s.rest; rest != "" && s.err == nil; {
		c := rest[0]
		rest = rest[1:]
		switch {
		case rune(c) == mark && !strings.HasPrefix(rest, string(mark)):
			s.rest = rest
			return string(text)
		case rune(c) == mark:
			rest = rest[1:]
		case c == '\\' && rest != "":
			c, rest = rest[0], rest[1:]
			if i := strings.IndexByte(escapes, c); i >= 0 {
				c = meanings[i]
			} else if c == 'x' && len(rest) >= 2 {
				code, err := strconv.ParseUint(rest[:2], 16, 8)
				if err != nil {
					s.fail(`\x needs two hexadecimal digits`)
				}
				c, rest = byte(code), rest[2:]
			}
		}
		text = append(text, c)
	}
	s.fail("a %c is never closed", mark)
	return ""
}
