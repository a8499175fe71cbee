package ddl

import (
	"fmt"
	"strconv"
	"strings"
)

// parser is a cursor over tokens. Its first error sticks and moves it to the end, so that the
// grammar reads without a check after every step.
type parser struct {
	tokens []token
	at     int
	err    error
}

func (p *parser) peek(ahead int) token { return p.tokens[min(p.at+ahead, len(p.tokens)-1)] }

func (p *parser) next() token {
	t := p.peek(0)
	p.at = min(p.at+1, len(p.tokens)-1)
	return t
}

func (p *parser) failf(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf("line %d: %s", p.peek(0).line, fmt.Sprintf(format, args...))
	}
	p.at = len(p.tokens) - 1
}

func (p *parser) expected(what string) { p.failf("expected %s but found %s", what, p.peek(0)) }

// sees reports whether the keywords or symbols of phrase, separated by blanks, come next.
func (p *parser) sees(phrase string) bool {
	ahead := 0
	for want := range strings.SplitSeq(phrase, " ") {
		if t := p.peek(ahead); t.kind != word && t.kind != symbol || !strings.EqualFold(t.text, want) {
			return false
		}
		ahead++
	}
	return true
}

// accept consumes the first of phrases that comes next.
func (p *parser) accept(phrases ...string) bool {
	for _, phrase := range phrases {
		if p.sees(phrase) {
			p.at += strings.Count(phrase, " ") + 1
			return true
		}
	}
	return false
}

func (p *parser) expect(phrase string) {
	if !p.accept(phrase) {
		p.expected(strconv.Quote(phrase))
	}
}

func (p *parser) atStatementEnd() bool { return p.peek(0).kind == end || p.sees(";") }

// name reads an identifier, in lower case.
func (p *parser) name(what string) string {
	if t := p.peek(0); t.kind != word && t.kind != quotedName || t.text == "" {
		p.expected(what)
	}
	return strings.ToLower(p.next().text)
}

// text reads a string. Hive joins adjacent ones.
func (p *parser) text() string {
	if p.peek(0).kind != literal {
		p.expected("a quoted string")
	}
	var b strings.Builder
	for p.peek(0).kind == literal {
		b.WriteString(p.next().text)
	}
	return b.String()
}

func (p *parser) number(what string, least, most int) int {
	n, err := strconv.Atoi(p.peek(0).text)
	if err != nil || n < least || n > most {
		p.expected(fmt.Sprintf("%s from %d to %d", what, least, most))
	}
	p.next()
	return n
}

// list reads items separated by commas, between two brackets.
func (p *parser) list(open, closing string, item func()) {
	p.expect(open)
	for item(); p.accept(","); {
		item()
	}
	if !p.accept(closing) {
		p.expected(fmt.Sprintf("a comma or %q", closing))
	}
}

// skip passes one token, or everything in a pair of parentheses.
func (p *parser) skip() {
	for depth := 0; ; {
		switch {
		case p.atStatementEnd():
			p.expected(`")"`)
			return
		case p.sees("("):
			depth++
		case p.sees(")"):
			depth--
		}
		if p.next(); depth <= 0 {
			return
		}
	}
}

func (p *parser) skipParentheses() {
	if !p.sees("(") {
		p.expected(`"("`)
	}
	p.skip()
}
