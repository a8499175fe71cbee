package tally

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/hive"
)

var errKey = errors.New("a stored value is not of its column's type: if the type has changed, reload the partition")

// shape is a type, prepared for reading keys.
type shape struct {
	form     form
	children shapes
}

type shapes []shape

func shapesOf(types []hive.Type) shapes {
	s := make(shapes, len(types))
	for i, t := range types {
		s[i] = shape{formOf(t), shapesOf(childTypes(t))}
	}
	return s
}

// skip returns what follows one value of each shape, and whether they were well formed.
func (s shapes) skip(key []byte) ([]byte, bool) {
	for i := range s {
		if len(key) == 0 || key[0] > tagValue {
			return nil, false
		}
		if key[0] == tagNull {
			key = key[1:]
			continue
		}
		var ok bool
		if key, ok = s[i].skipValue(key[1:]); !ok {
			return nil, false
		}
	}
	return key, true
}

func (s *shape) skipValue(key []byte) (rest []byte, ok bool) {
	switch s.form {
	case formWord:
		return key[min(wordBytes, len(key)):], len(key) >= wordBytes
	case formDecimal, formTimestamp:
		return key[min(2*wordBytes, len(key)):], len(key) >= 2*wordBytes
	case formText:
		_, rest, ok = cutText(key)
		return rest, ok
	case formList:
		for len(key) > 0 && key[0] == 1 {
			if key, ok = s.children.skip(key[1:]); !ok {
				return nil, false
			}
		}
		return bytes.CutPrefix(key, []byte{0})
	default:
		return s.children.skip(key)
	}
}

// cutText returns text that is still escaped, and what follows its end.
func cutText(key []byte) (text, rest []byte, ok bool) {
	for at := 0; ; at += 2 {
		nul := bytes.IndexByte(key[at:], 0)
		if at += nul; nul < 0 || at+1 == len(key) {
			return nil, nil, false
		}
		if key[at+1] == 1 {
			return key[:at], key[at+2:], true
		}
	}
}

// decode appends the value at the start of a well-formed key, and returns the rest.
func decode(to array.Builder, key []byte) []byte {
	if key[0] == tagNull {
		to.AppendNull()
		return key[1:]
	}
	key = key[1:]
	switch b := to.(type) {
	case *array.StringBuilder:
		return decodeText(b.BinaryBuilder, key)
	case *array.BinaryBuilder:
		return decodeText(b, key)
	case *array.Decimal128Builder:
		b.Append(decimal128.New(int64(binary.BigEndian.Uint64(key)^signBit), binary.BigEndian.Uint64(key[wordBytes:])))
		return key[2*wordBytes:]
	case *array.MonthDayNanoIntervalBuilder:
		b.Append(arrow.MonthDayNanoInterval{
			Days: int32(binary.BigEndian.Uint64(key)), Nanoseconds: int64(binary.BigEndian.Uint64(key[wordBytes:])),
		})
		return key[2*wordBytes:]
	case *array.ListBuilder:
		for b.Append(true); key[0] == 1; {
			key = decode(b.ValueBuilder(), key[1:])
		}
		return key[1:]
	case *array.MapBuilder:
		for b.Append(true); key[0] == 1; {
			key = decode(b.ItemBuilder(), decode(b.KeyBuilder(), key[1:]))
		}
		return key[1:]
	case *array.StructBuilder:
		b.Append(true)
		for i := range b.NumField() {
			key = decode(b.FieldBuilder(i), key)
		}
		return key
	default:
		decodeWord(to, binary.BigEndian.Uint64(key))
		return key[wordBytes:]
	}
}

func decodeText(b *array.BinaryBuilder, key []byte) []byte {
	text, rest, _ := cutText(key)
	if bytes.IndexByte(text, 0) >= 0 {
		text = bytes.ReplaceAll(text, []byte{0, 0xff}, []byte{0})
	}
	b.Append(text)
	return rest
}

func decodeWord(to array.Builder, word uint64) {
	switch b := to.(type) {
	case *array.BooleanBuilder:
		b.Append(word != 0)
	case *array.Int8Builder:
		b.Append(int8(word))
	case *array.Int16Builder:
		b.Append(int16(word))
	case *array.Int32Builder:
		b.Append(int32(word))
	case *array.Int64Builder:
		b.Append(int64(word ^ signBit))
	case *array.Date32Builder:
		b.Append(arrow.Date32(word))
	case *array.Float32Builder:
		b.Append(float32(wordFloat(word)))
	case *array.Float64Builder:
		b.Append(wordFloat(word))
	}
}

// Values turns keys back into columns.
type Values struct {
	shapes   shapes
	builders []array.Builder
}

// NewValues is for keys of these types.
func NewValues(types ...hive.Type) *Values {
	v := &Values{shapes: shapesOf(types)}
	for _, t := range types {
		v.builders = append(v.builders, array.NewBuilder(memory.DefaultAllocator, t.Arrow()))
	}
	return v
}

// Append adds a row.
func (v *Values) Append(key []byte) error {
	if rest, ok := v.shapes.skip(key); !ok || len(rest) > 0 {
		return errKey
	}
	for _, b := range v.builders {
		key = decode(b, key)
	}
	return nil
}

// Columns returns the rows appended since its last call, typed as hive.Type.Arrow says.
func (v *Values) Columns() []arrow.Array {
	columns := make([]arrow.Array, len(v.builders))
	for i, b := range v.builders {
		columns[i] = b.NewArray()
		b.Reserve(columns[i].Len()) // the next batch will be alike
	}
	return columns
}
