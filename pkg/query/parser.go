package query

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

var (
	errUnreadable = errors.New("cannot read the result from ClickHouse")
	errMalformed  = errors.New("a value is malformed")
)

// parser reads ClickHouse's TabSeparated format. Its functions take the text from a value on, which
// ends in a line end, and return what follows the value. They overwrite escapes.
type parser struct {
	columns  []resultColumn
	builders []*builder
}

func newParser(columns []resultColumn) *parser {
	p := &parser{columns: columns}
	for _, c := range columns {
		p.builders = append(p.builders, newBuilder(c.of))
	}
	return p
}

// parse reads whole lines. The caller releases the arrays.
func (p *parser) parse(text []byte) (_ []arrow.Array, err error) {
	escaped := bytes.IndexByte(text, '\\') >= 0
	for len(text) > 0 {
		for i, b := range p.builders {
			end := byte('\t')
			if i == len(p.builders)-1 {
				end = '\n'
			}
			switch {
			case escaped && text[0] == '\\' && text[1] == 'N':
				b.addNull()
				text = text[2:]
			case b.id == arrow.STRING:
				size := bytes.IndexByte(text, end)
				if size < 0 {
					size = len(text) - 1
				}
				b.addString(text[:size], escaped)
				text = text[size:]
			default:
				text, err = b.addLiteral(text)
			}
			if err != nil {
				return nil, fmt.Errorf("%w: column %q: %w", errUnreadable, p.columns[i].name, err)
			}
			if text[0] != end || len(text) == 1 && end != '\n' {
				return nil, fmt.Errorf("%w: a row does not have %d columns", errUnreadable, len(p.builders))
			}
			text = text[1:]
		}
	}
	arrays := make([]arrow.Array, len(p.builders))
	for i, b := range p.builders {
		arrays[i] = b.takeArray()
	}
	return arrays, nil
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

// addString looks for escapes only if there may be some.
func (b *builder) addString(text []byte, escaped bool) {
	if escaped {
		text = unescape(text)
	}
	if b.scale > 0 { // a time
		text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
	}
	copy(b.bytes.Extend(len(text)), text)
	b.offsets.Push(int32(len(b.bytes.Items)))
	b.count++
}

// addLiteral reads a value as it stands within a nested one, such as [(1,'a'),(2,NULL)].
func (b *builder) addLiteral(text []byte) (rest []byte, err error) {
	switch {
	case text[0] == 'N' && bytes.HasPrefix(text, []byte("NULL")):
		b.addNull()
		return text[len("NULL"):], nil
	case b.id == arrow.INT64 || b.id == arrow.UINT64 || b.id == arrow.DECIMAL128:
		return b.addExact(text)
	case b.id == arrow.LIST:
		return b.addItems(text, '[', ']')
	case b.id == arrow.MAP:
		return b.addItems(text, '{', '}')
	case b.id == arrow.STRUCT:
		return b.addItems(text, '(', ')')
	case text[0] == '\'' && b.id == arrow.STRING:
		for i, escaped := 1, false; i < len(text)-1; i++ {
			switch text[i] {
			case '\\':
				i, escaped = i+1, true
			case '\'':
				b.addString(text[1:i], escaped)
				return text[i+1:], nil
			}
		}
		return nil, errMalformed
	}
	size := bytes.IndexAny(text, ",:]})\t\n")
	return text[size:], b.addWord(text[:size])
}

// addItems reads a list, a map or a tuple.
func (b *builder) addItems(text []byte, opening, closing byte) (_ []byte, err error) {
	if text[0] != opening {
		return nil, errMalformed
	}
	text = text[1:]
	items, child := 0, 0
	for ; text[0] != closing; items++ {
		between := byte(',')
		if b.id == arrow.MAP && child == 1 {
			between = ':'
		}
		if items > 0 && text[0] != between || len(b.children) == 0 {
			return nil, errMalformed
		}
		if text, err = b.children[child].addLiteral(text[min(items, 1):]); err != nil {
			return nil, err
		}
		if child++; child == len(b.children) {
			child = 0
		}
	}
	if child != 0 || b.id == arrow.STRUCT && items != len(b.children) {
		return nil, errMalformed
	}
	if b.count++; b.id != arrow.STRUCT {
		b.offsets.Push(int32(b.children[0].count))
	}
	return text[1:], nil
}

// addWord reads a float, a boolean, or a number that is kept as text.
func (b *builder) addWord(word []byte) error {
	if b.id == arrow.STRING {
		b.addString(word, false)
		return nil
	}
	if b.count++; string(word) == "-nan" {
		word = word[1:]
	}
	switch b.id {
	case arrow.FLOAT32:
		v, err := strconv.ParseFloat(string(word), 32)
		b.halves.Push(math.Float32bits(float32(v)))
		return err
	case arrow.FLOAT64:
		v, err := strconv.ParseFloat(string(word), 64)
		b.words.Push(math.Float64bits(v))
		return err
	}
	v, err := strconv.ParseBool(string(word))
	if b.bytes.Push(0); v {
		b.bytes.Items[b.count-1] = 1
	}
	return err
}

// addExact reads an integer or a decimal, which the server has made to fit its type.
func (b *builder) addExact(text []byte) ([]byte, error) {
	negative := text[0] == '-'
	if negative {
		text = text[1:]
	}
	value, size := addDigits(0, text)
	if b.count++; size == 0 {
		return nil, errMalformed
	}
	if b.id != arrow.DECIMAL128 {
		if negative {
			value = -value
		}
		b.words.Push(value)
		return text[size:], nil
	}
	whole, places := size, 0
	if text[size] == '.' {
		value, places = addDigits(value, text[size+1:])
		size += 1 + places
	}
	if places > b.scale {
		return nil, errMalformed
	}
	n := decimal128.FromU64(value)
	if whole+places > 19 { // value has overflowed
		n = decimal128.Num{}
		for _, digit := range text[:size] {
			if digit != '.' {
				n = n.Mul(decimal128.FromU64(10)).Add(decimal128.FromU64(uint64(digit - '0')))
			}
		}
	}
	if places < b.scale {
		n = n.IncreaseScaleBy(int32(b.scale - places))
	}
	if negative {
		n = n.Negate()
	}
	b.decimals.Push(n)
	return text[size:], nil
}

// addDigits puts the digits at the start of text after those of value, and counts them.
func addDigits(value uint64, text []byte) (_ uint64, size int) {
	for ; text[size]-'0' <= 9; size++ {
		value = 10*value + uint64(text[size]-'0')
	}
	return value, size
}

func release(arrays []arrow.Array) {
	for _, a := range arrays {
		a.Release()
	}
}
