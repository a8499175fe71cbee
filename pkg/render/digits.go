package render

import (
	"encoding/binary"
	"math/bits"
)

const zeroDigits = 0x3030303030303030

// eightDigits splits a number below 1e8 into digits, the first in the lowest byte. Each step divides
// all the parts of the word at once, by multiplying.
func eightDigits(v uint64) uint64 {
	high := v * 109951163 >> 40
	v = high | (v-1e4*high)<<32
	high = v * 10486 >> 20 & 0x7f0000007f
	v = high | (v-100*high)<<16
	high = v * 103 >> 10 & 0x000f000f000f000f
	return high | (v-10*high)<<8
}

// appendLast appends the last n of eight digits.
func appendLast(dst []byte, digits uint64, n int) []byte {
	return binary.LittleEndian.AppendUint64(dst, (digits|zeroDigits)>>((64-8*n)&63))[:len(dst)+n]
}

// appendUint is strconv's, without a branch that depends on each digit.
func appendUint(dst []byte, v uint64) []byte {
	if v >= 1e8 {
		return appendLast(appendUint(dst, v/1e8), eightDigits(v%1e8), 8)
	}
	digits := eightDigits(v)
	return appendLast(dst, digits, 8-bits.TrailingZeros64(digits|1<<56)>>3)
}

func appendInt(dst []byte, v int64) []byte {
	if v < 0 {
		dst, v = append(dst, '-'), -v
	}
	return appendUint(dst, uint64(v))
}

// appendPairs appends three numbers below 100, such as 01:02:03.
func appendPairs(dst []byte, a, b, c int, between byte) []byte {
	d := eightDigits(uint64(a*1e6+b*1e3+c)) | zeroDigits
	const gaps = 1<<16 | 1<<40
	return binary.LittleEndian.AppendUint64(dst, d&^(0xff*gaps)|uint64(between)*gaps)
}
