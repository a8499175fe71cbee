package block

import (
	"encoding/binary"
	"sync"
)

// inflater decodes deflate from one buffer into another. Go's libraries stream it through a window
// and read a byte at a time, which takes twice as long, and zlib is the default in Hive's ORC.
type inflater struct {
	dst, src []byte
	out, in  int // in goes past the end of src, which reads as zeros there
	buffer   uint64
	held     uint // the bits of buffer that in has passed; those above may hold input too

	literals, distances huffman
}

var inflaters = sync.Pool{New: func() any { return new(inflater) }}

// Deflate decodes a deflate stream that has no header.
func Deflate(dst, src []byte) (int, error) {
	n, _, err := inflate(dst, src)
	return n, err
}

func inflate(dst, src []byte) (n int, rest []byte, err error) {
	const stored, fixedCodes, ownCodes = 0, 1, 2
	z := inflaters.Get().(*inflater)
	defer func() {
		z.dst, z.src = nil, nil
		inflaters.Put(z)
	}()
	z.dst, z.src, z.out, z.in, z.buffer, z.held = dst, src, 0, 0, 0, 0
	for last := false; !last; {
		last, err = z.take(1) == 1, errCorrupt
		switch kind := z.take(2); {
		case kind == stored:
			err = z.copyStored()
		case kind == fixedCodes && z.useFixedCodes(), kind == ownCodes && z.readCodes():
			err = z.decodeSymbols()
		}
		if z.consumed() > len(src) {
			return 0, nil, errCorrupt
		}
		if err != nil {
			return 0, nil, err
		}
	}
	return z.out, src[z.consumed():], nil
}

// consumed counts the bytes of which any bit has been used.
func (z *inflater) consumed() int { return z.in - int(z.held/8) }

// wordAt loads eight bytes, of which those past the end of src are zero.
func wordAt(src []byte, at int) uint64 {
	var word [8]byte
	copy(word[:], src[min(at, len(src)):])
	return binary.LittleEndian.Uint64(word[:])
}

// peek returns at least 56 bits.
func (z *inflater) peek() uint64 {
	z.buffer |= wordAt(z.src, z.in) << z.held
	z.in, z.held = z.in+int(63-z.held)/8, z.held|56
	return z.buffer
}

func (z *inflater) take(n uint) int {
	if z.held < n {
		z.peek()
	}
	v := z.buffer & (1<<n - 1)
	z.buffer, z.held = z.buffer>>n, z.held-n
	return int(v)
}

func (z *inflater) copyStored() error {
	start := z.consumed() + 4
	head := wordAt(z.src, start-4)
	size := int(uint16(head))
	if uint16(head) != ^uint16(head>>16) || start+size > len(z.src) {
		return errCorrupt
	}
	if size > len(z.dst)-z.out {
		return errTooLong
	}
	z.out += copy(z.dst[z.out:], z.src[start:start+size])
	z.in, z.buffer, z.held = start+size, 0, 0
	return nil
}

func (z *inflater) useFixedCodes() bool {
	var lengths [maxSymbols + 32]byte
	start := 0
	for _, run := range [...]struct{ end, length int }{{144, 8}, {256, 9}, {280, 7}, {maxSymbols, 8}, {len(lengths), 5}} {
		for ; start < run.end; start++ {
			lengths[start] = byte(run.length)
		}
	}
	return z.literals.build(lengths[:maxSymbols], literalOrLength) && z.distances.build(lengths[maxSymbols:], distance)
}

