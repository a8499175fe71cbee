package parquet

import (
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/hivetail/hivetail/pkg/format/evolve"
	"github.com/hivetail/hivetail/pkg/hive"
)

func isRepeated(n schema.Node) bool { return n.RepetitionType() == parquet.Repetitions.Repeated }

// bindField makes a node that reads a field of the group at parent as the table's type to.
func (t *table) bindField(stored schema.Node, to hive.Type, parent levels) (*node, error) {
	switch stored.RepetitionType() {
	case parquet.Repetitions.Repeated:
		return t.bindRepeated(stored, false, to, parent) // a list with no group around it
	case parquet.Repetitions.Optional:
		parent.def++
	}
	return t.bind(stored, to, parent)
}

// bind is bindField once the field's own repetition is counted in at.
func (t *table) bind(stored schema.Node, to hive.Type, at levels) (*node, error) {
	group, ok := stored.(*schema.GroupNode)
	if !ok {
		return t.bindPrimitive(stored.(*schema.PrimitiveNode), to, at)
	}
	at.top = false
	annotation := group.ConvertedType()
	collection := annotation == schema.ConvertedTypes.List || annotation == schema.ConvertedTypes.Map
	switch {
	case to.Kind == hive.Struct && !collection:
		return t.bindStruct(group, to, at)
	case group.NumFields() == 1 && isRepeated(group.Field(0)):
		return t.bindRepeated(group.Field(0), wrapsElement(group, to), to, at)
	}
	return nil, evolve.Mismatch("a struct", to)
}

// wrapsElement tells a list of three levels, whose repeated group only holds the element, from
// one of two, whose repeated field is the element.
func wrapsElement(list *schema.GroupNode, to hive.Type) bool {
	repeated, ok := list.Field(0).(*schema.GroupNode)
	if !ok || to.Kind != hive.Array || repeated.NumFields() != 1 || isRepeated(repeated.Field(0)) {
		return false
	}
	// What is left could also be a struct of one field. Avro and Thrift have names for that.
	structName := repeated.Name() == "array" || strings.HasSuffix(repeated.Name(), "_tuple")
	return to.Elem.Kind != hive.Struct || !structName && repeated.Field(0).Type() == schema.Group
}

// bindRepeated reads the repeats of a field as an array or a map.
func (t *table) bindRepeated(repeated schema.Node, wraps bool, to hive.Type, at levels) (*node, error) {
	group, isGroup := repeated.(*schema.GroupNode)
	var first, second *node
	var err error
	switch {
	case to.Kind == hive.Array && wraps:
		first, err = t.bindField(group.Field(0), *to.Elem, at.elements())
	case to.Kind == hive.Array:
		first, err = t.bind(repeated, *to.Elem, at.elements())
	case to.Kind == hive.Map && isGroup && group.NumFields() <= 2:
		first, err = t.bindField(group.Field(0), *to.Key, at.elements())
		if second = (&node{typ: to.Elem.Arrow()}); err == nil && group.NumFields() == 2 {
			second, err = t.bindField(group.Field(1), *to.Elem, at.elements())
		}
	default:
		err = evolve.Mismatch("an array or a map", to)
	}
	if err != nil {
		return nil, err
	}
	n := &node{levels: at, kind: to.Kind, typ: to.Arrow(), shape: first.shape, children: []*node{first}}
	if second != nil {
		n.children = append(n.children, second)
	}
	return n, nil
}

func (t *table) bindStruct(group *schema.GroupNode, to hive.Type, at levels) (*node, error) {
	n := &node{levels: at, kind: to.Kind, typ: to.Arrow()}
	names := fieldNames(group)
	for _, field := range to.Fields {
		child := &node{typ: field.Type.Arrow()}
		if i := evolve.FieldIndex(names, field.Name); i >= 0 {
			var err error
			if child, err = t.bindField(group.Field(i), field.Type, at); err != nil {
				return nil, err
			}
			n.shape = child.shape
		}
		n.children = append(n.children, child)
	}
	// If the file has none of the fields, any leaf still tells which structs are NULL.
	for stored := schema.Node(group); n.shape == nil; {
		if inner, ok := stored.(*schema.GroupNode); ok {
			stored = inner.Field(0)
		} else {
			n.shape = t.newLeaf(stored, nil)
		}
	}
	return n, nil
}

func (t *table) bindPrimitive(stored *schema.PrimitiveNode, to hive.Type, at levels) (*node, error) {
	if _, alwaysNull := stored.LogicalType().(schema.NullLogicalType); alwaysNull {
		return &node{typ: to.Arrow(), shape: t.newLeaf(stored, nil)}, nil
	}
	store, from, err := t.newStore(stored, to, at.top)
	if err != nil {
		return nil, err
	}
	convert, err := evolve.Converter(from, to, t.zone)
	return &node{levels: at, kind: to.Kind, shape: t.newLeaf(stored, store), convert: convert}, err
}

func (t *table) newLeaf(stored schema.Node, s store) *leaf {
	l := &leaf{index: t.indexes[stored], store: s}
	for n := stored; n.Parent() != nil; n = n.Parent() {
		if isRepeated(n) {
			l.maxRep++
		}
		if isRepeated(n) || n.RepetitionType() == parquet.Repetitions.Optional {
			l.maxDef++
		}
	}
	t.leaves = append(t.leaves, l)
	return l
}
