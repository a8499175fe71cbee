package column

import (
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// RoughOrder reorders rows so that a column of 32- or 64-bit integers, dates or times roughly rises.
// It takes one counting pass: rows with close values, and those of any other column, keep their order.
func RoughOrder(a arrow.Array, rows []int32) {
	switch a.DataType().ID() {
	case arrow.INT32, arrow.DATE32:
		roughOrder(Values[int32](a.Data()), rows)
	case arrow.UINT32:
		roughOrder(Values[uint32](a.Data()), rows)
	case arrow.INT64, arrow.TIMESTAMP:
		roughOrder(Values[int64](a.Data()), rows)
	case arrow.UINT64:
		roughOrder(Values[uint64](a.Data()), rows)
	}
}

func roughOrder[T int32 | uint32 | int64 | uint64](values []T, rows []int32) {
	if len(rows) < 2 {
		return
	}
	low, high, rising := values[rows[0]], values[rows[0]], true
	for _, row := range rows {
		rising = rising && values[row] >= high
		low, high = min(low, values[row]), max(high, values[row])
	}
	if rising {
		return
	}
	span := uint64(high) - uint64(low)
	shift := max(bits.Len64(span)-bits.Len(uint(len(rows))), 0)
	starts := make([]int32, span>>shift+2)
	for _, row := range rows {
		starts[(uint64(values[row])-uint64(low))>>shift+1]++
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	for _, row := range slices.Clone(rows) {
		start := &starts[(uint64(values[row])-uint64(low))>>shift]
		rows[*start] = row
		*start++
	}
}
