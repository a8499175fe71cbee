package text

import (
	"math/bits"
	"unsafe"
)

// key stands for a field: up to shortKey bytes are held whole, and longer ones by their hash.
type key struct {
	low, high uint64
	length    int32
	entry     int32 // in the dictionary, or -1 for NULL
}

const shortKey = 16

func (k key) hash() uint64 {
	high, low := bits.Mul64(k.low^0x9e3779b97f4a7c15, (k.high+uint64(k.length))^0xc2b2ae3d27d4eb4f)
	return (high ^ low) * 0x9e3779b97f4a7c15
}

// keepBytes, read from position shortKey-n, is a mask for the first n bytes.
const keepBytes = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff" +
	"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"

func shortKeyOf(data []byte, start, length int) key {
	text, mask := wordsAt(data, start), maskAt(shortKey-length)
	return key{low: text[0] & mask[0], high: text[1] & mask[1], length: int32(length)}
}

func wordsAt(data []byte, at int) *[2]uint64 {
	return (*[2]uint64)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(data)), at))
}

func maskAt(at int) *[2]uint64 {
	return (*[2]uint64)(unsafe.Add(unsafe.Pointer(unsafe.StringData(keepBytes)), at))
}

// probePortable writes to out the entry of each short field that is found in its first slot and is
// not NULL. It lists the other fields in missed, and returns their number. It has no branch to
// mispredict, so the cache misses of many fields overlap. A slot is a hash shifted right, and holds
// an index in keys.
func probePortable(f *fields, slots []int32, keys []key, shift uint, out, missed []int32) (count int) {
	for i := range out {
		start, length := f.at(i)
		k := shortKeyOf(f.data, start, int(min(uint(length), shortKey)))
		found := &keys[slots[k.hash()>>(shift&63)]]
		out[i], missed[count] = found.entry, int32(i)
		lengths := (found.length ^ k.length) | (int32(length) ^ k.length)
		count += one((found.low^k.low)|(found.high^k.high)|uint64(lengths|found.entry>>31) != 0)
	}
	return count
}
