package fingerprint

import "math/bits"

// wordSeed is the part of XXH3-128 over eight bytes that depends on the seed alone. The library works
// it out for every value, and takes three times as long over a column of numbers.
type wordSeed uint64

func (s Seed) forWords() wordSeed {
	const secret = 0xdb979083e96dd4de ^ 0x1f67b3b7a4a44072
	return wordSeed(secret + (uint64(s) ^ uint64(bits.ReverseBytes32(uint32(s)))<<32))
}

// of is Seed.Of for a word's bytes, lowest first.
func (s wordSeed) of(word uint64) Sum {
	high, low := bits.Mul64(word^uint64(s), 0x9e3779b185ebca87+8<<2)
	high += low << 1
	low ^= high >> 3
	low = (low ^ low>>35) * 0x9fb21c651e98df25
	high = (high ^ high>>37) * 0x165667919e3779f9
	return Sum{low ^ low>>28, high ^ high>>32}
}
