package evolve

import (
	"bytes"
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/format/columnar"
	"github.com/hivetail/hivetail/pkg/hive"
)

// textBytes reads a string, binary or char column. A char's padding is not part of its value.
func textBytes(from hive.Type) source[[]byte] {
	return func(a arrow.Array) func(int) ([]byte, bool) {
		text := column.TextOf(a)
		return func(row int) ([]byte, bool) {
			if from.Kind == hive.Char {
				return bytes.TrimRight(text.Row(row), " "), true
			}
			return text.Row(row), true
		}
	}
}

// texts reads a text type, and no other.
func texts(from hive.Type) source[string] {
	if !IsText(from) {
		return nil
	}
	return then(textBytes(from), func(b []byte) (string, bool) { return string(b), true })
}

// spellings reads a type that is not text as Hive prints it.
func spellings(from hive.Type) source[string] {
	switch {
	case from.Kind == hive.Boolean:
		return then(wholes(from), func(v int64) (string, bool) { return [...]string{"FALSE", "TRUE"}[v], true })
	case isWhole(from):
		return then(wholes(from), func(v int64) (string, bool) { return strconv.FormatInt(v, 10), true })
	case isFloating(from):
		return then(floats(from), spellDouble)
	case from.Kind == hive.Decimal:
		return then(stored[decimal128.Num], func(v decimal128.Num) (string, bool) {
			return spellDecimal(v, from.Scale), fits(v, MaxPrecision)
		})
	case from.Kind == hive.Binary:
		return then(textBytes(from), func(b []byte) (string, bool) { return fmt.Sprintf("% x", b), true })
	case from.Kind == hive.Date:
		return then(clocks(from), func(t time.Time) (string, bool) { return t.Format(time.DateOnly), true })
	case from.Kind == hive.Timestamp:
		return then(clocks(from), func(t time.Time) (string, bool) { return t.Format(timestampLayout), true })
	}
	return nil
}

func toText(from, to hive.Type) Func {
	if !IsText(from) {
		spelt := then(spellings(from), func(s string) ([]byte, bool) { return []byte(s), true })
		if spelt == nil {
			return nil
		}
		return func(a arrow.Array) (arrow.Array, error) { return fitText(a, spelt, to) }
	}
	if from.Kind != hive.Char && to.Kind == hive.String {
		return unchanged
	}
	return func(a arrow.Array) (arrow.Array, error) {
		if from.Kind != hive.Char && to.Kind == hive.Varchar && longest(a) <= to.Length {
			return a, nil
		}
		d, ok := a.(*array.Dictionary)
		if !ok {
			return fitText(a, textBytes(from), to)
		}
		defer d.Release()
		entries, err := fitText(array.MakeFromData(d.Dictionary().Data()), textBytes(from), to)
		if err != nil {
			return nil, err
		}
		defer entries.Release()
		return array.NewDictionaryArray(d.DataType(), d.Indices(), entries), nil
	}
}

// longest is the length in bytes of a text column's longest entry.
func longest(a arrow.Array) int { return int(column.Longest(column.TextOf(a).Offsets)) }

// fitText makes a column of to's type: cut to its length, and padded to it if it is a char.
func fitText(a arrow.Array, s source[[]byte], to hive.Type) (arrow.Array, error) {
	defer a.Release()
	get, flags := s(a), columnar.ValidFlags(a)
	var data []byte
	ends := make([]int32, 0, a.Len())
	for row, valid := range flags {
		if valid == 0 {
			continue
		}
		value, ok := get(row)
		if !ok {
			flags[row] = 0
			continue
		}
		missing := 0
		if to.Kind != hive.String {
			value, missing = cut(value, to.Length)
		}
		data = append(data, value...)
		for ; to.Kind == hive.Char && missing > 0; missing-- {
			data = append(data, ' ')
		}
		if len(data) > columnar.MaxRowBytes {
			return nil, columnar.TooLarge("a row", columnar.MaxRowBytes)
		}
		ends = append(ends, int32(len(data)))
	}
	offsets := columnar.NewOffsets(columnar.MaskOf(flags))
	copy(offsets.Ends, ends)
	return offsets.Text(arrow.BinaryTypes.String, memory.NewBufferBytes(data)), nil
}

// cut keeps the first length code points, and says how many fewer there were.
func cut(value []byte, length int) (kept []byte, missing int) {
	for i, b := range value {
		if utf8.RuneStart(b) {
			if length == 0 {
				return value[:i], 0
			}
			length--
		}
	}
	return value, length
}

func toBinary(a arrow.Array) (arrow.Array, error) {
	defer a.Release()
	data := array.NewData(arrow.BinaryTypes.Binary, a.Len(), a.Data().Buffers(), nil, a.NullN(), 0)
	defer data.Release()
	return array.NewBinaryData(data), nil
}
