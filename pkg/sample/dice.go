package sample

import (
	"math/bits"
	"math/rand/v2"
	"strconv"
)

// dice are the random numbers of one row.
type dice struct{ rand.PCG }

func (d *dice) reset(seed uint64, position int64) {
	d.Seed(scramble(seed), scramble(uint64(position)))
}

// below is uniform in [0, n).
func (d *dice) below(n int) int {
	high, _ := bits.Mul64(d.Uint64(), uint64(n))
	return int(high)
}

// skewed is in [0, n) and favours small numbers, as popularity does.
func (d *dice) skewed(n int) int { return d.below(d.below(n) + 1) }

// scramble spreads numbers out, and never maps two to one.
func scramble(x uint64) uint64 {
	for range 2 {
		x = (x + 0x2545f4914f6cdd1d) * 0x9e3779b97f4a7c15
		x ^= x >> 32
	}
	return x
}

func appendInt(line []byte, n int, end byte) []byte {
	return append(strconv.AppendInt(line, int64(n), 10), end)
}

func appendTwoDigits(line []byte, n int, end byte) []byte {
	return append(line, byte('0'+n/10), byte('0'+n%10), end)
}

func appendHex(line []byte, n uint64, digits int) []byte {
	for range digits {
		line = append(line, "0123456789abcdef"[n&15])
		n >>= 4
	}
	return line
}
