// Package column holds the few operations on Arrow arrays that lie on every row's path.
package column

import (
	"math/bits"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Buffers of up to 2^maxClass bytes are pooled, by the power of two that holds them.
const (
	minClass = 9
	maxClass = 26
)

var pools [maxClass + 1]sync.Pool

// pooled is an allocator that hands out used memory, so it does not suit Arrow's builders.
type pooled struct{}

func (pooled) Allocate(size int) []byte {
	class := max(bits.Len(uint(max(size, 1)-1)), minClass)
	if class > maxClass {
		return make([]byte, size)
	}
	if first, ok := pools[class].Get().(*byte); ok {
		return unsafe.Slice(first, 1<<class)[:size]
	}
	return make([]byte, size, 1<<class)
}

func (p pooled) Reallocate(size int, old []byte) []byte {
	if size <= cap(old) {
		return old[:size]
	}
	grown := p.Allocate(size)
	copy(grown, old)
	p.Free(old)
	return grown
}

func (pooled) Free(b []byte) {
	if class := bits.Len(uint(cap(b))) - 1; class >= minClass && class <= maxClass && cap(b) == 1<<class {
		pools[class].Put(unsafe.SliceData(b))
	}
}

// NewBuffer returns size bytes that are not zeroed. They go back to a pool on the buffer's last
// Release; a buffer that is never released is simply collected.
func NewBuffer(size int) *memory.Buffer {
	b := memory.NewResizableBuffer(pooled{})
	b.ResizeNoShrink(size)
	return b
}
