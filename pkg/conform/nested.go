package conform

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/hive"
)

// list converts an array, or a map as an array of pairs. A NULL one becomes empty.
type list struct {
	out      arrow.DataType
	elements converter
}

func (r rules) list(from hive.Type, to chtype.Type) (converter, error) {
	elements, err := r.elements(from, to)
	if err != nil {
		return nil, err
	}
	return &list{arrow.ListOfField(arrow.Field{Name: "item", Type: elements.output(), Nullable: to.Elem.Nullable}), elements}, nil
}

func (r rules) elements(from hive.Type, to chtype.Type) (converter, error) {
	return r.within(func(part chtype.Type) chtype.Type {
		return chtype.Type{Kind: to.Kind, Key: to.Key, Elem: &part}
	}).converter(*from.Elem, *to.Elem)
}

func (r rules) pairs(from hive.Type, to chtype.Type) (converter, error) {
	keys, err := r.within(func(part chtype.Type) chtype.Type {
		return chtype.Type{Kind: to.Kind, Key: &part, Elem: to.Elem}
	}).converter(*from.Key, *to.Key)
	if err != nil {
		return nil, err
	}
	values, err := r.elements(from, to)
	if err != nil {
		return nil, err
	}
	out := arrow.MapOf(keys.output(), values.output())
	out.SetItemNullable(to.Elem.Nullable)
	return &list{out, &tuple{out: out.Elem(), sources: []int{0, 1}, fields: []converter{keys, values}}}, nil
}

func (l *list) output() arrow.DataType { return l.out }

func (l *list) convert(in arrow.ArrayData, n *notes) arrow.ArrayData {
	rows, valid, from := in.Len(), validityOf(in), column.Offsets(in)
	buffer, offsets := column.NewValues[int32](rows + 1)
	offsets[0] = 0
	for row := range rows {
		offsets[row+1] = offsets[row]
		if valid.null(row) {
			n.mark(row, emptied)
		} else {
			offsets[row+1] += from[row+1] - from[row]
		}
	}
	elements := visibleElements(in, int(offsets[rows]))
	defer elements.Release()
	ofElements := notes{length: elements.Len()}
	converted := l.elements.convert(elements, &ofElements)
	if ofElements.any() {
		for row := range rows {
			for e := offsets[row]; e < offsets[row+1]; e++ {
				n.inherit(row, &ofElements, int(e))
			}
		}
	}
	return column.Assemble(l.out, rows, 0, []arrow.ArrayData{converted}, nil, buffer)
}

// visibleElements leaves out the elements that lie under a NULL or belong to no row.
func visibleElements(in arrow.ArrayData, count int) arrow.ArrayData {
	all, offsets, valid := in.Children()[0], column.Offsets(in), validityOf(in)
	if int(offsets[in.Len()]) == count {
		return firstOf(all, count)
	}
	visible := make([]int32, 0, count)
	for row := range in.Len() {
		for e := offsets[row]; e < offsets[row+1] && !valid.null(row); e++ {
			visible = append(visible, e)
		}
	}
	return take(all, visible)
}

// tuple converts a struct or a union. Every field of a NULL one counts as NULL.
type tuple struct {
	out     arrow.DataType
	sources []int // the source field that fills each of fields
	fields  []converter
}

func (r rules) tuple(from hive.Type, to chtype.Type) (converter, error) {
	source := chtype.FieldsOf(from)
	if len(source) != len(to.Fields) {
		return nil, fmt.Errorf("%s has %d fields, but %s has %d", from, len(source), to, len(to.Fields))
	}
	t := new(tuple)
	var fields []arrow.Field
	for i, field := range to.Fields {
		index := i
		if field.Name != "" {
			index = slices.IndexFunc(source, func(c hive.Column) bool { return strings.EqualFold(c.Name, field.Name) })
		}
		if index < 0 || slices.Contains(t.sources, index) {
			return nil, fmt.Errorf("no field of %s is left for the element %q", from, field.Name)
		}
		c, err := r.within(func(part chtype.Type) chtype.Type {
			swapped := chtype.Type{Kind: chtype.Tuple, Fields: slices.Clone(to.Fields)}
			swapped.Fields[i].Type = part
			return swapped
		}).converter(source[index].Type, field.Type)
		if err != nil {
			return nil, err
		}
		t.sources, t.fields = append(t.sources, index), append(t.fields, c)
		fields = append(fields, arrow.Field{Name: cmp.Or(field.Name, strconv.Itoa(i+1)), Type: c.output(), Nullable: field.Type.Nullable})
	}
	t.out = arrow.StructOf(fields...)
	return t, nil
}

func (t *tuple) output() arrow.DataType { return t.out }

func (t *tuple) convert(in arrow.ArrayData, n *notes) arrow.ArrayData {
	rows, valid := in.Len(), validityOf(in)
	for row := 0; valid != nil && row < rows; row++ {
		if valid.null(row) {
			n.mark(row, emptied)
		}
	}
	converted := make([]arrow.ArrayData, len(t.fields))
	for i, c := range t.fields {
		field := firstOf(in.Children()[t.sources[i]], rows)
		if valid != nil {
			field = replaceValidity(field, valid.and(validityOf(field), rows))
		}
		converted[i] = c.convert(field, n)
		field.Release()
	}
	return column.Assemble(t.out, rows, 0, converted, nil)
}
