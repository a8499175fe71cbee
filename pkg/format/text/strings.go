package text

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
)

// texts are strings laid out as in Arrow.
type texts struct {
	offsets vector[int32] // starts with 0
	bytes   vector[byte]
}

func newTexts(count, bytes int) texts {
	var t texts
	t.offsets.reserve(count + 1)
	t.offsets.push(0)
	t.bytes.reserve(bytes + Padding)
	return t
}

func (t *texts) count() int { return len(t.offsets.items) - 1 }

func (t *texts) at(i int) []byte { return t.bytes.items[t.offsets.items[i]:t.offsets.items[i+1]] }

func (t *texts) push(text []byte) {
	copy(t.bytes.extend(len(text)), text)
	t.offsets.push(int32(len(t.bytes.items)))
}

func (t *texts) release() {
	t.offsets.release()
	t.bytes.release()
}

// settle turns fields as the file spells them into values. It runs last, so that a dictionary
// pays for each value once. It reports whether the strings were rewritten.
func (t *texts) settle(p *plan) bool {
	if p.convert == nil && t.validUTF8() {
		return false
	}
	settled := newTexts(t.count(), len(t.bytes.items))
	var value []byte
	for i := range t.count() {
		if p.convert == nil {
			value = appendValidUTF8(value[:0], t.at(i))
		} else {
			value, _ = p.convert(value[:0], t.at(i))
		}
		settled.push(value)
	}
	t.release()
	*t = settled
	return true
}

// stringBuilder builds a column of strings or binary values.
type stringBuilder struct {
	validity
	texts
	plan *plan
}

func newStringBuilder(p *plan, rows int) *stringBuilder {
	last := int(p.lastBytes.Load())
	return &stringBuilder{plan: p, texts: newTexts(rows, last+last/16)}
}

// shortCopy is the size up to which a field is copied by one fixed move, with whatever follows it.
const shortCopy = 32

func (b *stringBuilder) add(f fields) error {
	first, null := b.count(), b.plan.null
	ends := b.offsets.extend(f.count)
	out, used := b.bytes.items[:cap(b.bytes.items)], len(b.bytes.items)
	for i := range ends {
		start, length := f.at(i)
		if null.matches(f.data, start, length) {
			b.setNull(first + i)
			ends[i] = int32(used)
			continue
		}
		if used+length+shortCopy > len(out) {
			b.bytes.items = out[:used]
			b.bytes.reserve(length + shortCopy)
			out = b.bytes.items[:cap(b.bytes.items)]
		}
		if length <= shortCopy {
			*shortAt(out, used) = *shortAt(f.data, start)
		} else {
			copy(out[used:], f.data[start:start+length])
		}
		used += length
		ends[i] = int32(used)
	}
	b.bytes.items = out[:used]
	return nil
}

func shortAt(data []byte, at int) *[shortCopy]byte {
	return (*[shortCopy]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(data)), at))
}

func (b *stringBuilder) finish() (arrow.ArrayData, int64) {
	b.plan.lastBytes.Store(int32(len(b.bytes.items)))
	b.settle(b.plan)
	rows := b.count()
	return b.assemble(b.plan.Arrow(), rows, nil, b.offsets.take(), b.bytes.take()), 0
}
