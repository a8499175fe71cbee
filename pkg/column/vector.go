package column

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Vector is a slice in pooled memory, which is not zeroed. T holds no pointers.
type Vector[T any] struct {
	Items  []T
	buffer *memory.Buffer
}

// Reserve makes room for n more items.
func (v *Vector[T]) Reserve(n int) {
	if len(v.Items)+n > cap(v.Items) {
		v.grow(len(v.Items) + n)
	}
}

func (v *Vector[T]) grow(n int) {
	size := int(unsafe.Sizeof(*new(T)))
	buffer := NewBuffer(max(n, 2*cap(v.Items), 1) * size)
	room := buffer.Buf()
	room = room[:cap(room)]
	items := append(unsafe.Slice((*T)(unsafe.Pointer(&room[0])), len(room)/size)[:0], v.Items...)
	v.Release()
	v.Items, v.buffer = items, buffer
}

// Extend adds n items and returns them.
func (v *Vector[T]) Extend(n int) []T {
	v.Reserve(n)
	v.Items = v.Items[:len(v.Items)+n]
	return v.Items[len(v.Items)-n:]
}

// Push adds one item.
func (v *Vector[T]) Push(item T) { v.Extend(1)[0] = item }

// Resize makes the length n and loses the content.
func (v *Vector[T]) Resize(n int) {
	v.Items = v.Items[:0]
	v.Extend(n)
}

// Release empties the vector, and gives its memory back.
func (v *Vector[T]) Release() {
	if v.buffer != nil {
		v.buffer.Release()
	}
	*v = Vector[T]{}
}

// Take hands over the items as an Arrow buffer.
func (v *Vector[T]) Take() *memory.Buffer {
	if v.buffer == nil {
		v.grow(0)
	}
	buffer := v.buffer
	buffer.ResizeNoShrink(len(v.Items) * int(unsafe.Sizeof(*new(T))))
	*v = Vector[T]{}
	return buffer
}

// Texts are strings laid out as in Arrow.
type Texts struct {
	Offsets Vector[int32] // starts with 0
	Bytes   Vector[byte]
}

// NewTexts makes room for so many strings and bytes.
func NewTexts(count, bytes int) Texts {
	var t Texts
	t.Offsets.Reserve(count + 1)
	t.Offsets.Push(0)
	t.Bytes.Reserve(bytes)
	return t
}

// Count is the number of strings.
func (t *Texts) Count() int { return len(t.Offsets.Items) - 1 }

// At returns string i.
func (t *Texts) At(i int) []byte { return t.Bytes.Items[t.Offsets.Items[i]:t.Offsets.Items[i+1]] }

// Push adds a string.
func (t *Texts) Push(text []byte) {
	copy(t.Bytes.Extend(len(text)), text)
	t.Offsets.Push(int32(len(t.Bytes.Items)))
}

// Release gives the memory back.
func (t *Texts) Release() {
	t.Offsets.Release()
	t.Bytes.Release()
}
