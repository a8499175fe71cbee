package ddl

import (
	"fmt"
	"strings"

	"github.com/hivetail/hivetail/pkg/hive"
)

// MaxDepth bounds the nesting of types.
const MaxDepth = 64

// ParseType reads a type as a CREATE TABLE or the metastore spells it.
func ParseType(text string) (hive.Type, error) {
	tokens, err := lex(text)
	if err != nil {
		return hive.Type{}, fmt.Errorf("type %.80q: %w", text, err)
	}
	p := &parser{tokens: tokens}
	t := p.dataType(0)
	if p.peek(0).kind != end {
		p.expected("the end of the type")
	}
	if p.err != nil {
		return hive.Type{}, fmt.Errorf("type %.80q: %w", text, p.err)
	}
	return t, nil
}

// plainTypes lists the types without parameters, in Hive's and Spark's spellings, longest first.
var plainTypes = []struct {
	kind      hive.Kind
	spellings []string
}{
	{hive.String, []string{"string"}},
	{hive.Boolean, []string{"boolean"}},
	{hive.TinyInt, []string{"tinyint", "byte"}},
	{hive.SmallInt, []string{"smallint", "short"}},
	{hive.Int, []string{"int", "integer"}},
	{hive.BigInt, []string{"bigint", "long"}},
	{hive.Float, []string{"float", "real"}},
	{hive.Double, []string{"double precision", "double"}},
	{hive.Binary, []string{"binary"}},
	{hive.Date, []string{"date"}},
	{hive.TimestampLocalTZ, []string{"timestamp with local time zone", "timestamplocaltz"}},
	{hive.Timestamp, []string{"timestamp", "timestamp_ntz", "timestamp_ltz"}},
}

func (p *parser) dataType(depth int) hive.Type {
	for _, plain := range plainTypes {
		if p.accept(plain.spellings...) {
			return hive.Type{Kind: plain.kind}
		}
	}
	switch {
	case p.accept("decimal", "numeric", "dec"):
		return p.decimal()
	case p.accept("varchar"):
		return p.sized(hive.Varchar, 65535)
	case p.accept("char"):
		return p.sized(hive.Char, 255)
	case depth >= MaxDepth:
		p.failf("types are nested more than %d deep", MaxDepth)
		return hive.Type{}
	default:
		return p.nested(depth + 1)
	}
}

func (p *parser) decimal() hive.Type {
	t := hive.Type{Kind: hive.Decimal, Precision: 10}
	if p.accept("(") {
		t.Precision = p.number("a precision", 1, 38)
		if p.accept(",") {
			t.Scale = p.number("a scale", 0, t.Precision)
		}
		p.expect(")")
	}
	return t
}

func (p *parser) sized(kind hive.Kind, most int) hive.Type {
	p.expect("(")
	t := hive.Type{Kind: kind, Length: p.number("a length", 1, most)}
	p.expect(")")
	return t
}

func (p *parser) nested(depth int) hive.Type {
	var t hive.Type
	switch {
	case p.accept("array <"):
		t = hive.Type{Kind: hive.Array, Elem: new(p.dataType(depth))}
		p.expect(">")
	case p.accept("map <"):
		t = hive.Type{Kind: hive.Map, Key: new(p.dataType(depth))}
		if t.Key.Kind >= hive.Array {
			p.failf("a map's key must be of a primitive type")
		}
		p.expect(",")
		t.Elem = new(p.dataType(depth))
		p.expect(">")
	case p.accept("struct"):
		t.Kind = hive.Struct
		p.list("<", ">", func() { t.Fields = append(t.Fields, p.field(depth)) })
	case p.accept("uniontype"):
		t.Kind = hive.Union
		p.list("<", ">", func() {
			t.Fields = append(t.Fields, hive.Column{Name: fmt.Sprint("field", len(t.Fields)), Type: p.dataType(depth)})
		})
	default:
		p.expected("a Hive type")
	}
	return t
}

func (p *parser) field(depth int) hive.Column {
	// The metastore and SHOW CREATE TABLE leave names such as $ref and user-id unquoted.
	var name strings.Builder
	for p.sees("$") || p.sees("@") {
		name.WriteString(p.next().text)
	}
	name.WriteString(p.name("a field's name"))
	for p.sees("-") || p.sees(".") || p.sees("$") {
		name.WriteString(p.next().text)
		name.WriteString(p.name("the rest of a field's name"))
	}
	p.accept(":")
	field := hive.Column{Name: name.String(), Type: p.dataType(depth)}
	p.accept("NOT NULL")
	if p.accept("COMMENT") {
		field.Comment = p.text()
	}
	return field
}
