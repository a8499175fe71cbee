package block

import "math/bits"

const (
	maxCodeBits = 15
	tableBits   = 10 // longer codes are rare, and are searched for
	tableMask   = 1<<tableBits - 1
	maxSymbols  = 288
)

// entry says what a code stands for. From the low end it holds, a byte each, the length of the code
// with its extra bits, and the length of the code alone beside the flags; then a 16-bit value.
type entry uint32

const (
	isLiteral entry = 1 << 15
	isSpecial entry = 1 << 14 // the end of a block, or with one of the flags below
	isLong    entry = 1 << 13
	isInvalid entry = 1 << 12
)

func (e entry) size() uint { return uint(e & 63) }

// value adds the extra bits that follow the code in buffer to its base.
func (e entry) value(buffer uint64) int {
	return int(e>>16) + int(buffer&(1<<e.size()-1)>>(e>>8&15))
}

// alphabet gives a symbol's entry for a code of no bits.
type alphabet func(symbol int) entry

func plainSymbol(symbol int) entry { return entry(symbol)<<16 | isLiteral }

func literalOrLength(symbol int) entry {
	switch i := symbol - 257; {
	case symbol < 256:
		return plainSymbol(symbol)
	case symbol == 256:
		return isSpecial
	case i < 8:
		return entry(3+i) << 16
	case i < 28:
		extra := i/4 - 1
		return entry(3+(4+i%4)<<extra)<<16 | entry(extra)
	case i == 28:
		return 258 << 16
	}
	return isSpecial | isInvalid
}

func distance(symbol int) entry {
	switch {
	case symbol < 4:
		return entry(1+symbol) << 16
	case symbol < 30:
		extra := symbol/2 - 1
		return entry(1+(2+symbol%2)<<extra)<<16 | entry(extra)
	}
	return isSpecial | isInvalid
}

// huffman is a canonical prefix code.
type huffman struct {
	table  [1 << tableBits]entry // by the next bits of input
	counts [maxCodeBits + 1]int  // of the codes of each length
	sorted [maxSymbols]entry     // in the order of their codes
}

// build makes the code in which symbol i has lengths[i] bits. It answers false if there is none.
func (h *huffman) build(lengths []byte, meaning alphabet) bool {
	clear(h.counts[:])
	for _, length := range lengths {
		h.counts[length]++
	}
	var next [maxCodeBits + 2]int
	unused := 1
	for length := 1; length <= maxCodeBits; length++ {
		next[length+1] = next[length] + h.counts[length]
		if unused = 2*unused - h.counts[length]; unused < 0 {
			return false
		}
	}
	if used := next[maxCodeBits+1]; unused > 0 && used != h.counts[1] {
		return false // only a code of at most one symbol may leave bits unused
	}
	for symbol, length := range lengths {
		if length > 0 {
			h.sorted[next[length]] = meaning(symbol) + entry(length)<<8 + entry(length)
			next[length]++
		}
	}
	// The table doubles with each length, which repeats the entries of the shorter codes.
	h.table[0] = isSpecial | isLong
	code, entries := 0, h.sorted[:]
	for length := 1; length <= tableBits; length++ {
		half := 1 << (length - 1)
		copy(h.table[half:], h.table[:half])
		for _, e := range entries[:h.counts[length]] {
			h.table[bits.Reverse16(uint16(code))>>(16-length)] = e
			code++
		}
		code, entries = code<<1, entries[h.counts[length]:]
	}
	return true
}

// search finds the code at the start of buffer a bit at a time.
func (h *huffman) search(buffer uint64) entry {
	code, index := 0, 0 // code counts from the first of its length
	for _, count := range h.counts[1:] {
		if code |= int(buffer & 1); code < count {
			return h.sorted[index+code]
		}
		code, index, buffer = (code-count)<<1, index+count, buffer>>1
	}
	return isSpecial | isInvalid
}
