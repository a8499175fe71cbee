package parquet

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/format/columnar"
	"github.com/hivetail/hivetail/pkg/format/evolve"
	"github.com/hivetail/hivetail/pkg/hive"
)

// newStore makes the store of a leaf, and gives the type of the arrays that it makes.
func (t *table) newStore(stored *schema.PrimitiveNode, to hive.Type, top bool) (store, hive.Type, error) {
	physical := stored.PhysicalType()
	from, err := decodedType(stored, to)
	if err != nil {
		return nil, from, err
	}
	if physical == parquet.Types.ByteArray {
		if from.Kind == hive.Decimal {
			return &stringStore{typ: arrow.BinaryTypes.Binary, finish: decimalsOfBinary(from.Arrow())}, from, nil
		}
		return &stringStore{typ: from.Arrow(), shareable: top && evolve.IsText(to)}, from, nil
	}
	s := &fixedStore{physical: physical, width: stored.TypeLength()}
	if physical != parquet.Types.FixedLenByteArray {
		s.width = physical.ByteSize()
	}
	if s.width <= 0 {
		return nil, from, columnar.Damagedf("its values have no width")
	}
	s.build, err = t.newBuilder(stored, from, s.width)
	return s, from, err
}

// decodedType is the Hive type that holds a leaf's values. Where their annotation leaves room, the
// table's type decides.
func decodedType(stored *schema.PrimitiveNode, to hive.Type) (hive.Type, error) {
	kind, physical := hive.Binary, stored.PhysicalType()
	switch physical {
	case parquet.Types.Boolean:
		kind = hive.Boolean
	case parquet.Types.Int32:
		kind = hive.Int
	case parquet.Types.Int64:
		kind = hive.BigInt
	case parquet.Types.Int96:
		kind = hive.Timestamp
	case parquet.Types.Float:
		kind = hive.Float
	case parquet.Types.Double:
		kind = hive.Double
	case parquet.Types.ByteArray, parquet.Types.FixedLenByteArray:
		if evolve.IsText(to) {
			kind = hive.String
		}
	default:
		return hive.Type{}, columnar.Damagedf("its type is unknown")
	}
	switch logical := stored.LogicalType().(type) {
	case schema.DecimalLogicalType:
		if logical.Precision() > evolve.MaxPrecision || logical.Scale() < 0 || logical.Scale() > logical.Precision() {
			return hive.Type{}, evolve.Mismatch(logical.String(), to)
		}
		return hive.Type{Kind: hive.Decimal, Precision: int(logical.Precision()), Scale: int(logical.Scale())}, nil
	case schema.IntLogicalType:
		if !logical.IsSigned() && kind == hive.BigInt {
			return hive.Type{Kind: hive.Decimal, Precision: 20}, nil
		} else if !logical.IsSigned() {
			kind = hive.BigInt
		}
	case schema.StringLogicalType:
		kind = hive.String
	case schema.DateLogicalType:
		if to.Kind != hive.Int && to.Kind != hive.BigInt {
			kind = hive.Date
		}
	case schema.TimestampLogicalType:
		if to.Kind != hive.BigInt {
			kind = hive.Timestamp
		}
	case schema.NoLogicalType:
		if kind == hive.Int && to.Kind == hive.Date {
			kind = hive.Date
		}
	}
	if kind == hive.Timestamp && to.Kind == hive.TimestampLocalTZ {
		kind = to.Kind
	}
	return hive.Type{Kind: kind}, nil
}

func (t *table) newBuilder(stored *schema.PrimitiveNode, from hive.Type, width int) (builder, error) {
	typ := from.Arrow()
	switch {
	case from.Kind == hive.Boolean:
		return func(dense []byte, m columnar.Mask) (arrow.Array, error) { return columnar.Booleans(m, dense), nil }, nil
	case from.Kind == hive.Timestamp || from.Kind == hive.TimestampLocalTZ:
		return t.newTimestamps(stored, from.Kind == hive.TimestampLocalTZ)
	case from.Kind == hive.Date && t.hybridDates():
		return mapWords(typ, evolve.Proleptic), nil
	case from.Kind == hive.Decimal:
		return newDecimals(stored, typ, width), nil
	case from.Kind == hive.String || from.Kind == hive.Binary:
		return fixedStrings(typ, width), nil
	case from.Kind == hive.BigInt && width == 4:
		return mapWords(typ, func(v uint32) int64 { return int64(v) }), nil
	case width == 4:
		return copyWords[uint32](typ), nil
	}
	return copyWords[uint64](typ), nil
}

