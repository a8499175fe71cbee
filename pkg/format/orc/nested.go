package orc

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/format/columnar"
)

// fitAll says how many of the next n slots fit in every one of nodes.
func fitAll(nodes []*node, n, bytes int) (int, error) {
	for _, child := range nodes {
		var err error
		if n, err = child.fit(n, bytes); err != nil {
			return 0, err
		}
	}
	return n, nil
}

func readAll(nodes []*node, m columnar.Mask) ([]arrow.Array, error) {
	arrays := make([]arrow.Array, len(nodes))
	for i, child := range nodes {
		var err error
		if arrays[i], err = child.read(m); err != nil {
			return nil, err
		}
	}
	return arrays, nil
}

type structs struct {
	typ    arrow.DataType
	fields []*node
}

func (v *structs) start(*stripeColumn) error     { return nil }
func (v *structs) fit(n, bytes int) (int, error) { return fitAll(v.fields, n, bytes) }

func (v *structs) read(m columnar.Mask) (arrow.Array, error) {
	fields, err := readAll(v.fields, m)
	if err != nil {
		return nil, err
	}
	return columnar.Struct(v.typ, m, fields...), nil
}

// collections reads arrays, which have one child, and maps, which have two.
type collections struct {
	typ      arrow.DataType
	children []*node
	lengths  integerRuns
}

func (v *collections) start(c *stripeColumn) error {
	c.openIntegers(&v.lengths, lengthStream, false)
	return nil
}

func (v *collections) fit(n, bytes int) (int, error) {
	lengths, err := v.lengths.peek(n)
	if err != nil {
		return 0, err
	}
	_, elements := fitLengths(lengths, min(bytes/columnar.SlotBytes(v.typ.(arrow.ListLikeType).Elem()), columnar.MaxRowElements))
	elements, err = fitAll(v.children, elements, bytes)
	n, _ = fitLengths(lengths, elements)
	return n, err
}

func (v *collections) read(m columnar.Mask) (arrow.Array, error) {
	lengths, err := v.lengths.next(m.Valid)
	if err != nil {
		return nil, err
	}
	offsets := columnar.NewOffsets(m)
	elements, ok := sumLengths(offsets.Ends, lengths, columnar.MaxRowElements)
	if !ok {
		return nil, columnar.TooManyElements()
	}
	children, err := readAll(v.children, columnar.Full(elements))
	if err != nil {
		return nil, err
	}
	if len(children) == 1 {
		return offsets.List(v.typ, children[0]), nil
	}
	return offsets.Map(v.typ, children[0], children[1]), nil
}

type unions struct {
	typ          arrow.DataType
	alternatives []*node
	tags         byteRuns
}

func (v *unions) start(c *stripeColumn) error {
	v.tags.open(c, dataStream)
	return nil
}

func (v *unions) fit(n, bytes int) (int, error) {
	tags, err := v.tags.peek(n)
	for tag := 0; tag < len(v.alternatives) && err == nil; tag++ {
		n, err = fitFlagged(tags[:n], byte(tag), bytes, v.alternatives[tag].fit)
	}
	return n, err
}

func (v *unions) read(m columnar.Mask) (arrow.Array, error) {
	dense, err := v.tags.next(m.Valid)
	if err != nil {
		return nil, err
	}
	if len(dense) > 0 && int(slices.Max(dense)) >= len(v.alternatives) {
		return nil, columnar.Damagedf("a union's tag names no alternative")
	}
	tags := columnar.NewValues[uint8](m.Len)
	copy(tags.Slots, dense)
	fields := []arrow.Array{tags.Dense(arrow.PrimitiveTypes.Int8, m)}
	flags := make([]byte, m.Len)
	for i, alternative := range v.alternatives {
		clear(flags)
		for slot, tag := range tags.Slots {
			if int(tag) == i && m.Has(slot) {
				flags[slot] = 1
			}
		}
		field, err := alternative.read(columnar.MaskOf(flags))
		if err != nil {
			return nil, err
		}
		fields = append(fields, field)
	}
	return columnar.Struct(v.typ, m, fields...), nil
}
