package tally

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	// fewWords or fewer are sorted by insertion.
	fewWords = 24
	// radixBits gives as many buckets as the processor's caches can fill at once.
	radixBits = 11
)

// sortWords is a radix sort from the highest bits in which the words differ. scratch is as long as
// words.
func sortWords(words, scratch []uint64) {
	if len(words) <= fewWords {
		insertionSort(words)
		return
	}
	least, most := words[0], words[0]
	for _, w := range words {
		least, most = min(least, w), max(most, w)
	}
	if least == most {
		return
	}
	digit := min(bits.Len(uint(len(words))), radixBits)
	shift := uint(max(bits.Len64(most-least)-digit, 0)) & 63
	const mask = 1<<radixBits - 1
	var ends [1 << radixBits]uint32
	for _, w := range words {
		ends[(w-least)>>shift&mask]++
	}
	buckets := ends[:(most-least)>>shift+1]
	var total, largest uint32
	for i, n := range buckets {
		buckets[i], total, largest = total, total+n, max(largest, n)
	}
	for _, w := range words {
		end := &ends[(w-least)>>shift&mask]
		scratch[*end] = w
		*end++
	}
	copy(words, scratch[:len(words)])
	switch {
	case shift == 0:
	case largest <= fewWords:
		insertionSort(words)
	default:
		start := uint32(0)
		for _, end := range buckets {
			if end-start > 1 {
				sortWords(words[start:end], scratch[:end-start])
			}
			start = end
		}
	}
}

func insertionSort(words []uint64) {
	for i := 1; i < len(words); i++ {
		w, j := words[i], i
		for ; j > 0 && w < words[j-1]; j-- {
			words[j] = words[j-1]
		}
		words[j] = w
	}
}

// window is how many bytes of each key one round of sorting looks at.
const window = 32

// keySorter sorts a keyList's entries as words: below, an entry's index; above, as many of the bits
// in which the keys differ as fit. Digits and shared prefixes therefore cost little.
type keySorter struct {
	list      *keyList
	indexBits uint
}

// sorted returns the indexes of the list's entries in the order of their keys.
func (l *keyList) sorted(order, scratch []uint64) []uint64 {
	l.arena = append(l.arena, make([]byte, window)...)[:len(l.arena)]
	for i := range order {
		order[i] = uint64(i)
	}
	keySorter{l, uint(bits.Len(uint(len(order))))}.sort(order, scratch, 0)
	return order
}

// sort orders indexes whose keys agree in their first depth bytes.
func (s keySorter) sort(order, scratch []uint64, depth int) {
	if len(order) <= 8 {
		slices.SortFunc(order, func(a, b uint64) int { return bytes.Compare(s.list.key(int(a)), s.list.key(int(b))) })
		return
	}
	var fields []field
	var longest int
	for len(fields) == 0 {
		// No key is a prefix of another, so if one ends where they agree, all are equal.
		if len(s.list.key(int(order[0]))) <= depth {
			return
		}
		fields, depth, longest = s.differences(order, depth)
	}
	for i, index := range order {
		key, packed := s.list.key(int(index)), uint64(0)
		for _, f := range fields {
			if packed <<= f.width & 63; f.at < len(key) {
				packed |= uint64(key[f.at] & f.mask)
			}
		}
		order[i] = packed<<s.indexBits | index
	}
	sortWords(order, scratch)
	mask := uint64(1)<<s.indexBits - 1
	for start, fetched := 0, 0; start < len(order); {
		packed, end := order[start]>>s.indexBits, start
		for ; end < len(order) && order[end]>>s.indexBits == packed; end++ {
			order[end] &= mask
		}
		if end-start > 1 && longest > depth {
			if start >= fetched {
				s.list.fetch(order[start:], mask)
				fetched = start + lookAhead
			}
			s.sort(order[start:end], scratch[:end-start], depth)
		}
		start = end
	}
}

// field is the low bits of one byte of a key.
type field struct {
	at    int
	width uint8
	mask  byte
}

// differences finds the bits from depth on in which keys differ, the depth up to which it looked, and
// the length of the longest key.
func (s keySorter) differences(order []uint64, depth int) (fields []field, reached, longest int) {
	var first, differ [window / 8]uint64
	for i, index := range order {
		e := s.list.entries[index]
		start := int(e.start) + depth
		longest = max(longest, int(e.end-e.start))
		padded, left := s.list.arena[start:start+window], uint(8*(int(e.end)-start))
		for w := range differ {
			word := binary.LittleEndian.Uint64(padded[8*w:]) & (1<<(left-min(left, uint(64*w))) - 1)
			if i == 0 {
				first[w] = word
			}
			differ[w] |= word ^ first[w]
		}
	}
	room := 64 - int(s.indexBits)
	for i := range window {
		width := bits.Len8(byte(differ[i/8] >> (8 * (i % 8))))
		if room -= width; room < 0 {
			return fields, depth + i, longest
		}
		if width > 0 {
			fields = append(fields, field{depth + i, uint8(width), byte(1<<width - 1)})
		}
	}
	return fields, depth + window, longest
}
