package column

import "github.com/apache/arrow-go/v18/arrow"

// arrayBytes is more than an array takes in an Arrow stream beside its name and its values.
const arrayBytes = 512

// LargestRow is a size that no row of a column passes, as an Arrow stream of its own with no name. It
// is a float because, for lists within lists, it may be far too high.
func LargestRow(data arrow.ArrayData) float64 {
	values, fixed := largest(data)
	return values + fixed
}

func largest(data arrow.ArrayData) (values, fixed float64) {
	const offsetAndBit = 5
	values, fixed = offsetAndBit, arrayBytes
	elements := 1.0
	switch t := data.DataType().(type) {
	case *arrow.DictionaryType:
		values, fixed = largest(data.Dictionary())
		return values, fixed + arrayBytes
	case *arrow.StringType, *arrow.BinaryType:
		values += longest(data)
	case *arrow.ListType, *arrow.MapType:
		elements = longest(data)
	case arrow.FixedWidthDataType:
		values += float64(t.Bytes())
	}
	for i, child := range data.Children() {
		childValues, childFixed := largest(child)
		values += elements * childValues
		fixed += childFixed + float64(len(data.DataType().(arrow.NestedType).Fields()[i].Name))
	}
	return values, fixed
}

func longest(data arrow.ArrayData) float64 { return float64(Longest(Offsets(data))) }

// Longest is the greatest step between neighbouring offsets.
func Longest(offsets []int32) (longest int32) {
	for i := 1; i < len(offsets); i++ {
		longest = max(longest, offsets[i]-offsets[i-1])
	}
	return longest
}
