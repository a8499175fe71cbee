// Package hive describes Hive tables: their types, storage and partitions.
package hive

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// Kind is a Hive type without its parameters.
type Kind uint8

// The kinds of Hive type.
const (
	Boolean Kind = iota + 1
	TinyInt
	SmallInt
	Int
	BigInt
	Float
	Double
	Decimal
	String
	Varchar
	Char
	Binary
	Date
	Timestamp
	TimestampLocalTZ
	Array
	Map
	Struct
	Union
)

var kindNames = [...]string{
	Boolean: "boolean", TinyInt: "tinyint", SmallInt: "smallint", Int: "int", BigInt: "bigint",
	Float: "float", Double: "double", Decimal: "decimal", String: "string", Varchar: "varchar",
	Char: "char", Binary: "binary", Date: "date", Timestamp: "timestamp",
	TimestampLocalTZ: "timestamp with local time zone",
	Array:            "array", Map: "map", Struct: "struct", Union: "uniontype",
}

func (k Kind) String() string { return kindNames[k] }

// Type is a Hive type.
type Type struct {
	Kind             Kind
	Precision, Scale int      // of a Decimal
	Length           int      // of a Char or Varchar, in code points
	Key              *Type    // of a Map
	Elem             *Type    // of an Array, or a Map's value
	Fields           []Column // of a Struct; a Union's are named field0, field1 and so on
}

// Column is a table column or a struct field. Its name is in lower case.
type Column struct {
	Name    string
	Type    Type
	Comment string
}

// String spells the type as Hive does.
func (t Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case Char, Varchar:
		return fmt.Sprintf("%s(%d)", t.Kind, t.Length)
	case Array:
		return fmt.Sprintf("array<%s>", t.Elem)
	case Map:
		return fmt.Sprintf("map<%s,%s>", t.Key, t.Elem)
	case Struct, Union:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = f.Type.String()
			if t.Kind == Struct {
				fields[i] = f.Name + ":" + fields[i]
			}
		}
		return fmt.Sprintf("%s<%s>", t.Kind, strings.Join(fields, ","))
	default:
		return t.Kind.String()
	}
}

// Arrow is the type in which every reader returns the values of t. A top-level column of text
// may instead arrive as column.DictionaryType, batch by batch.
//
// A timestamp is days since 1970 and nanoseconds of that day (see Wall), because no Arrow
// timestamp holds both nanoseconds and the year 9999. A union is a struct of its tag and one
// field for each alternative, of which at most one is set.
func (t Type) Arrow() arrow.DataType {
	switch t.Kind {
	case Boolean:
		return arrow.FixedWidthTypes.Boolean
	case TinyInt:
		return arrow.PrimitiveTypes.Int8
	case SmallInt:
		return arrow.PrimitiveTypes.Int16
	case Int:
		return arrow.PrimitiveTypes.Int32
	case BigInt:
		return arrow.PrimitiveTypes.Int64
	case Float:
		return arrow.PrimitiveTypes.Float32
	case Double:
		return arrow.PrimitiveTypes.Float64
	case Decimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case Binary:
		return arrow.BinaryTypes.Binary
	case Date:
		return arrow.FixedWidthTypes.Date32
	case Timestamp, TimestampLocalTZ:
		return arrow.FixedWidthTypes.MonthDayNanoInterval
	case Array:
		return arrow.ListOf(t.Elem.Arrow())
	case Map:
		return arrow.MapOf(t.Key.Arrow(), t.Elem.Arrow())
	case Struct, Union:
		var fields []arrow.Field
		if t.Kind == Union {
			fields = append(fields, arrow.Field{
				Name: "tag", Type: arrow.PrimitiveTypes.Int8, Nullable: true,
				Metadata: arrow.NewMetadata([]string{unionMark}, []string{"tag"}),
			})
		}
		for _, f := range t.Fields {
			fields = append(fields, arrow.Field{Name: f.Name, Type: f.Type.Arrow(), Nullable: true})
		}
		return arrow.StructOf(fields...)
	default:
		return arrow.BinaryTypes.String
	}
}

// unionMark is in the metadata of a union's tag, since a struct may have fields of the same names.
const unionMark = "hive.uniontype"

// IsUnion says whether Type.Arrow made this struct for a union.
func IsUnion(t *arrow.StructType) bool {
	return t.NumFields() > 0 && t.Field(0).Metadata.FindKey(unionMark) >= 0
}
