package keyset

import (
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
}

func newArray[T any](n int) array[T] {
	var value T
	if size := n * int(unsafe.Sizeof(value)); size >= mappedBytes {
		mapped, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
		if err == nil {
			adviseHugePages(mapped)
			return array[T]{unsafe.Slice((*T)(unsafe.Pointer(&mapped[0])), n), mapped}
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
	}
	*a = array[T]{}
}
