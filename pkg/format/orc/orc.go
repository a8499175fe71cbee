// Package orc reads ORC files as Hive does, a chunk at a time.
package orc

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/format/columnar"
	"github.com/hivetail/hivetail/pkg/format/evolve"
	"github.com/hivetail/hivetail/pkg/hive"
)

// Open reads the footer of an ORC file and matches its columns to the table's.
func Open(in format.Input, o format.Options) (format.Reader, error) {
	return columnar.Open(in, o, parse)
}

// file is an open file and the nodes that read its selected columns.
type file struct {
	*footer
	in    format.Input
	zone  *time.Location
	nodes []*node // at every depth
}

func parse(in format.Input, o format.Options) (columnar.File, error) {
	result := columnar.File{GroupName: "stripe"}
	footer, err := readFooter(in)
	if err != nil {
		return result, err
	}
	root := footer.root
	if root.transactional() {
		return result, errors.New("it belongs to a transactional (ACID) table, which is not supported; copy the rows into an external table")
	}
	if len(footer.stripes) == 0 {
		return result, nil
	}
	if len(footer.version) > 0 && footer.version[0] > 1 {
		return result, fmt.Errorf("ORC version %d is not supported", footer.version[0])
	}
	if root.kind != hive.Struct {
		root = &fileType{children: []*fileType{root}} // a table of one column
	}
	f := &file{footer: footer, in: in, zone: o.Zone}
	positional := root.positional() || strings.EqualFold(o.Properties["orc.force.positional.evolution"], "true")
	for _, i := range o.Select {
		c := o.Columns[i]
		n, err := f.newNode(root.field(i, c.Name, positional), c.Type, true)
		if err != nil {
			return result, fmt.Errorf("column %q: %w", c.Name, err)
		}
		result.Columns = append(result.Columns, topColumn{n})
	}
	for _, s := range f.stripes {
		result.Groups = append(result.Groups, s.rows)
	}
	result.Start = f.startStripe
	return result, nil
}

// topColumn is a node whose slots are the file's rows.
type topColumn struct{ *node }

func (c topColumn) Prepare(rows, bytes int) (int, error) { return c.fit(rows, bytes) }
func (c topColumn) Take(rows int) (arrow.Array, error)   { return c.read(columnar.Full(rows)) }

// newNode makes a reader of stored, which may be nil, as the table's type to.
func (f *file) newNode(stored *fileType, to hive.Type, top bool) (*node, error) {
	if stored == nil {
		return &node{values: missing{to.Arrow()}}, nil
	}
	if slices.Contains(f.encrypted, stored.id) {
		// Without the key, the streams hold masked values that would pass for real ones.
		return nil, errors.New("it is encrypted, which is not supported; leave it out with skip_columns")
	}
	n := &node{id: stored.id}
	var err error
	if stored.kind >= hive.Array || to.Kind >= hive.Array {
		n.values, err = f.newNested(stored, to)
	} else {
		from := decodedType(stored, to)
		n.values = f.newPrimitive(stored, from, top && evolve.IsText(from) && evolve.IsText(to))
		n.convert, err = evolve.Converter(from, to, f.zone)
	}
	f.nodes = append(f.nodes, n)
	return n, err
}

// decodedType is the type in which a primitive is read before it is converted to the table's.
func decodedType(stored *fileType, to hive.Type) hive.Type {
	switch {
	case stored.kind != hive.Decimal:
		return hive.Type{Kind: stored.kind}
	case to.Kind == hive.Decimal:
		return to // each value has a scale of its own anyway
	case stored.digits == 0:
		return hive.Type{Kind: hive.Decimal, Precision: evolve.MaxPrecision, Scale: 18}
	}
	return hive.Type{Kind: hive.Decimal, Precision: evolve.MaxPrecision, Scale: int(stored.scale)}
}

func (f *file) newPrimitive(stored *fileType, t hive.Type, shareable bool) values {
	switch t.Kind {
	case hive.Boolean:
		return &booleans{}
	case hive.TinyInt:
		return &tinyInts{}
	case hive.SmallInt:
		return &wholes[int16]{typ: t.Arrow()}
	case hive.Int:
		return &wholes[int32]{typ: t.Arrow()}
	case hive.BigInt:
		return &wholes[int64]{typ: t.Arrow()}
	case hive.Date:
		return &wholes[int32]{typ: t.Arrow(), hybrid: f.hybrid}
	case hive.Float:
		return &floats[float32]{typ: t.Arrow()}
	case hive.Double:
		return &floats[float64]{typ: t.Arrow()}
	case hive.Decimal:
		if len(f.version) > 0 && f.version[0] == 1 && stored.digits > 0 && stored.digits <= 18 {
			return &shortDecimals{typ: t, storedScale: int(stored.scale)}
		}
		return &decimals{typ: t}
	case hive.Timestamp, hive.TimestampLocalTZ:
		return &timestamps{instants: t.Kind == hive.TimestampLocalTZ, hybrid: f.hybrid}
	}
	return &texts{typ: t.Arrow(), shareable: shareable}
}

func (f *file) newNested(stored *fileType, to hive.Type) (values, error) {
	if stored.kind != to.Kind || to.Kind == hive.Union && len(stored.children) > min(len(to.Fields), 128) {
		return nil, evolve.Mismatch(stored.kind.String(), to)
	}
	fields, positional := to.Fields, to.Kind != hive.Struct || stored.positional()
	switch to.Kind {
	case hive.Array:
		fields = []hive.Column{{Type: *to.Elem}}
	case hive.Map:
		fields = []hive.Column{{Type: *to.Key}, {Type: *to.Elem}}
	}
	children := make([]*node, len(fields))
	for i, field := range fields {
		var err error
		if children[i], err = f.newNode(stored.field(i, field.Name, positional), field.Type, false); err != nil {
			return nil, err
		}
	}
	switch to.Kind {
	case hive.Struct:
		return &structs{typ: to.Arrow(), fields: children}, nil
	case hive.Union:
		return &unions{typ: to.Arrow(), alternatives: children}, nil
	}
	return &collections{typ: to.Arrow(), children: children}, nil
}
