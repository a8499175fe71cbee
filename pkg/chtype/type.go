// Package chtype parses and prints ClickHouse types, and picks the columns of the tables that
// hivetail creates.
package chtype

import (
	"fmt"
	"strings"
)

// Column is a row of system.columns.
type Column struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	DefaultKind string `json:"default_kind,omitempty"` // empty, DEFAULT, MATERIALIZED, ALIAS or EPHEMERAL
}

// Computed reports whether ClickHouse works out the column's values itself.
func (c Column) Computed() bool { return c.DefaultKind == "MATERIALIZED" || c.DefaultKind == "ALIAS" }

// Kind is a ClickHouse type without its parameters.
type Kind uint8

// The kinds of ClickHouse type that hivetail can fill.
const (
	Bool Kind = iota + 1
	Int
	UInt
	Float
	Decimal
	String
	FixedString
	Enum
	UUID
	IPv4
	IPv6
	Date
	Date32
	DateTime
	DateTime64
	Array
	Map
	Tuple
)

var kindNames = [...]string{
	Bool: "Bool", Int: "Int", UInt: "UInt", Float: "Float", Decimal: "Decimal", String: "String",
	FixedString: "FixedString", Enum: "Enum", UUID: "UUID", IPv4: "IPv4", IPv6: "IPv6", Date: "Date",
	Date32: "Date32", DateTime: "DateTime", DateTime64: "DateTime64", Array: "Array", Map: "Map", Tuple: "Tuple",
}

func (k Kind) String() string { return kindNames[k] }

// Type is a ClickHouse type.
type Type struct {
	Kind           Kind
	Nullable       bool
	LowCardinality bool
	Bits           int      // of an Int, UInt, Float or Enum
	Precision      int      // of a Decimal
	Scale          int      // of a Decimal or DateTime64
	Length         int      // of a FixedString, in bytes
	Zone           string   // of a DateTime or DateTime64; empty means the server's
	Members        []Member // of an Enum
	Key            *Type    // of a Map
	Elem           *Type    // of an Array, or a Map's value
	Fields         []Field  // of a Tuple
}

// Member is one value of an Enum.
type Member struct {
	Name  string
	Value int
}

// Field is one element of a Tuple. Either all of a Tuple's fields have a name, or none has.
type Field struct {
	Name string
	Type Type
}

// Nested reports whether the type is an Array, Map or Tuple.
func (t Type) Nested() bool { return t.Kind == Array || t.Kind == Map || t.Kind == Tuple }

// String spells the type for use in SQL. Every name and zone in it is quoted.
func (t Type) String() string {
	s := t.Kind.String()
	if t.Bits != 0 {
		s += fmt.Sprint(t.Bits)
	}
	if parameters := t.parameters(); len(parameters) > 0 {
		s += "(" + strings.Join(parameters, ", ") + ")"
	}
	if t.Nullable {
		s = "Nullable(" + s + ")"
	}
	if t.LowCardinality {
		s = "LowCardinality(" + s + ")"
	}
	return s
}

func (t Type) parameters() []string {
	var list []string
	switch t.Kind {
	case Decimal:
		list = []string{fmt.Sprint(t.Precision), fmt.Sprint(t.Scale)}
	case FixedString:
		list = []string{fmt.Sprint(t.Length)}
	case DateTime64:
		list = []string{fmt.Sprint(t.Scale)}
	case Array:
		list = []string{t.Elem.String()}
	case Map:
		list = []string{t.Key.String(), t.Elem.String()}
	}
	if t.Zone != "" {
		list = append(list, quote(t.Zone, '\''))
	}
	for _, m := range t.Members {
		list = append(list, fmt.Sprintf("%s = %d", quote(m.Name, '\''), m.Value))
	}
	for _, f := range t.Fields {
		if f.Name == "" {
			list = append(list, f.Type.String())
		} else {
			list = append(list, quote(f.Name, '`')+" "+f.Type.String())
		}
	}
	return list
}

func quote(s string, mark byte) string {
	quoted := []byte{mark}
	for _, c := range []byte(s) {
		switch {
		case c == mark || c == '\\':
			quoted = append(quoted, '\\', c)
		case c < ' ':
			quoted = fmt.Appendf(quoted, `\x%02X`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, mark))
}
