package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/format/columnar"
	"github.com/hivetail/hivetail/pkg/format/evolve"
	"github.com/hivetail/hivetail/pkg/hive"
)

// topColumn reads one of the table's columns from the leaves below it.
type topColumn struct {
	root   *node
	leaves []*leaf
}

func (c *topColumn) Prepare(rows, bytes int) (int, error) {
	// Each leaf gets an even share, and one in proportion to its size in the last chunk.
	total := 1
	for _, l := range c.leaves {
		total += l.lastSize
	}
	for _, l := range c.leaves {
		var err error
		if rows, err = l.prepare(rows, min(bytes, 1+bytes/len(c.leaves)+bytes*l.lastSize/total)); err != nil {
			return 0, err
		}
	}
	return rows, nil
}

func (c *topColumn) Take(rows int) (arrow.Array, error) {
	for _, l := range c.leaves {
		if len(c.leaves) > 1 {
			l.lastSize = l.size()
		}
		l.mark(rows)
	}
	a, err := c.root.build(rows)
	for _, l := range c.leaves {
		l.drop()
	}
	return a, err
}

// levels places a node in the levels of the leaves below it.
type levels struct {
	rep  byte // a greater repetition level continues one of the node's slots
	slot byte // the least definition level at which the node has a slot
	def  byte // the least at which that slot is not NULL
	top  bool // the node is a column of the table
}

// elements is the place of what a list at l repeats.
func (l levels) elements() levels { return levels{rep: l.rep + 1, slot: l.def + 1, def: l.def + 1} }

// node builds the arrays of one node of the table's type.
type node struct {
	levels
	kind     hive.Kind // 0 if the file has no values for it
	typ      arrow.DataType
	shape    *leaf // its own or one below it; nil if the file lacks the node
	children []*node
	convert  evolve.Func // of a primitive
	flags    []byte
}

// build makes an array of the marked rows, which must have the given number of slots.
func (n *node) build(slots int) (arrow.Array, error) {
	if n.kind == 0 {
		return columnar.Nulls(n.typ, slots), nil
	}
	m := n.mask()
	if m.Len != slots {
		return nil, badLevels()
	}
	if n.convert != nil {
		a, err := n.shape.store.take(m)
		if err != nil {
			return nil, err
		}
		return n.convert(a)
	}
	var offsets columnar.Offsets
	if n.kind != hive.Struct {
		offsets = columnar.NewOffsets(m)
		if slots = n.countElements(offsets.Ends); slots < 0 {
			return nil, badLevels()
		}
	}
	children := make([]arrow.Array, len(n.children))
	for i, child := range n.children {
		var err error
		if children[i], err = child.build(slots); err != nil {
			return nil, err
		}
	}
	switch n.kind {
	case hive.Array:
		return offsets.List(n.typ, children[0]), nil
	case hive.Map:
		return offsets.Map(n.typ, children[0], children[1]), nil
	}
	return columnar.Struct(n.typ, m, children...), nil
}

func (n *node) mask() columnar.Mask {
	l := n.shape
	defs := l.defs[:l.taken]
	if l.maxRep == 0 && n.def == 0 {
		return columnar.Full(len(defs))
	}
	if l.maxRep == 0 && l.maxDef == 1 {
		return columnar.MaskOf(defs)
	}
	n.flags = n.flags[:0]
	for i, def := range defs {
		if def < n.slot || l.maxRep > 0 && l.reps[i] > n.rep {
			continue
		}
		var flag byte
		if def >= n.def {
			flag = 1
		}
		n.flags = append(n.flags, flag)
	}
	return columnar.MaskOf(n.flags)
}

// countElements writes where each list that is not NULL ends, and returns the last end. It returns
// -1 if an element precedes the first list.
func (n *node) countElements(ends []int32) int {
	l, list, count := n.shape, -1, int32(0)
	for i, def := range l.defs[:l.taken] {
		rep := l.reps[i]
		if def < n.def || rep > n.rep+1 {
			continue
		}
		if rep <= n.rep {
			list++
		} else if list < 0 {
			return -1
		}
		if def > n.def {
			count++
		}
		ends[list] = count
	}
	return int(count)
}
