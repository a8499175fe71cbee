package orc

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/format/columnar"
	"github.com/hivetail/hivetail/pkg/format/evolve"
)

// values decodes what one type stores for the slots that are not NULL.
type values interface {
	// start opens a stripe's streams, and reads nothing from them.
	start(c *stripeColumn) error
	// fit says how many of the next n values take about bytes or less.
	fit(n, bytes int) (int, error)
	// read makes an array of the next m.Valid values.
	read(m columnar.Mask) (arrow.Array, error)
}

// node reads one node of the schema: its NULLs, then its values.
type node struct {
	id       int64
	nullable bool // in this stripe
	present  flagRuns
	flags    []byte
	values   values
	convert  evolve.Func // nil for nested types, whose leaves do it
}

func (n *node) start(c *stripeColumn) error {
	present := c.sections[presentStream]
	n.nullable = present != nil && present.Len() > 0
	n.present.open(c, presentStream)
	return n.values.start(c)
}

// fit says how many of the next slots take about size bytes or less.
func (n *node) fit(slots, size int) (int, error) {
	if !n.nullable {
		return n.values.fit(slots, size)
	}
	flags, err := n.present.peek(slots)
	if err != nil {
		return 0, err
	}
	return fitFlagged(flags, 1, size, n.values.fit)
}

// fitFlagged says how many slots fit when only those whose flag is wanted hold a value.
func fitFlagged(flags []byte, wanted byte, size int, fit func(n, bytes int) (int, error)) (int, error) {
	count := bytes.Count(flags, []byte{wanted})
	fitting, err := fit(count, size)
	if err != nil || fitting == count {
		return len(flags), err
	}
	return slices.IndexFunc(flags, func(flag byte) bool {
		if flag == wanted {
			fitting--
		}
		return fitting < 0
	}), nil
}

// read makes an array with a slot for each of the parent's. The file has nothing for those in
// which the parent is NULL.
func (n *node) read(m columnar.Mask) (arrow.Array, error) {
	if n.nullable {
		flags, err := n.present.next(m.Valid)
		if err != nil {
			return nil, err
		}
		if m.Flags != nil {
			n.flags = append(slices.Grow(n.flags[:0], m.Len), flags...)[:m.Len]
			flags = n.flags
			columnar.Spread(flags, m)
		}
		m = columnar.MaskOf(flags)
	}
	a, err := n.values.read(m)
	if err != nil || n.convert == nil {
		return a, err
	}
	return n.convert(a)
}

// smallValues is the fit of types whose values are never large.
type smallValues struct{}

func (smallValues) fit(n, _ int) (int, error) { return n, nil }

// missing is a column or field that the file lacks.
type missing struct{ typ arrow.DataType }

func (missing) start(*stripeColumn) error { return nil }
func (missing) fit(n, _ int) (int, error) { return n, nil }
func (v missing) read(m columnar.Mask) (arrow.Array, error) {
	return columnar.Nulls(v.typ, m.Len), nil
}
