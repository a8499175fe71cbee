// Package tally counts typed values and collects them by group, exactly, in bounded memory.
//
// Values become keys: bytes that sort as the values do, and of which none is a prefix of another. A
// Counter gathers keys and turns them into a sorted Run. A Tally holds runs, in memory and on disk.
// A Stream merges runs, whether of one tally, of many, or from another process, and every question
// is answered from one.
package tally

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/hive"
)

// A value's key is tagNull, or tagValue and then:
//
//	boolean, integers, floats, date  a word (see wordsOf), big-endian
//	decimal                          128 bits with the sign flipped, big-endian
//	timestamp                        the words of its days and its nanoseconds
//	text, binary                     the bytes, with NUL as 00 FF; then 00 01
//	array, map                       01 before each element or entry; then 00
//	struct, union                    each field
const (
	tagNull  = 0
	tagValue = 1

	wordBytes = 8
	signBit   = 1 << 63
)

// encoder appends the key of a row.
type encoder func(dst []byte, row int) []byte

// encoding says how values become keys.
type encoding struct {
	// keepZeroSign keeps -0.0 apart from 0.0, for values that are listed rather than compared.
	keepZeroSign bool
}

// columns makes the encoder of a key of several columns.
func (e encoding) columns(types []hive.Type, columns []arrow.Array) (encoder, error) {
	if len(types) != len(columns) {
		return nil, fmt.Errorf("found %d values in place of %d", len(columns), len(types))
	}
	parts := make([]encoder, len(types))
	for i, t := range types {
		var err error
		if parts[i], err = e.column(t, columns[i]); err != nil {
			return nil, err
		}
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	return func(dst []byte, row int) []byte {
		for _, part := range parts {
			dst = part(dst, row)
		}
		return dst
	}, nil
}

func (e encoding) column(t hive.Type, a arrow.Array) (encoder, error) {
	if err := checkType(t, a); err != nil {
		return nil, err
	}
	value, err := e.value(t, a)
	if err != nil || a.NullN() == 0 {
		return value, err
	}
	return func(dst []byte, row int) []byte {
		if a.IsNull(row) {
			return append(dst, tagNull)
		}
		return value(dst, row)
	}, nil
}

// value makes the encoder of rows that are not NULL.
func (e encoding) value(t hive.Type, a arrow.Array) (encoder, error) {
	switch formOf(t) {
	case formWord:
		words := e.wordsOf(a, nil)
		return func(dst []byte, row int) []byte { return appendWord(dst, words[row]) }, nil
	case formText:
		text := column.TextOf(a)
		if !hasNUL(&text) {
			return func(dst []byte, row int) []byte { return appendPlainText(dst, text.Row(row)) }, nil
		}
		return func(dst []byte, row int) []byte { return appendText(dst, text.Row(row)) }, nil
	case formDecimal:
		values := a.(*array.Decimal128).Values()
		return func(dst []byte, row int) []byte { return appendDecimal(dst, values[row]) }, nil
	case formTimestamp:
		values := a.(*array.MonthDayNanoInterval).MonthDayNanoIntervalValues()
		return func(dst []byte, row int) []byte {
			return binary.BigEndian.AppendUint64(appendWord(dst, uint64(values[row].Days)^signBit), uint64(values[row].Nanoseconds))
		}, nil
	case formList:
		list := a.(array.ListLike)
		children := []arrow.Array{list.ListValues()}
		if m, ok := a.(*array.Map); ok {
			children = []arrow.Array{m.Keys(), m.Items()}
		}
		element, err := e.columns(childTypes(t), children)
		return func(dst []byte, row int) []byte {
			dst = append(dst, tagValue)
			for i, end := list.ValueOffsets(row); i < end; i++ {
				dst = element(append(dst, 1), int(i))
			}
			return append(dst, 0)
		}, err
	default:
		s := a.(*array.Struct)
		children := make([]arrow.Array, s.NumField())
		for i := range children {
			children[i] = s.Field(i)
		}
		fields, err := e.columns(childTypes(t), children)
		return func(dst []byte, row int) []byte { return fields(append(dst, tagValue), row) }, err
	}
}

func appendWord(dst []byte, word uint64) []byte {
	return binary.BigEndian.AppendUint64(append(dst, tagValue), word)
}

func appendDecimal(dst []byte, value decimal128.Num) []byte {
	return binary.BigEndian.AppendUint64(appendWord(dst, uint64(value.HighBits())^signBit), value.LowBits())
}

func hasNUL(text *column.Text) bool {
	return bytes.IndexByte(text.Data[text.Offsets[0]:text.Offsets[text.Entries()]], 0) >= 0
}

func appendPlainText(dst, text []byte) []byte {
	return append(append(append(dst, tagValue), text...), 0, 1)
}

func appendText(dst, text []byte) []byte {
	dst = append(dst, tagValue)
	for {
		before, after, found := bytes.Cut(text, []byte{0})
		if dst = append(dst, before...); !found {
			return append(dst, 0, 1)
		}
		dst, text = append(dst, 0, 0xff), after
	}
}

// wordsOf appends, for each row, 64 bits that sort as its value does.
func (e encoding) wordsOf(a arrow.Array, dst []uint64) []uint64 {
	switch a := a.(type) {
	case *array.Int8:
		return integerWords(dst, a.Int8Values())
	case *array.Int16:
		return integerWords(dst, a.Int16Values())
	case *array.Int32:
		return integerWords(dst, a.Int32Values())
	case *array.Int64:
		return integerWords(dst, a.Int64Values())
	case *array.Date32:
		return integerWords(dst, a.Date32Values())
	case *array.Decimal128: // see isNarrowDecimal
		for _, v := range a.Values() {
			dst = append(dst, v.LowBits()^signBit)
		}
	case *array.Float32:
		for _, v := range a.Float32Values() {
			dst = append(dst, e.floatWord(float64(v)))
		}
	case *array.Float64:
		for _, v := range a.Float64Values() {
			dst = append(dst, e.floatWord(v))
		}
	case *array.Boolean:
		for row := range a.Len() {
			word := uint64(0)
			if a.Value(row) {
				word = 1
			}
			dst = append(dst, word)
		}
	}
	return dst
}

func integerWords[T ~int8 | ~int16 | ~int32 | ~int64](dst []uint64, values []T) []uint64 {
	start := len(dst)
	dst = append(dst, make([]uint64, len(values))...)
	words := dst[start:][:len(values)]
	for i, v := range values {
		words[i] = uint64(v) ^ signBit
	}
	return dst
}

// floatWord takes all NaNs as one value, above every other.
func (e encoding) floatWord(v float64) uint64 {
	switch {
	case math.IsNaN(v):
		v = math.NaN()
	case v == 0 && !e.keepZeroSign:
		v = 0
	}
	if math.Signbit(v) {
		return ^math.Float64bits(v)
	}
	return math.Float64bits(v) | signBit
}

func wordFloat(word uint64) float64 {
	if word&signBit == 0 {
		return math.Float64frombits(^word)
	}
	return math.Float64frombits(word &^ signBit)
}

// NullKey is the key of one NULL.
func NullKey() []byte { return []byte{tagNull} }

// Key is the key of the columns' first row.
func Key(types []hive.Type, columns []arrow.Array) ([]byte, error) {
	encode, err := encoding{}.columns(types, columns)
	if err != nil {
		return nil, err
	}
	return encode(nil, 0), nil
}
