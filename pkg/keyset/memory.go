package keyset

import (
	"math"
	"runtime/debug"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// mappedBytes is the size from which an array lies outside Go's heap. There it goes back to the
// system the moment it is freed, earns the garbage collector no headroom, and can use huge pages,
// which spare random probes most of their page faults and TLB misses.
const mappedBytes = 2 << 20

// array is zeroed memory for values that hold no pointers. It must be freed.
type array[T any] struct {
	values []T
	mapped []byte
	taken  int64 // from the runtime's memory limit
}

// limitMu makes reading and setting the runtime's memory limit one step.
var limitMu sync.Mutex

// takeFromLimit lowers the runtime's memory limit, which does not see mapped memory, so that it still
// bounds the whole process. It returns the amount, whose negative gives it back.
func takeFromLimit(bytes int64) int64 {
	limitMu.Lock()
	defer limitMu.Unlock()
	limit := debug.SetMemoryLimit(-1)
	if limit == math.MaxInt64 {
		return 0
	}
	bytes = min(bytes, limit/2)
	debug.SetMemoryLimit(limit - bytes)
	return bytes
}

func newArray[T any](n int) array[T] {
	var value T
	if size := n * int(unsafe.Sizeof(value)); size >= mappedBytes {
		mapped, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
		if err == nil {
			adviseHugePages(mapped)
			return array[T]{unsafe.Slice((*T)(unsafe.Pointer(&mapped[0])), n), mapped, takeFromLimit(int64(size))}
		}
	}
	return array[T]{values: make([]T, n)}
}

func (a *array[T]) bytes() int64 {
	var value T
	return int64(len(a.values)) * int64(unsafe.Sizeof(value))
}

func (a *array[T]) free() {
	if a.mapped != nil {
		_ = unix.Munmap(a.mapped) // fails only for memory that Mmap did not return
		takeFromLimit(-a.taken)
	}
	*a = array[T]{}
}
