package conform

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
)

// number is a decimal number of any size: digits times ten to the exponent. It is used again
// for each value, so that its digits are allocated once.
type number struct {
	negative      bool
	infinite, nan bool
	// digits has no leading zero, and no trailing one that stood after the point. Zero has none.
	digits   []byte
	exponent int
}

// hugeExponent is further from zero than any line is long.
const hugeExponent = 1 << 40

// parse reads a number, true, false, an infinity or NaN.
func (n *number) parse(text []byte) bool {
	*n = number{digits: n.digits[:0]}
	switch word := view(text); {
	case len(text) > 0 && text[0] <= '9':
	case strings.EqualFold(word, "true"):
		n.digits = append(n.digits, '1')
		return true
	case strings.EqualFold(word, "false"):
		return true
	case strings.EqualFold(word, "nan"):
		n.nan = true
		return true
	}
	n.negative, text = cutSign(text)
	whole, rest := cutDigits(text)
	var fraction []byte
	if len(rest) > 0 && rest[0] == '.' {
		fraction, rest = cutDigits(rest[1:])
	}
	if len(whole)+len(fraction) == 0 {
		n.infinite = strings.EqualFold(view(text), "infinity") || strings.EqualFold(view(text), "inf")
		return n.infinite
	}
	fraction = bytes.TrimRight(fraction, "0")
	n.exponent = -len(fraction)
	if whole = bytes.TrimLeft(whole, "0"); len(whole) == 0 {
		fraction = bytes.TrimLeft(fraction, "0")
	}
	n.digits = append(append(n.digits, whole...), fraction...)
	return len(rest) == 0 || rest[0]|' ' == 'e' && n.addExponent(rest[1:])
}

func (n *number) addExponent(text []byte) bool {
	negative, text := cutSign(text)
	digits, rest := cutDigits(text)
	exponent := 0
	for _, d := range digits {
		exponent = min(exponent*10+int(d-'0'), hugeExponent)
	}
	if negative {
		exponent = -exponent
	}
	n.exponent += exponent
	return len(digits) > 0 && len(rest) == 0
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && '0' <= text[i] && text[i] <= '9' {
		i++
	}
	return text[:i], text[i:]
}

// equals compares the magnitudes of two finite numbers.
func (n *number) equals(other *number) bool {
	digits := bytes.TrimRight(n.digits, "0")
	return bytes.Equal(digits, bytes.TrimRight(other.digits, "0")) &&
		(len(digits) == 0 || len(n.digits)+n.exponent == len(other.digits)+other.exponent)
}

// toInteger rounds half away from zero, and lowers the magnitude to limit if it is above. It
// reports whether the value is still the same.
func (n *number) toInteger(limit string) (exact bool) {
	if len(n.digits) == 0 && !n.infinite {
		return true
	}
	if !n.infinite && len(n.digits)+n.exponent <= len(limit) {
		exact = n.exponent >= 0 || n.round()
		for range n.exponent {
			n.digits = append(n.digits, '0')
		}
		if len(n.digits) < len(limit) || len(n.digits) == len(limit) && view(n.digits) <= limit {
			return exact
		}
	}
	n.digits = append(n.digits[:0], limit...)
	return false
}

// round drops the digits after the point, and reports whether all of them were zeros.
func (n *number) round() (exact bool) {
	kept := len(n.digits) + n.exponent
	dropped := n.digits[max(kept, 0):]
	n.digits, n.exponent = n.digits[:max(kept, 0)], 0
	if kept < 0 || dropped[0] < '5' {
		return len(bytes.TrimLeft(dropped, "0")) == 0
	}
	for i := kept - 1; i >= 0; i-- {
		if n.digits[i] < '9' {
			n.digits[i]++
			return false
		}
		n.digits[i] = '0'
	}
	n.digits = slices.Insert(n.digits, 0, '1')
	return false
}

// put writes the digits as an integer of up to 256 bits, in two's complement.
func (n *number) put(slot []byte) {
	const digitsPerWord = 18
	var words [4]uint64
	for chunk := range slices.Chunk(n.digits, digitsPerWord) {
		carry, factor := uint64(0), uint64(1)
		for _, d := range chunk {
			carry, factor = carry*10+uint64(d-'0'), factor*10
		}
		for i, word := range words {
			high, low := bits.Mul64(word, factor)
			words[i], carry = bits.Add64(low, carry, 0)
			carry += high
		}
	}
	var encoded [32]byte
	var borrow uint64
	for i, word := range words {
		if n.negative {
			word, borrow = bits.Sub64(0, word, borrow)
		}
		binary.LittleEndian.PutUint64(encoded[8*i:], word)
	}
	copy(slot, encoded[:])
}