func copyWords[T uint32 | uint64](typ arrow.DataType) builder {
	return func(dense []byte, m columnar.Mask) (arrow.Array, error) {
		out := columnar.NewValues[T](m.Len)
		copy(arrow.GetBytes(out.Slots), dense)
		return out.Dense(typ, m), nil
	}
}

func mapWords[From, To arrow.FixedWidthType](typ arrow.DataType, f func(From) To) builder {
	return func(dense []byte, m columnar.Mask) (arrow.Array, error) {
		out := columnar.NewValues[To](m.Len)
		for i, v := range arrow.GetData[From](dense) {
			out.Slots[i] = f(v)
		}
		return out.Dense(typ, m), nil
	}
}

func fixedStrings(typ arrow.DataType, width int) builder {
	return func(dense []byte, m columnar.Mask) (arrow.Array, error) {
		offsets, data := columnar.NewOffsets(m), column.NewBuffer(len(dense))
		for i := range offsets.Ends {
			offsets.Ends[i] = int32((i + 1) * width)
		}
		copy(data.Bytes(), dense)
		return offsets.Text(typ, data), nil
	}
}

func newDecimals(stored *schema.PrimitiveNode, typ arrow.DataType, width int) builder {
	_, unsigned := stored.LogicalType().(schema.IntLogicalType)
	switch {
	case unsigned:
		return mapWords(typ, decimal128.FromU64)
	case stored.PhysicalType() == parquet.Types.Int32:
		return wholeDecimals[int32](typ)
	case stored.PhysicalType() == parquet.Types.Int64:
		return wholeDecimals[int64](typ)
	}
	return func(dense []byte, m columnar.Mask) (arrow.Array, error) {
		out := columnar.NewValues[decimal128.Num](m.Len)
		i := 0
		for drop := (64 - 8*width) & 63; width <= 8 && i*width+8 <= len(dense); i++ {
			out.Slots[i] = columnar.Decimal(int64(binary.BigEndian.Uint64(dense[i*width:])) >> drop)
		}
		for ; i < m.Valid; i++ {
			out.Slots[i] = bigEndianDecimal(dense[i*width:][:width])
		}
		return out.Dense(typ, m), nil
	}
}

func wholeDecimals[T int32 | int64](typ arrow.DataType) builder {
	return func(dense []byte, m columnar.Mask) (arrow.Array, error) {
		out := columnar.NewValues[decimal128.Num](m.Len)
		for i, v := range arrow.GetData[T](dense) {
			out.Slots[i] = columnar.Decimal(int64(v))
		}
		return out.Dense(typ, m), nil
	}
}

func decimalsOfBinary(typ arrow.DataType) func(arrow.Array) arrow.Array {
	return func(a arrow.Array) arrow.Array {
		defer a.Release()
		text, out := column.TextOf(a), columnar.NewValues[decimal128.Num](a.Len())
		for i := range out.Slots {
			out.Slots[i] = bigEndianDecimal(text.Entry(i))
		}
		return out.Array(typ, columnar.MaskOf(columnar.ValidFlags(a)))
	}
}

// bigEndianDecimal reads a two's complement number of any length.
func bigEndianDecimal(b []byte) decimal128.Num {
	if len(b) == 0 {
		return decimal128.Num{}
	}
	sign := int64(int8(b[0])) >> 7
	for ; len(b) > 16; b = b[1:] {
		if b[0] != byte(sign) || int64(int8(b[1]))>>7 != sign {
			return evolve.Overflow()
		}
	}
	high, low := sign, sign
	for ; len(b) > 8; b = b[1:] {
		high = high<<8 | int64(b[0])
	}
	if len(b) == 8 {
		return decimal128.New(high, binary.BigEndian.Uint64(b))
	}
	for _, next := range b {
		low = low<<8 | int64(next)
	}
	return decimal128.New(high, uint64(low))
}
