package orc

import (
	"encoding/binary"

	"github.com/hivetail/hivetail/pkg/format/columnar"
)

// widths lists the bit widths of version 2 by their five-bit codes.
var widths = [32]int{
	1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64,
}

// integerRuns decodes run-length encoded integers of either version.
type integerRuns struct {
	queue[int64]
	in       stream
	version2 bool
	signed   bool
}

func (r *integerRuns) peek(n int) ([]int64, error) {
	if r.version2 {
		return r.fill(n, r.decodeVersion2)
	}
	return r.fill(n, r.decodeVersion1)
}

func (r *integerRuns) next(n int) ([]int64, error) {
	values, err := r.peek(n)
	r.read += len(values)
	return values, err
}

func unzigzag(v uint64) int64 { return int64(v>>1) ^ -int64(v&1) }

func (r *integerRuns) value(stored uint64) int64 {
	if r.signed {
		return unzigzag(stored)
	}
	return int64(stored)
}

func (r *integerRuns) varint() (int64, error) {
	v, err := r.in.varint()
	return r.value(v), err
}

func sequence(out []int64, first, step int64) {
	for ; len(out) >= 4; out, first = out[4:], first+4*step {
		out[0], out[1], out[2], out[3] = first, first+step, first+2*step, first+3*step
	}
	for i := range out {
		out[i] = first
		first += step
	}
}

func (r *integerRuns) decodeVersion1() error {
	head, err := r.in.take(1)
	if err != nil {
		return err
	}
	control := int(int8(head[0]))
	if control < 0 {
		out := r.extend(-control)
		for i := 0; i < len(out) && err == nil; i++ {
			out[i], err = r.varint()
		}
		return err
	}
	if head, err = r.in.take(1); err != nil {
		return err
	}
	step := int64(int8(head[0]))
	first, err := r.varint()
	sequence(r.extend(control+minRun), first, step)
	return err
}

func (r *integerRuns) decodeVersion2() error {
	const shortRepeat, direct, patchedBase = 0, 1, 2
	head, err := r.in.take(2)
	if err != nil {
		return err
	}
	first, second := int(head[0]), int(head[1])
	if first>>6 == shortRepeat {
		rest, err := r.in.take(first >> 3)
		// Writing the longest such run and cutting it back saves a mispredicted loop.
		v := r.value(bigEndian(uint64(second), rest))
		out := (*[7 + minRun]int64)(r.extend(7 + minRun))
		out[0], out[1], out[2], out[3], out[4], out[5], out[6], out[7], out[8], out[9] = v, v, v, v, v, v, v, v, v, v
		r.items = r.items[:len(r.items)-7+first&7]
		return err
	}
	code, out := first>>1&31, r.extend(first&1<<8+second+1)
	switch first >> 6 {
	case direct:
		err := r.unpack(out, widths[code])
		if r.signed {
			for i, v := range out {
				out[i] = unzigzag(uint64(v))
			}
		}
		return err
	case patchedBase:
		return r.decodePatched(out, widths[code])
	}
	return r.decodeDeltas(out, code)
}

func bigEndian(high uint64, rest []byte) uint64 {
	for _, b := range rest {
		high = high<<8 | uint64(b)
	}
	return high
}

// unpack reads values of width bits, the most significant bit first.
func (r *integerRuns) unpack(out []int64, width int) error {
	packed, err := r.in.take((len(out)*width + 7) / 8)
	if err != nil || len(out) == 0 {
		return err
	}
	packed = packed[:len(packed)+wordSlack]
	bit, step, drop := uint(0), uint(width)&63, uint(64-width)&63
	word := func() uint64 { return binary.BigEndian.Uint64(packed[bit>>3:bit>>3+8]) << (bit & 7) }
	if mask := uint64(1)<<step - 1; width <= 14 || width == 16 { // a word holds four values
		for ; len(out) >= 4; out, bit = out[4:], bit+4*step {
			w := word() >> ((64 - 4*step) & 63)
			out[3], w = int64(w&mask), w>>step
			out[2], w = int64(w&mask), w>>step
			out[1], out[0] = int64(w&mask), int64(w>>step)
		}
	}
	for i := range out {
		out[i] = int64(word() >> drop)
		bit += uint(width)
	}
	return nil
}

// decodePatched reads offsets from a base, of which a few get their high bits from a list.
func (r *integerRuns) decodePatched(out []int64, width int) error {
	head, err := r.in.take(2)
	if err != nil {
		return err
	}
	baseBytes, patchWidth := int(head[0]>>5)+1, widths[head[0]&31]
	gapWidth, count := int(head[1]>>5)+1, head[1]&31
	if head, err = r.in.take(baseBytes); err != nil {
		return err
	}
	base := int64(bigEndian(uint64(head[0]&0x7f), head[1:]))
	if head[0]&0x80 != 0 {
		base = -base
	}
	if err := r.unpack(out, width); err != nil {
		return err
	}
	code := 0
	for ; widths[code] < patchWidth+gapWidth; code++ {
		if code == len(widths)-1 {
			return columnar.Damagedf("a patch is wider than 64 bits")
		}
	}
	var room [31]int64
	patches := room[:count]
	if err := r.unpack(patches, widths[code]); err != nil {
		return err
	}
	at := uint64(0)
	for _, patch := range patches {
		if at += uint64(patch) >> patchWidth; at >= uint64(len(out)) {
			return columnar.Damagedf("a patch lies outside its run")
		}
		out[at] |= patch & (1<<patchWidth - 1) << width
	}
	for i := range out {
		out[i] += base
	}
	return nil
}

// decodeDeltas reads a sequence that only rises or only falls. Code 0 stands for a fixed step.
func (r *integerRuns) decodeDeltas(out []int64, code int) error {
	first, err := r.varint()
	if err != nil {
		return err
	}
	stored, err := r.in.varint()
	if err != nil {
		return err
	}
	step := unzigzag(stored)
	if code == 0 {
		sequence(out, first, step)
		return nil
	}
	if len(out) < 2 {
		return columnar.Damagedf("a run of deltas is too short")
	}
	last, sign := first+step, step>>63|1
	out[0], out[1] = first, last
	out = out[2:]
	err = r.unpack(out, widths[code])
	for i, delta := range out {
		last += sign * delta
		out[i] = last
	}
	return err
}
