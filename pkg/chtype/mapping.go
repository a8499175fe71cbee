package chtype

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
)

// timestampScale is the finest usual scale at which a DateTime64 still holds the year 9999.
const timestampScale = 6

// For is the type that hivetail gives a Hive type by default. Timestamps are shown in zone.
func For(t hive.Type, zone string) Type {
	switch t.Kind {
	case hive.Array:
		return Type{Kind: Array, Elem: new(For(*t.Elem, zone))}
	case hive.Map:
		key := For(*t.Key, zone)
		key.Nullable = false
		return Type{Kind: Map, Key: &key, Elem: new(For(*t.Elem, zone))}
	case hive.Struct, hive.Union:
		tuple := Type{Kind: Tuple}
		for _, f := range FieldsOf(t) {
			tuple.Fields = append(tuple.Fields, Field{Name: f.Name, Type: For(f.Type, zone)})
		}
		return tuple
	}
	scalar := scalarFor(t, zone)
	scalar.Nullable = true
	return scalar
}

// FieldsOf lists what a struct or union puts into a Tuple, in the order of its Arrow type.
func FieldsOf(t hive.Type) []hive.Column {
	if t.Kind == hive.Union {
		return append([]hive.Column{{Name: "tag", Type: hive.Type{Kind: hive.TinyInt}}}, t.Fields...)
	}
	return t.Fields
}

func scalarFor(t hive.Type, zone string) Type {
	switch t.Kind {
	case hive.Boolean:
		return Type{Kind: Bool}
	case hive.TinyInt:
		return Type{Kind: Int, Bits: 8}
	case hive.SmallInt:
		return Type{Kind: Int, Bits: 16}
	case hive.Int:
		return Type{Kind: Int, Bits: 32}
	case hive.BigInt:
		return Type{Kind: Int, Bits: 64}
	case hive.Float:
		return Type{Kind: Float, Bits: 32}
	case hive.Double:
		return Type{Kind: Float, Bits: 64}
	case hive.Decimal:
		return Type{Kind: Decimal, Precision: t.Precision, Scale: t.Scale}
	case hive.Date:
		return Type{Kind: Date32}
	case hive.Timestamp, hive.TimestampLocalTZ:
		return Type{Kind: DateTime64, Scale: timestampScale, Zone: zone}
	default:
		return Type{Kind: String}
	}
}

// Columns lists the source's share of a table that hivetail creates: the table's columns, then its
// partition keys, without sink.skip_columns and with sink.types applied. The ID and the hidden
// columns are not among them. Keys may be Nullable, so the table needs allow_nullable_key = 1.
func Columns(table *hive.Table, p *config.Pipeline) ([]Column, error) {
	zone := cmp.Or(p.Source.Timezone, "UTC")
	source := table.AllColumns()
	chosen, err := overrides(source, p.Sink.Types, zone)
	if err != nil {
		return nil, err
	}
	var columns []Column
	for i, c := range source {
		if slices.ContainsFunc(p.Sink.SkipColumns, func(name string) bool { return strings.EqualFold(name, c.Name) }) {
			continue
		}
		t, overridden := chosen[c.Name]
		switch {
		case overridden:
		case i >= len(table.Columns) && c.Type.Kind == hive.String:
			// Hive reads a string key's default partition as its name, so it is never NULL.
			t = Type{Kind: String, LowCardinality: true}
		default:
			t = For(c.Type, zone)
		}
		columns = append(columns, Column{Name: c.Name, Type: t.String()})
	}
	return columns, nil
}

func overrides(source []hive.Column, types map[string]string, zone string) (map[string]Type, error) {
	names := hive.Names(source)
	chosen := map[string]Type{}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		if !slices.Contains(names, strings.ToLower(name)) {
			return nil, fault.Usagef("sink.types names %q, which the Hive table lacks; use one of %s", name, strings.Join(names, ", "))
		}
		t, err := Parse(types[name])
		if err != nil {
			return nil, fault.Usagef("sink.types for %q: %w; write a ClickHouse type such as Nullable(String)", name, err)
		}
		if zone != "UTC" {
			t.defaultZone(zone)
		}
		chosen[strings.ToLower(name)] = t
	}
	return chosen, nil
}

// defaultZone makes times with no zone of their own show the source's wall clock.
func (t *Type) defaultZone(zone string) {
	if t.Kind == DateTime || t.Kind == DateTime64 {
		t.Zone = cmp.Or(t.Zone, zone)
	}
	for _, inner := range []*Type{t.Key, t.Elem} {
		if inner != nil {
			inner.defaultZone(zone)
		}
	}
	for i := range t.Fields {
		t.Fields[i].Type.defaultZone(zone)
	}
}
