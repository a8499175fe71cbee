package columnar

import (
	"bytes"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/hivetail/hivetail/pkg/column"
)

// smallMap is the most keys that are compared pair by pair.
const smallMap = 12

// Map makes a map array, which takes over keys and values. Of entries with the same key the last
// stays, as in Hive. Entries with a NULL key are dropped, since Arrow has no place for them.
func (o Offsets) Map(t arrow.DataType, keys, values arrow.Array) arrow.Array {
	dropped := droppedEntries(o.Ends, keys)
	entries := Struct(t.(*arrow.MapType).Elem(), Full(keys.Len()), keys, values)
	if len(dropped) == 0 {
		return o.List(t, entries)
	}
	defer entries.Release()
	kept := make([]int32, 0, entries.Len())
	entry := 0
	for i, end := range o.Ends {
		for ; entry < int(end); entry++ {
			if len(dropped) > 0 && dropped[0] == entry {
				dropped = dropped[1:]
			} else {
				kept = append(kept, int32(entry))
			}
		}
		o.Ends[i] = int32(len(kept))
	}
	return o.List(t, column.Take(entries, kept))
}

// droppedEntries lists, in order, the entries whose key is NULL or comes again in the same map.
func droppedEntries(ends []int32, keys arrow.Array) []int {
	var dropped []int
	key, hasNulls := keyBytes(keys), keys.NullN() > 0
	last := map[string]int{}
	start := 0
	for _, e := range ends {
		end := int(e)
		large := key != nil && end-start > smallMap
		if large {
			clear(last)
			for i := start; i < end; i++ {
				if !hasNulls || keys.IsValid(i) {
					last[viewString(key(i))] = i
				}
			}
		}
		for i := start; i < end; i++ {
			drop := hasNulls && keys.IsNull(i)
			if large {
				drop = drop || last[viewString(key(i))] != i
			} else if key != nil {
				for j, k := i+1, key(i); j < end && !drop; j++ {
					drop = bytes.Equal(k, key(j)) && (!hasNulls || keys.IsValid(j))
				}
			}
			if drop {
				dropped = append(dropped, i)
			}
		}
		start = end
	}
	return dropped
}

func viewString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// keyBytes gives bytes that are equal for equal keys. It is nil for nested keys, which Hive's
// tables cannot have.
func keyBytes(keys arrow.Array) func(int) []byte {
	switch t := keys.DataType().(type) {
	case *arrow.BooleanType:
		spellings := []byte{0, 1}
		return func(i int) []byte {
			if keys.(*array.Boolean).Value(i) {
				return spellings[1:]
			}
			return spellings[:1]
		}
	case arrow.BinaryDataType:
		text := column.TextOf(keys)
		return text.Entry
	case arrow.FixedWidthDataType:
		width := t.Bytes()
		data := column.Fixed(keys.Data(), width)
		return func(i int) []byte { return data[i*width:][:width] }
	}
	return nil
}