// readCodes reads the lengths of a block's two codes, which are themselves written in a third.
func (z *inflater) readCodes() bool {
	const repeatLast, fewZeros, manyZeros = 16, 17, 18
	order := [...]int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
	literals := 257 + z.take(5)
	total := literals + 1 + z.take(5)
	var lengths [maxSymbols + 32]byte
	for _, symbol := range order[:4+z.take(4)] {
		lengths[symbol] = byte(z.take(3))
	}
	third := &z.distances
	if literals > 286 || total-literals > 30 || !third.build(lengths[:len(order)], plainSymbol) {
		return false
	}
	for i := 0; i < total; {
		e := third.table[z.peek()&tableMask]
		z.take(e.size())
		length, count := byte(e>>16), 1
		switch {
		case e&isSpecial != 0, length == repeatLast && i == 0:
			return false
		case length == repeatLast:
			length, count = lengths[i-1], 3+z.take(2)
		case length == fewZeros:
			length, count = 0, 3+z.take(3)
		case length == manyZeros:
			length, count = 0, 11+z.take(7)
		}
		if i+count > total {
			return false
		}
		for ; count > 0; count, i = count-1, i+1 {
			lengths[i] = length
		}
	}
	return z.literals.build(lengths[:literals], literalOrLength) && z.distances.build(lengths[literals:total], distance)
}

// decodeSymbols decodes the rest of a block. Zeros past the end of the input either end the block
// or fill dst, so the loop need not look out for them.
func (z *inflater) decodeSymbols() error {
	for {
		z.decodeCommon()
		e := z.nextEntry(&z.literals)
		length := e.value(z.buffer)
		z.take(e.size())
		switch {
		case e&isInvalid != 0:
			return errCorrupt
		case e&isSpecial != 0:
			return nil
		case z.out == len(z.dst):
			return errTooLong
		case e&isLiteral != 0:
			z.dst[z.out] = byte(length)
			z.out++
			continue
		}
		e = z.nextEntry(&z.distances)
		distance := e.value(z.buffer)
		z.take(e.size())
		if e&isInvalid != 0 || distance > z.out {
			return errCorrupt
		}
		if length > len(z.dst)-z.out {
			return errTooLong
		}
		z.out = copyMatch(z.dst, z.out, length, distance)
	}
}

func (z *inflater) nextEntry(h *huffman) entry {
	e := h.table[z.peek()&tableMask]
	if e&isLong != 0 {
		return h.search(z.buffer)
	}
	return e
}

// decodeCommon decodes short codes and matches that do not overlap closely, away from the ends of
// both buffers. It calls nothing, so that its state stays in registers, and stops before any other
// symbol.
func (z *inflater) decodeCommon() {
	const step, margin = 16, 258 + 16
	buffer, held, src, dst, out := z.buffer, z.held, z.src[min(z.in, len(z.src)):], z.dst, z.out
	z.in += len(src)
	for len(src) >= 8 && out+margin <= len(dst) {
		buffer |= binary.LittleEndian.Uint64(src) << (held & 63)
		src, held = src[(63-held)>>3&7:], held|56
		e := z.literals.table[buffer&tableMask]
		if e&isLiteral != 0 {
			room := (*[3]byte)(dst[out:])
			room[0], buffer, held, out = byte(e>>16), buffer>>e.size(), held-e.size(), out+1
			if e = z.literals.table[buffer&tableMask]; e&isLiteral != 0 {
				room[1], buffer, held, out = byte(e>>16), buffer>>e.size(), held-e.size(), out+1
				if e = z.literals.table[buffer&tableMask]; e&isLiteral != 0 {
					room[2], buffer, held, out = byte(e>>16), buffer>>e.size(), held-e.size(), out+1
				}
			}
			continue
		}
		after := buffer >> e.size()
		d := z.distances.table[after&tableMask]
		length, distance := e.value(buffer), d.value(after)
		if (e|d)&isSpecial != 0 || distance > out || distance < min(length, step) {
			break
		}
		buffer, held = after>>d.size(), held-e.size()-d.size()
		for at := out; ; {
			*(*[step]byte)(dst[at:]) = [step]byte(dst[at-distance:])
			if at += step; at >= out+length {
				break
			}
		}
		out += length
	}
	z.buffer, z.held, z.in, z.out = buffer, held, z.in-len(src), out
}

// copyMatch repeats earlier output, and returns its new end.
func copyMatch(dst []byte, out, length, distance int) int {
	// A match may overlap what it writes; each copy doubles the part that is there.
	for from, end := out-distance, out+length; out < end; {
		out += copy(dst[out:end], dst[from:out])
	}
	return out
}
