package orc

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hivetail/hivetail/pkg/format/columnar"
)

// field is one field of a Protocol Buffers message.
type field struct {
	number protowire.Number
	value  int64  // of a varint, never negative
	bytes  []byte // of a string, message or packed list; nil for a varint
}

func badMetadata() error { return columnar.Damagedf("its metadata does not parse") }

// eachField visits the varint and length-delimited fields of a message.
func eachField(message []byte, visit func(field) error) error {
	for len(message) > 0 {
		number, wire, n := protowire.ConsumeTag(message)
		if n < 0 {
			return badMetadata()
		}
		message = message[n:]
		f := field{number: number}
		switch wire {
		case protowire.VarintType:
			f.value, n = consumeVarint(message)
		case protowire.BytesType:
			f.bytes, n = protowire.ConsumeBytes(message)
		default:
			n, f.number = protowire.ConsumeFieldValue(number, wire, message), 0
		}
		if n < 0 {
			return badMetadata()
		}
		message = message[n:]
		if err := visit(f); err != nil {
			return err
		}
	}
	return nil
}

// consumeVarint caps the value, so that a sum of a few cannot overflow.
func consumeVarint(b []byte) (int64, int) {
	v, n := protowire.ConsumeVarint(b)
	return int64(min(v, math.MaxInt64>>3)), n
}

// varints stores a message's field i+1 in targets[i], where that is not nil.
func varints(message []byte, targets ...*int64) error {
	return eachField(message, func(f field) error {
		if i := int(f.number) - 1; i >= 0 && i < len(targets) && targets[i] != nil {
			*targets[i] = f.value
		}
		return nil
	})
}

// appendRepeated adds the numbers of a repeated field, packed or not.
func appendRepeated(list []int64, f field) ([]int64, error) {
	if f.bytes == nil {
		return append(list, f.value), nil
	}
	for rest := f.bytes; len(rest) > 0; {
		v, n := consumeVarint(rest)
		if n < 0 {
			return nil, badMetadata()
		}
		list, rest = append(list, v), rest[n:]
	}
	return list, nil
}
