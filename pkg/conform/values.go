package conform

import (
	"bytes"
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/hive"
)

func textOf(data arrow.ArrayData) *column.Text { return new(column.TextOf(borrow(data))) }

func integers(t hive.Type, in arrow.ArrayData) func(row int) int64 {
	switch t.Kind {
	case hive.TinyInt:
		return widened[int8, int64](in)
	case hive.SmallInt:
		return widened[int16, int64](in)
	case hive.Int:
		return widened[int32, int64](in)
	default:
		return widened[int64, int64](in)
	}
}

func floats(t hive.Type, in arrow.ArrayData) func(row int) float64 {
	if t.Kind == hive.Float {
		return widened[float32, float64](in)
	}
	return widened[float64, float64](in)
}

func widened[From int8 | int16 | int32 | int64 | float32 | float64, To int64 | float64](in arrow.ArrayData) func(row int) To {
	values := column.Values[From](in)
	return func(row int) To { return To(values[row]) }
}

// putInteger writes v into a slot of any width, in two's complement.
func putInteger(slot []byte, v int64) {
	switch len(slot) {
	case 1:
		slot[0] = byte(v)
	case 2:
		binary.LittleEndian.PutUint16(slot, uint16(v))
	case 4:
		binary.LittleEndian.PutUint32(slot, uint32(v))
	default:
		for i := 0; i < len(slot); i, v = i+8, v>>63 {
			binary.LittleEndian.PutUint64(slot[i:], uint64(v))
		}
	}
}

// putWithin writes v, or the bound that it passes.
func putWithin(slot []byte, v, lowest, highest int64) verdict {
	nearest := min(max(v, lowest), highest)
	putInteger(slot, nearest)
	return exactIf(nearest == v)
}

func exactIf(exact bool) verdict {
	if exact {
		return fits
	}
	return inexact
}

func trim(text []byte) []byte { return bytes.Trim(text, " \t\r\n") }

// isBlank reports whether trimmed text stands for NULL: OpenCSVSerde has no other spelling for it,
// and a string partition key reads as the default partition's name.
func isBlank(text []byte) bool { return len(text) == 0 || string(text) == hive.DefaultPartition }
