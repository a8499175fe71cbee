package query

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/hive"
)

const maxHivePrecision = 38

// hiveType is the Hive type that holds every value of t.
func hiveType(t chtype.Type) hive.Type {
	switch t.Kind {
	case chtype.Bool:
		return hive.Type{Kind: hive.Boolean}
	case chtype.Int, chtype.UInt:
		bits := t.Bits
		if t.Kind == chtype.UInt {
			bits *= 2
		}
		if kind, ok := map[int]hive.Kind{8: hive.TinyInt, 16: hive.SmallInt, 32: hive.Int, 64: hive.BigInt}[bits]; ok {
			return hive.Type{Kind: kind}
		}
		if t.Bits == 64 {
			return hive.Type{Kind: hive.Decimal, Precision: 20}
		}
	case chtype.Float:
		if t.Bits == 32 {
			return hive.Type{Kind: hive.Float}
		}
		return hive.Type{Kind: hive.Double}
	case chtype.Decimal:
		if t.Precision <= maxHivePrecision {
			return hive.Type{Kind: hive.Decimal, Precision: t.Precision, Scale: t.Scale}
		}
	case chtype.Date, chtype.Date32:
		return hive.Type{Kind: hive.Date}
	case chtype.DateTime, chtype.DateTime64:
		return hive.Type{Kind: hive.Timestamp}
	case chtype.Array:
		return hive.Type{Kind: hive.Array, Elem: new(hiveType(*t.Elem))}
	case chtype.Map:
		return hive.Type{Kind: hive.Map, Key: new(hiveType(*t.Key)), Elem: new(hiveType(*t.Elem))}
	case chtype.Tuple:
		return hive.Type{Kind: hive.Struct, Fields: hiveColumns(elementsOf(t))}
	}
	return hive.Type{Kind: hive.String}
}

// elementsOf names a Tuple's nameless elements as Hive names those of struct().
func elementsOf(tuple chtype.Type) []resultColumn {
	elements := make([]resultColumn, len(tuple.Fields))
	for i, f := range tuple.Fields {
		if elements[i] = (resultColumn{f.Name, f.Type}); f.Name == "" {
			elements[i].name = fmt.Sprint("col", i+1)
		}
	}
	return elements
}

var plainName = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

// hiveColumns names expressions and repeated names by their place, as Hive does.
func hiveColumns(columns []resultColumn) []hive.Column {
	var named []hive.Column
	for i, c := range columns {
		name := strings.ToLower(c.name)
		for n := i; !plainName.MatchString(name) || hive.IndexOf(named, name) >= 0; n++ {
			name = fmt.Sprint("_c", n)
		}
		named = append(named, hive.Column{Name: name, Type: hiveType(c.of)})
	}
	return named
}

// arrowType is the type in which values wait to be printed. Times stay text.
func arrowType(t chtype.Type) arrow.DataType {
	switch {
	case t.Kind == chtype.Array:
		return arrow.ListOf(arrowType(*t.Elem))
	case t.Kind == chtype.Map:
		return arrow.MapOf(arrowType(*t.Key), arrowType(*t.Elem))
	case t.Kind == chtype.Tuple:
		var fields []arrow.Field
		for _, e := range elementsOf(t) {
			fields = append(fields, arrow.Field{Name: e.name, Type: arrowType(e.of), Nullable: true})
		}
		return arrow.StructOf(fields...)
	case t.Kind == chtype.Int && t.Bits <= 64:
		return arrow.PrimitiveTypes.Int64
	case t.Kind == chtype.UInt && t.Bits <= 64:
		return arrow.PrimitiveTypes.Uint64
	case t.Kind == chtype.Bool || t.Kind == chtype.Float || t.Kind == chtype.Decimal:
		return hiveType(t).Arrow()
	default:
		return arrow.BinaryTypes.String
	}
}
