package block

// LZO decodes an LZO1X block.
func LZO(dst, src []byte) (int, error) {
	d := lzoDecoder{dst: dst, src: src}
	// literals is how many the last instruction copied, with 4 for more. It gives the opcodes below
	// 16 their meaning.
	literals := 0
	if len(src) > 0 && src[0] > 17 {
		literals = d.next() - 17
		d.copyLiterals(literals)
	}
	for !d.bad {
		var length, distance int
		op := d.next()
		trailing := op & 3
		switch {
		case op >= 64:
			length, distance = op>>5+1, d.next()<<3+op>>2&7+1
		case op >= 32:
			length = d.length(op, 31) + 2
			word := d.next() | d.next()<<8
			distance, trailing = word>>2+1, word&3
		case op >= 16:
			length = d.length(op, 7) + 2
			word := d.next() | d.next()<<8
			if distance, trailing = op&8<<11+word>>2, word&3; distance == 0 {
				if d.bad || len(d.src) > 0 {
					return 0, errCorrupt
				}
				return d.n, nil
			}
			distance += 16 << 10
		case literals == 0:
			literals = d.length(op, 15) + 3
			d.copyLiterals(literals)
			continue
		case literals < 4:
			length, distance = 2, d.next()<<2+op>>2+1
		default:
			length, distance = 3, d.next()<<2+op>>2+2049
		}
		d.copyMatch(length, distance)
		literals = trailing
		d.copyLiterals(literals)
	}
	return 0, errCorrupt
}

type lzoDecoder struct {
	dst, src []byte
	n        int // bytes written
	bad      bool
}

func (d *lzoDecoder) next() int {
	if len(d.src) == 0 {
		d.bad = true
		return 1 // ends a length
	}
	b := d.src[0]
	d.src = d.src[1:]
	return int(b)
}

// length is the opcode's bits under mask or, if those are zero, a longer form that follows.
func (d *lzoDecoder) length(op, mask int) int {
	if op&mask != 0 {
		return op & mask
	}
	for length := mask; ; length += 255 {
		if b := d.next(); b != 0 {
			return length + b
		}
	}
}

func (d *lzoDecoder) copyLiterals(n int) {
	if n > len(d.src) || n > len(d.dst)-d.n {
		d.bad = true
		return
	}
	d.n += copy(d.dst[d.n:], d.src[:n])
	d.src = d.src[n:]
}

func (d *lzoDecoder) copyMatch(length, distance int) {
	if distance > d.n || length > len(d.dst)-d.n {
		d.bad = true
		return
	}
	d.n = copyMatch(d.dst, d.n, length, distance)
}

// copyMatch repeats earlier output, and returns its new end.
func copyMatch(dst []byte, out, length, distance int) int {
	// A match may overlap what it writes; each copy doubles the part that is there.
	for from, end := out-distance, out+length; out < end; {
		out += copy(dst[out:end], dst[from:out])
	}
	return out
}
