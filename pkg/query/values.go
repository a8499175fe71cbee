package query

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/hivetail/hivetail/pkg/chtype"
)

var errMalformed = errors.New("a nested value is malformed")

// appendField reads one field of ClickHouse's TabSeparated format, and overwrites it.
func appendField(b array.Builder, t chtype.Type, field []byte) error {
	switch {
	case string(field) == `\N`:
		b.AppendNull()
		return nil
	case t.Nested():
		l := literal{rest: field}
		if err := l.appendTo(b, t); err != nil || len(l.rest) == 0 {
			return err
		}
		return errMalformed
	default:
		return appendScalar(b, t, unescape(field))
	}
}

// unescape works in place.
func unescape(text []byte) []byte {
	const escapes, meanings = "0btnfr", "\x00\b\t\n\f\r"
	first := bytes.IndexByte(text, '\\')
	if first < 0 {
		return text
	}
	plain := text[:first]
	for i := first; i < len(text); i++ {
		c := text[i]
		if c == '\\' && i+1 < len(text) {
			i++
			c = text[i]
			if e := strings.IndexByte(escapes, c); e >= 0 {
				c = meanings[e]
			}
		}
		plain = append(plain, c)
	}
	return plain
}

func appendScalar(builder array.Builder, t chtype.Type, text []byte) error {
	switch b := builder.(type) {
	case *array.StringBuilder:
		if t.Kind == chtype.DateTime64 && t.Scale > 0 {
			text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
		}
		b.BinaryBuilder.Append(text)
	case *array.Int64Builder:
		v, err := strconv.ParseInt(string(text), 10, 64)
		b.Append(v)
		return err
	case *array.Uint64Builder:
		v, err := strconv.ParseUint(string(text), 10, 64)
		b.Append(v)
		return err
	case *array.Float32Builder:
		v, err := parseFloat(text, 32)
		b.Append(float32(v))
		return err
	case *array.Float64Builder:
		v, err := parseFloat(text, 64)
		b.Append(v)
		return err
	case *array.BooleanBuilder:
		v, err := strconv.ParseBool(string(text))
		b.Append(v)
		return err
	case *array.Decimal128Builder:
		v, err := parseDecimal(text, t.Scale)
		b.Append(v)
		return err
	}
	return nil
}

func parseFloat(text []byte, bits int) (float64, error) {
	if string(text) == "-nan" {
		text = text[1:]
	}
	return strconv.ParseFloat(string(text), bits)
}

// parseDecimal is exact, which Arrow's own parser is not at 38 digits.
func parseDecimal(text []byte, scale int) (decimal128.Num, error) {
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	whole, fraction, _ := bytes.Cut(digits, []byte("."))
	var n decimal128.Num
	for _, part := range [][]byte{whole, fraction} {
		for _, d := range part {
			if d < '0' || d > '9' || len(fraction) > scale {
				return n, fmt.Errorf("%.50q is not a decimal of scale %d", text, scale)
			}
			n = n.Mul(decimal128.FromU64(10)).Add(decimal128.FromU64(uint64(d - '0')))
		}
	}
	if negative {
		n = n.Negate()
	}
	return n.IncreaseScaleBy(int32(scale - len(fraction))), nil
}

// literal is what is left to read of a nested value, such as [(1,'a'),(2,NULL)].
type literal struct{ rest []byte }

func (l *literal) accept(mark string) (found bool) {
	l.rest, found = bytes.CutPrefix(l.rest, []byte(mark))
	return found
}

func (l *literal) appendTo(builder array.Builder, t chtype.Type) error {
	switch b := builder.(type) {
	case *array.ListBuilder:
		b.Append(true)
		return l.items("[", "]", func(int) error { return l.appendTo(b.ValueBuilder(), *t.Elem) })
	case *array.MapBuilder:
		b.Append(true)
		return l.items("{", "}", func(int) error {
			if err := l.appendTo(b.KeyBuilder(), *t.Key); err != nil {
				return err
			}
			if !l.accept(":") {
				return errMalformed
			}
			return l.appendTo(b.ItemBuilder(), *t.Elem)
		})
	case *array.StructBuilder:
		b.Append(true)
		return l.items("(", ")", func(i int) error {
			if i >= len(t.Fields) {
				return errMalformed
			}
			return l.appendTo(b.FieldBuilder(i), t.Fields[i].Type)
		})
	}
	if l.accept("NULL") {
		builder.AppendNull()
		return nil
	}
	return appendScalar(builder, t, l.scalar())
}

func (l *literal) items(opening, closing string, item func(i int) error) error {
	if !l.accept(opening) {
		return errMalformed
	}
	for i := 0; !l.accept(closing); i++ {
		if i > 0 && !l.accept(",") {
			return errMalformed
		}
		if err := item(i); err != nil {
			return err
		}
	}
	return nil
}

func (l *literal) scalar() (text []byte) {
	if !l.accept("'") {
		end := max(bytes.IndexAny(l.rest, ",:]})"), 0)
		text, l.rest = l.rest[:end], l.rest[end:]
		return text
	}
	for i := 0; i < len(l.rest); i++ {
		switch l.rest[i] {
		case '\\':
			i++
		case '\'':
			text, l.rest = l.rest[:i], l.rest[i+1:]
			return unescape(text)
		}
	}
	l.rest = nil
	return nil
}
