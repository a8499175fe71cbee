// Package fingerprint tells rows apart by a keyed 128-bit hash of their typed values.
//
// Each column is hashed with XXH3-128 under a seed of its own, and a row's fingerprint is the sum of
// its columns' hashes, to which NULL adds nothing. So column borders count, a dictionary's entries
// are hashed once, and a row keeps its fingerprint when a column that it lacks is added to the table.
package fingerprint

import (
	"crypto/rand"
	"math"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/zeebo/xxh3"

	"github.com/hivetail/hivetail/pkg/column"
)

// Sum is a fingerprint. Both halves are evenly spread, but that of a row of NULLs is zero.
type Sum [2]uint64

// Size is the number of bytes in a Sum.
const Size = 16

// Type is the Arrow type of a column of fingerprints.
var Type = &arrow.FixedSizeBinaryType{ByteWidth: Size}

// Key makes fingerprints that nobody without it can foresee.
type Key [16]byte

// NewKey draws a key.
func NewKey() Key {
	var k Key
	_, _ = rand.Read(k[:]) // documented never to fail
	return k
}

func (k Key) seed(position int) uint64 { return xxh3.HashSeed(k[:], uint64(position)) }

// Seed fingerprints whole values, such as lines.
type Seed uint64

// Seed is the key's seed for whole values.
func (k Key) Seed() Seed { return Seed(k.seed(0)) }

// Of is the fingerprint of one value.
func (s Seed) Of(value []byte) Sum {
	h := xxh3.Hash128Seed(value, uint64(s))
	return Sum{h.Lo, h.Hi}
}

func (s *Sum) add(other Sum) { s[0], s[1] = s[0]+other[0], s[1]+other[1] }

// View reads bytes, such as the values of a column of Type, as fingerprints.
func View(bytes []byte) []Sum {
	return unsafe.Slice((*Sum)(unsafe.Pointer(unsafe.SliceData(bytes))), len(bytes)/Size)
}

// Bytes is the inverse of View.
func Bytes(sums []Sum) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(sums))), len(sums)*Size)
}

// Column returns the fingerprints of rows as a column of Type.
func (k Key) Column(columns []arrow.Array, rows int) arrow.Array {
	buffer := column.NewBuffer(rows * Size)
	k.Rows(columns, View(buffer.Bytes()))
	return column.New(Type, rows, buffer)
}

// Rows fills sums with the fingerprints of the columns' rows.
func (k Key) Rows(columns []arrow.Array, sums []Sum) {
	clear(sums)
	for position, c := range columns {
		add(sums, c, Seed(k.seed(position)))
	}
}

// add adds the hash of each value that is not NULL to its row's sum.
func add(sums []Sum, a arrow.Array, seed Seed) {
	hasNulls, words := a.NullN() > 0, seed.forWords()
	switch a := a.(type) {
	case *array.Dictionary:
		text := column.TextOf(a)
		scratch := column.NewBuffer(text.Entries() * Size)
		defer scratch.Release()
		entries := View(scratch.Bytes())
		for i := range entries {
			entries[i] = seed.Of(text.Entry(i))
		}
		if hasNulls {
			addEach(sums, a, func(row int) Sum { return entries[text.Indexes[row]] })
		} else {
			addEntries(sums, entries, text.Indexes)
		}
	case *array.String, *array.Binary:
		text := column.TextOf(a)
		for row := range sums {
			if !hasNulls || a.IsValid(row) {
				sums[row].add(seed.Of(text.Entry(row)))
			}
		}
	case *array.Boolean:
		either := [2]Sum{words.of(0), words.of(1)}
		bitmap, first := a.Data().Buffers()[1], a.Data().Offset()
		addEach(sums, a, func(row int) Sum { return either[bitmap.Bytes()[(first+row)/8]>>((first+row)&7)&1] })
	case *array.Int8:
		addIntegers(sums, a, a.Values(), words)
	case *array.Int16:
		addIntegers(sums, a, a.Values(), words)
	case *array.Int32:
		addIntegers(sums, a, a.Values(), words)
	case *array.Int64:
		addIntegers(sums, a, a.Values(), words)
	case *array.Float32:
		addEach(sums, a, func(row int) Sum { return words.ofFloat(float64(a.Value(row))) })
	case *array.Float64:
		addEach(sums, a, func(row int) Sum { return words.ofFloat(a.Value(row)) })
	case *array.Map:
		pairs := hashes(seed, a.Keys(), a.Items())
		defer pairs.Release()
		addNested(sums, a, pairs.Items, seed, false)
	case *array.List:
		elements := hashes(seed, a.ListValues())
		defer elements.Release()
		addNested(sums, a, elements.Items, seed, true)
	case *array.Struct:
		fields := make([]arrow.Array, a.NumField())
		for i := range fields {
			fields[i] = a.Field(i)
		}
		inner := hashes(seed, fields...)
		defer inner.Release()
		addEach(sums, a, func(row int) Sum { return seed.Of(Bytes(inner.Items[row : row+1])) })
	default:
		width := a.DataType().(arrow.FixedWidthDataType).BitWidth() / 8
		values := column.Fixed(a.Data(), width)
		addEach(sums, a, func(row int) Sum { return seed.Of(values[row*width:][:width]) })
	}
}

func addEntries(sums, entries []Sum, indexes []int32) {
	sums = sums[:len(indexes)]
	for row, entry := range indexes {
		sum, other := &sums[row], &entries[entry]
		sum[0] += other[0]
		sum[1] += other[1]
	}
}

func addEach(sums []Sum, a arrow.Array, hash func(row int) Sum) {
	hasNulls := a.NullN() > 0
	for row := range sums {
		if !hasNulls || a.IsValid(row) {
			sums[row].add(hash(row))
		}
	}
}

// addIntegers hashes 64 bits whatever the width, so widening a column changes no fingerprint.
func addIntegers[T int8 | int16 | int32 | int64](sums []Sum, a arrow.Array, values []T, seed wordSeed) {
	hasNulls := a.NullN() > 0
	for row, value := range values {
		if !hasNulls || a.IsValid(row) {
			sums[row].add(seed.of(uint64(value)))
		}
	}
}

// ofFloat takes all NaNs as one value, and both zeros as one, as Hive's DISTINCT does.
func (s wordSeed) ofFloat(v float64) Sum {
	switch {
	case v == 0:
		v = 0
	case math.IsNaN(v):
		v = math.NaN()
	}
	return s.of(math.Float64bits(v))
}

// hashes fingerprints the rows of a nested column's children.
func hashes(seed Seed, children ...arrow.Array) (sums column.Vector[Sum]) {
	clear(sums.Extend(children[0].Len()))
	for position, child := range children {
		add(sums.Items, child, Seed(seed.forWords().of(uint64(position))[0]))
	}
	return sums
}

// addNested adds lists, whose order counts, or maps, whose order does not.
func addNested(sums []Sum, a arrow.Array, elements []Sum, seed Seed, ordered bool) {
	offsets := column.Offsets(a.Data())
	addEach(sums, a, func(row int) Sum {
		own := elements[offsets[row]:offsets[row+1]]
		if ordered {
			return seed.Of(Bytes(own))
		}
		var total [1]Sum
		for i := range own {
			total[0].add(seed.Of(Bytes(own[i : i+1])))
		}
		return seed.Of(Bytes(total[:]))
	})
}
