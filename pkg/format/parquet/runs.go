package parquet

import (
	"encoding/binary"
)

// runs decodes the mix of repeated and bit-packed values in which levels, dictionary indexes and
// booleans are stored.
type runs[T byte | int32] struct {
	data  []byte
	width int

	left   int    // values of the current run
	value  T      // if it repeats one
	packed []byte // if not; it runs on to the end of data
	bit    int
}

func (r *runs[T]) read(out []T) error {
	for len(out) > 0 {
		if r.left == 0 {
			if err := r.nextRun(); err != nil {
				return err
			}
		}
		n := min(r.left, len(out))
		if r.packed != nil {
			unpack(out[:n], r.packed, r.bit, r.width)
			r.bit += n * r.width
		} else {
			repeat(out[:n], r.value)
		}
		r.left, out = r.left-n, out[n:]
	}
	return nil
}

func repeat[T any](out []T, value T) {
	const seed = 16
	for i := range min(len(out), seed) {
		out[i] = value
	}
	for n := seed; n < len(out); n *= 2 {
		copy(out[n:], out[:n])
	}
}

func (r *runs[T]) nextRun() error {
	head, n := binary.Uvarint(r.data)
	if n <= 0 || head>>32 != 0 {
		return endsEarly()
	}
	r.data, r.left, r.packed, r.value = r.data[n:], int(head>>1), nil, 0
	switch {
	case head&1 == 0:
		size := (r.width + 7) / 8
		if size > len(r.data) {
			return endsEarly()
		}
		for i, b := range r.data[:size] {
			r.value |= T(b) << (8 * i)
		}
		r.data = r.data[size:]
	case r.width == 0:
		r.left *= 8
	default:
		size := min(r.left*r.width, len(r.data)) // some writers do not pad the last group
		r.left, r.packed, r.bit = size*8/r.width, r.data, 0
		r.data = r.data[size:]
	}
	return nil
}

// unpack reads values of width bits, the least significant bit first, which packed must hold.
func unpack[T byte | int32 | int64](out []T, packed []byte, bit, width int) {
	mask, i := uint64(1)<<width-1, 0
	if step := uint(width) & 63; width <= 14 { // a word holds four values
		for ; len(out) >= 4 && bit>>3+8 <= len(packed); out, bit = out[4:], bit+4*width {
			w := binary.LittleEndian.Uint64(packed[bit>>3:bit>>3+8]) >> (bit & 7)
			out[0], w = T(w&mask), w>>step
			out[1], w = T(w&mask), w>>step
			out[2], out[3] = T(w&mask), T(w>>step&mask)
		}
	}
	if width <= 56 {
		for ; i < len(out) && bit>>3+8 <= len(packed); i++ {
			out[i] = T(binary.LittleEndian.Uint64(packed[bit>>3:]) >> (bit & 7) & mask)
			bit += width
		}
	}
	for ; i < len(out); i++ {
		var word [9]byte
		copy(word[:], packed[bit>>3:])
		out[i] = T((binary.LittleEndian.Uint64(word[:])>>(bit&7) | uint64(word[8])<<(64-bit&7)) & mask)
		bit += width
	}
}
