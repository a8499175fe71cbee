package codec

import "math/bits"

// A decoding table is indexed by the input's next bits. Codes longer than its root bits go on in a
// subtable. An entry holds, from its lowest bit:
//
//	8 bits   the length of the code with its extra bits
//	4 bits   the length of the code alone
//	4 bits   the flags below
//	16 bits  the symbol's value without the extra bits, or where a subtable starts
type table [tableSize]uint32

const (
	isLiteral uint32 = 1 << (12 + iota)
	isSubtable
	isEnd
	isInvalid

	maxCodeBits  = 15
	literalRoot  = 11
	distanceRoot = 8
	lengthsRoot  = 7
	// tableSize has room for a subtable for every two long codes, and is a power of two.
	tableSize = 8192
)

func symbol(value, extraBits int) uint32 { return uint32(value<<16 | extraBits) }

// The three alphabets of RFC 1951, as entries that lack their code's length.

func literalOrLength(s int) uint32 {
	switch i := s - 257; {
	case s < 256:
		return symbol(s, 0) | isLiteral
	case s == 256:
		return isEnd
	case i < 8:
		return symbol(3+i, 0)
	case i < 28:
		return symbol(3+(4+i%4)<<(i/4-1), i/4-1)
	case i == 28:
		return symbol(258, 0)
	}
	return isInvalid
}

func distance(s int) uint32 {
	switch {
	case s < 4:
		return symbol(1+s, 0)
	case s < 30:
		return symbol(1+(2+s%2)<<(s/2-1), s/2-1)
	}
	return isInvalid
}

func codeLength(s int) uint32 { return symbol(s, 0) }

// build fills the table from the length of each symbol's code. The code must be complete, or else
// be empty or a single bit.
func (t *table) build(lengths []uint8, root int, alphabet func(int) uint32) bool {
	var count, next [maxCodeBits + 1]int
	for _, length := range lengths {
		count[length]++
	}
	used := 0
	for length := 1; length <= maxCodeBits; length++ {
		next[length] = used << 1
		used = next[length] + count[length]
	}
	if used != 1<<maxCodeBits && used != 0 && (used != 1<<(maxCodeBits-1) || count[1] != 1) {
		return false
	}
	main := t[:1<<root]
	for i := range main {
		main[i] = isInvalid
	}
	free, subtableSize := len(main), 1<<(maxCodeBits-root)
	for s, length := range lengths {
		if length == 0 {
			continue
		}
		code, step := int(bits.Reverse16(uint16(next[length]))>>(16-length)), 1<<length
		next[length]++
		part := main
		if int(length) > root {
			link := &main[code&(len(main)-1)]
			if *link == isInvalid {
				*link, free = symbol(free, 0)|isSubtable, free+subtableSize
			}
			part, code, step = t[*link>>16:][:subtableSize], code>>root, step>>root
		}
		entry := alphabet(s) + uint32(length)<<8 + uint32(length)
		for ; code < len(part); code += step {
			part[code] = entry
		}
	}
	return true
}

// below follows a link to a subtable.
func (t *table) below(link uint32, next uint64, root uint) uint32 {
	return t[(link>>16+uint32(next>>root)&(1<<(maxCodeBits-root)-1))%tableSize]
}

// valueOf adds to an entry's value the extra bits that follow its code.
func valueOf(entry uint32, next uint64) int {
	return int(entry>>16) + int(next&(1<<(entry&63)-1)>>(entry>>8&15))
}
