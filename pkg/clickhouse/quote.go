package clickhouse

import (
	"fmt"
	"strings"
)

// Ident quotes the name of a database, table or column.
func Ident(name string) string { return quote(name, '`') }

// String quotes any bytes as a string literal.
func String(text string) string { return quote(text, '\'') }

// Strings quotes a list for IN. An empty one matches nothing.
func Strings(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = String(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func quote(text string, mark byte) string {
	out := append(make([]byte, 0, len(text)+2), mark)
	for i := range len(text) {
		switch c := text[i]; {
		case c == mark || c == '\\':
			out = append(out, '\\', c)
		case c < ' ' || c == 0x7f:
			out = fmt.Appendf(out, `\x%02X`, c)
		default:
			out = append(out, c)
		}
	}
	return string(append(out, mark))
}

// Table names a table.
type Table struct{ Database, Name string }

// SQL is the quoted name.
func (t Table) SQL() string { return Ident(t.Database) + "." + Ident(t.Name) }

// String is the name as people read it, quoted only if it has to be.
func (t Table) String() string {
	odd := func(r rune) bool { return r <= ' ' || r == 0x7f || r == '.' || r == '`' }
	if strings.ContainsFunc(t.Database+t.Name, odd) {
		return t.SQL()
	}
	return t.Database + "." + t.Name
}
