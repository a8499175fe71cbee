package text

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/column"
)

// texts are a column's strings, or its dictionary's.
type texts struct{ column.Texts }

func newTexts(count, bytes int) texts { return texts{column.NewTexts(count, bytes+Padding)} }

// settle turns fields as the file spells them into values. It runs last, so that a dictionary
// pays for each value once.
func (t *texts) settle(p *plan) {
	if p.convert == nil && t.validUTF8() {
		return
	}
	settled := newTexts(t.Count(), len(t.Bytes.Items))
	var value []byte
	for i := range t.Count() {
		if p.convert == nil {
			value = appendValidUTF8(value[:0], t.At(i))
		} else {
			value, _ = p.convert(value[:0], t.At(i))
		}
		settled.Push(value)
	}
	t.Release()
	*t = settled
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
	first, null := b.Count(), b.plan.null
	ends := b.Offsets.Extend(f.count)
	out, used := b.Bytes.Items[:cap(b.Bytes.Items)], len(b.Bytes.Items)
	for i := range ends {
		start, length := f.at(i)
		if null.matches(f.data, start, length) {
			b.setNull(first + i)
			ends[i] = int32(used)
			continue
		}
		if used+length+shortCopy > len(out) {
			b.Bytes.Items = out[:used]
			b.Bytes.Reserve(length + shortCopy)
			out = b.Bytes.Items[:cap(b.Bytes.Items)]
		}
		if length <= shortCopy {
			*shortAt(out, used) = *shortAt(f.data, start)
		} else {
			copy(out[used:], f.data[start:start+length])
		}
		used += length
		ends[i] = int32(used)
	}
	b.Bytes.Items = out[:used]
	return nil
}

func shortAt(data []byte, at int) *[shortCopy]byte {
	return (*[shortCopy]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(data)), at))
}

func (b *stringBuilder) finish() (arrow.ArrayData, int64) {
	b.plan.lastBytes.Store(int32(len(b.Bytes.Items)))
	b.settle(b.plan)
	rows := b.Count()
	return b.assemble(b.plan.Arrow(), rows, nil, b.Offsets.Take(), b.Bytes.Take()), 0
}
