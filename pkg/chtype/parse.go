package chtype

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	maxDepth       = 256
	maxFixedString = 1<<24 - 1
)

// Parse reads a type as ClickHouse prints it or as people write it, in any letter case. It refuses
// the types that no Hive value can fill, such as AggregateFunction and JSON.
func Parse(text string) (Type, error) {
	s := &tokens{rest: text}
	t := s.anyType(0)
	if s.peek() != end {
		s.expected("nothing more")
	}
	if s.err != nil {
		return Type{}, fmt.Errorf("type %.200q: %w", text, s.err)
	}
	return t, nil
}

func (s *tokens) anyType(depth int) Type {
	if depth > maxDepth {
		s.fail("it is nested more than %d deep", maxDepth)
	}
	word := s.word()
	if word == "" {
		s.expected("a type")
		return Type{}
	}
	name := strings.ToLower(word)
	if t, ok := plainType(name); ok {
		return t
	}
	if s.peek() != '(' {
		switch name {
		case "datetime":
			return Type{Kind: DateTime}
		case "datetime64":
			return Type{Kind: DateTime64, Scale: 3}
		}
	}
	opened := s.accept('(')
	t, known := s.parameters(name, depth+1)
	if !known {
		s.fail("hivetail cannot fill a column of type %s", word)
	} else if !opened {
		s.err = fmt.Errorf("%s needs parameters in brackets", word)
	}
	s.expect(')')
	return t
}

func plainType(name string) (Type, bool) {
	for _, kind := range []Kind{Bool, String, UUID, IPv4, IPv6, Date, Date32} {
		if strings.EqualFold(name, kind.String()) {
			return Type{Kind: kind}, true
		}
	}
	switch name {
	case "int8", "int16", "int32", "int64", "int128", "int256":
		return Type{Kind: Int, Bits: bitsOf(name)}, true
	case "uint8", "uint16", "uint32", "uint64", "uint128", "uint256":
		return Type{Kind: UInt, Bits: bitsOf(name)}, true
	case "float32", "float64":
		return Type{Kind: Float, Bits: bitsOf(name)}, true
	}
	return Type{}, false
}

// bitsOf is the number that ends a name, or 0.
func bitsOf(name string) int {
	bits, err := strconv.Atoi(strings.TrimLeft(name, "abcdefghijklmnopqrstuvwxyz"))
	if err != nil {
		return 0
	}
	return bits
}

// parameters reads what stands between a type's brackets.
func (s *tokens) parameters(name string, depth int) (t Type, known bool) {
	switch name {
	case "nullable":
		if t = s.anyType(depth); t.Nested() || t.Nullable || t.LowCardinality {
			s.fail("%s cannot be Nullable", t.outermost())
		}
		t.Nullable = true
	case "lowcardinality":
		if t = s.anyType(depth); t.Nested() || t.LowCardinality {
			s.fail("%s cannot be LowCardinality", t.outermost())
		}
		t.LowCardinality = true
	case "decimal":
		t = Type{Kind: Decimal, Precision: s.number("a Decimal's precision", 1, 76)}
		if s.accept(',') {
			t.Scale = s.number("this Decimal's scale", 0, t.Precision)
		}
	case "decimal32", "decimal64", "decimal128", "decimal256":
		t = Type{Kind: Decimal, Precision: map[int]int{32: 9, 64: 18, 128: 38, 256: 76}[bitsOf(name)]}
		t.Scale = s.number("this Decimal's scale", 0, t.Precision)
	case "fixedstring":
		t = Type{Kind: FixedString, Length: s.number("a FixedString's length", 1, maxFixedString)}
	case "datetime":
		t = Type{Kind: DateTime, Zone: s.quoted('\'')}
	case "datetime64":
		t = Type{Kind: DateTime64, Scale: s.number("a DateTime64's scale", 0, 9)}
		if s.accept(',') {
			t.Zone = s.quoted('\'')
		}
	case "enum", "enum8", "enum16":
		t = s.enum(bitsOf(name))
	case "array":
		t = Type{Kind: Array, Elem: new(s.anyType(depth))}
	case "map":
		t = Type{Kind: Map, Key: new(s.anyType(depth))}
		if t.Key.Nullable {
			s.fail("a Map's key cannot be Nullable")
		}
		s.expect(',')
		t.Elem = new(s.anyType(depth))
	case "tuple":
		t = s.tuple(depth)
	default:
		return t, false
	}
	return t, true
}

func (t Type) outermost() string {
	switch {
	case t.LowCardinality:
		return "LowCardinality"
	case t.Nullable:
		return "Nullable"
	}
	return t.Kind.String()
}

// enum reads the members of an Enum, whose width is the least that holds them if bits is 0.
func (s *tokens) enum(bits int) Type {
	t := Type{Kind: Enum, Bits: max(bits, 8)}
	limit := 1 << 15
	if bits == 8 {
		limit = 1 << 7
	}
	for value, more := 1, true; more; value, more = value+1, s.accept(',') {
		name := s.quoted('\'')
		if s.accept('=') {
			value = s.number("this Enum's values", -limit, limit-1)
		}
		if value >= limit {
			s.fail("this Enum's values must be below %d", limit)
		}
		if value != int(int8(value)) {
			t.Bits = 16
		}
		t.Members = append(t.Members, Member{Name: name, Value: value})
	}
	return t
}

func (s *tokens) tuple(depth int) Type {
	t := Type{Kind: Tuple}
	for more := true; more; more = s.accept(',') {
		field := Field{Name: s.fieldName(), Type: s.anyType(depth)}
		if len(t.Fields) > 0 && (field.Name == "") != (t.Fields[0].Name == "") {
			s.fail("either all of a Tuple's elements have a name, or none has")
		}
		t.Fields = append(t.Fields, field)
	}
	return t
}

// fieldName reads the name of a Tuple's element, if it has one.
func (s *tokens) fieldName() string {
	if mark := s.peek(); mark == '`' || mark == '"' {
		return s.quoted(mark)
	}
	before := s.rest
	if name := s.word(); isWordPart(s.peek()) {
		return name
	}
	s.rest = before
	return ""
}
