package columnar

import (
	"bytes"
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/column"
)

// Mask says which slots of an array hold a value. Both formats store only those values; a list of
// them is called dense here.
type Mask struct {
	Len, Valid int
	Flags      []byte // 1 for a value and 0 for NULL; nil when there is no NULL
}

// Full is a mask with no NULL.
func Full(n int) Mask { return Mask{Len: n, Valid: n} }

// MaskOf makes a mask that refers to flags.
func MaskOf(flags []byte) Mask {
	m := Mask{Len: len(flags), Valid: bytes.Count(flags, []byte{1})}
	if m.Valid < m.Len {
		m.Flags = flags
	}
	return m
}

// ValidFlags makes the flags of an array's mask.
func ValidFlags(a arrow.Array) []byte {
	flags := bytes.Repeat([]byte{1}, a.Len())
	if a.NullN() > 0 {
		for row := range flags {
			if a.IsNull(row) {
				flags[row] = 0
			}
		}
	}
	return flags
}

// Has reports whether slot i holds a value.
func (m Mask) Has(i int) bool { return m.Flags == nil || m.Flags[i] != 0 }

func (m Mask) bitmap() *memory.Buffer {
	if m.Flags == nil {
		return nil
	}
	return packFlags(m.Flags)
}

func packFlags(flags []byte) *memory.Buffer {
	// The product collects the low bit of each of eight bytes in its top byte.
	const collect = 0x0102040810204080
	buffer := column.NewBuffer((len(flags) + 7) / 8)
	for i, out := 0, buffer.Bytes(); i < len(out); i++ {
		var group [8]byte
		if rest := flags[i*8:]; len(rest) >= 8 {
			group = [8]byte(rest)
		} else {
			copy(group[:], rest)
		}
		out[i] = byte(binary.LittleEndian.Uint64(group[:]) * collect >> 56)
	}
	return buffer
}

// Spread moves the dense values at the start of slots to their places, and zeroes the others.
func Spread[T any](slots []T, m Mask) {
	var zero T
	for i, dense := m.Len-1, m.Valid-1; i > dense; i-- {
		if m.Flags[i] != 0 {
			slots[i] = slots[dense]
			dense--
		} else {
			slots[i] = zero
		}
	}
}

// spreadOffsets is Spread for offsets, where a NULL takes no room.
func spreadOffsets(offsets []int32, m Mask) {
	for i, dense := m.Len, m.Valid; i > dense; i-- {
		offsets[i] = offsets[dense]
		dense -= int(m.Flags[i-1])
	}
}
