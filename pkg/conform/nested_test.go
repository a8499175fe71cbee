package conform_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/column/columntest"
	"github.com/hivetail/hivetail/pkg/conform"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func fromJSON(t require.TestingT, hiveType, values string) arrow.Array {
	return columntest.FromJSON(t, must(ddl.ParseType(hiveType)).Arrow(), values)
}

func TestNestedValuesInClickHouse(t *testing.T) {
	db := testenv.ClickHouse(t)
	for _, c := range []struct {
		from, to, values, is string
		emptied              int64
	}{
		{"array<int>", "", `[[1,null],null,[]]`, "[1,NULL]|[]|[]", 1},
		{"array<array<int>>", "Array(Array(UInt8))", `[[[1],null],[[2],[300]],[[null]]]`, "[[1],[]]|rejected|rejected", 1},
		{"map<string,date>", "", `[[{"key":"a","value":"2020-01-01"},{"key":"b","value":null}],null]`, "{'a':'2020-01-01','b':NULL}|{}", 1},
		{"map<string,string>", "Map(UInt8, LowCardinality(String))", `[[{"key":"1","value":"a"}],[{"key":"","value":"a"}],[{"key":"x","value":"a"}]]`, "{1:'a'}|rejected|rejected", 0},
		{"map<double,boolean>", "", `[[{"key":1.5,"value":true}]]`, "{1.5:true}", 0},
		{"map<decimal(5,2),binary>", "", `[[{"key":"1.5","value":"YQ=="}]]`, "{1.5:'a'}", 0},
		{"struct<a:int,b:array<string>>", "", `[{"a":1,"b":["x"]},null]`, "(1,['x'])|(NULL,[])", 1},
		{"struct<a:int,b:string>", "Tuple(B String, A Int8)", `[{"a":1,"b":"x"},null]`, "('x',1)|rejected", 0},
		{"struct<a:int,b:string>", "Tuple(Int8, String)", `[{"a":1,"b":"x"}]`, "(1,'x')", 0},
		{"struct<`a.b`:int,`名 字`:string,`a`:struct<b:int>>", "", `[{"a.b":1,"名 字":"x","a":{"b":2}}]`, "(1,'x',(2))", 0},
		{"uniontype<int,string>", "", `[{"tag":1,"field1":"x"},{"tag":0,"field0":7},null]`, "(1,NULL,'x')|(0,7,NULL)|(NULL,NULL,NULL)", 1},
	} {
		t.Run(c.from+" "+c.to, func(t *testing.T) {
			if c.to == "" {
				c.to = createdType(t, c.from, "", nil)
			}
			got, result := mapping{from: c.from, to: c.to}.load(t, db, fromJSON(t, c.from, c.values), "$")
			require.Equal(t, c.is, strings.Join(got, "|"))
			require.Equal(t, conform.Changes{Emptied: c.emptied}, append(result.Changed, conform.Changes{})[0])
		})
	}
}

func TestWhatLiesUnderANullIsIgnored(t *testing.T) {
	db := testenv.ClickHouse(t)
	for _, c := range [][4]string{
		{"array<int>", "Array(UInt8)", `[[1],[300],[2]]`, "[1]|[]|[2]"},
		{"struct<a:int,b:array<int>>", "Tuple(Nullable(UInt8), Array(UInt8))", `[{"a":1,"b":[1]},{"a":300,"b":[300]},{"a":2,"b":[2]}]`, "(1,[1])|(NULL,[])|(2,[2])"},
	} {
		data := fromJSON(t, c[0], c[2]).Data()
		buffers := append([]*memory.Buffer{memory.NewBufferBytes([]byte{0b101})}, data.Buffers()[1:]...)
		masked := array.MakeFromData(array.NewData(data.DataType(), 3, buffers, data.Children(), 1, 0))
		got, _ := mapping{from: c[0], to: c[1]}.load(t, db, masked, "$")
		require.Equal(t, c[3], strings.Join(got, "|"))
	}
}

func TestAdviceNamesTheWholeNestedType(t *testing.T) {
	const from = "map<string,array<struct<d:date>>>"
	result := mapping{from: from, to: createdType(t, from, "", nil)}.apply(t, fromJSON(t, from, `[[{"key":"a","value":[{"d":"9999-12-31"}]}]]`))
	require.Contains(t, result.Rejects[0].Reason, "{v: \"Map(String, Array(Tuple(`d` Nullable(DateTime64(0, 'UTC')))))\"}")
}

// shape is a pair of types, and a way to draw a value with what ClickHouse prints for it. What it
// prints holds "!" if the value does not fit.
type shape struct {
	from, to string
	draw     func(t *rapid.T, isNull bool) (value any, printed string)
}

func drawShape(t *rapid.T, depth int) shape {
	kind := rapid.IntRange(0, 3).Draw(t, "kind")
	if depth == 0 {
		kind = rapid.IntRange(1, 3).Draw(t, "outer kind")
	}
	if kind == 0 || depth == 3 {
		return drawLeaf(t)
	}
	first, second := drawShape(t, depth+1), drawLeaf(t)
	part := func(t *rapid.T, s shape, isNull bool) (any, string) {
		return s.draw(t, isNull || rapid.IntRange(0, 9).Draw(t, "null") == 9)
	}
	if kind == 1 {
		return shape{"struct<x:" + first.from + ",y:" + second.from + ">", "Tuple(x " + first.to + ", y " + second.to + ")", func(t *rapid.T, isNull bool) (any, string) {
			x, printedX := part(t, first, isNull)
			y, printedY := part(t, second, isNull)
			return unless(isNull, map[string]any{"x": x, "y": y}), "(" + printedX + "," + printedY + ")"
		}}
	}
	s, brackets := shape{from: "array<" + first.from + ">", to: "Array(" + first.to + ")"}, "[%s]"
	if kind == 2 {
		s, brackets = shape{from: "map<int," + first.from + ">", to: "Map(UInt8, " + first.to + ")"}, "{%s}"
	}
	s.draw = func(t *rapid.T, isNull bool) (any, string) {
		values, texts := []any{}, []string{}
		for i := rapid.IntRange(0, 3).Draw(t, "length"); i > 0 && !isNull; i-- {
			value, text := part(t, first, false)
			if kind == 2 {
				value, text = map[string]any{"key": i, "value": value}, fmt.Sprint(i, ":", text)
			}
			values, texts = append(values, value), append(texts, text)
		}
		return unless(isNull, values), fmt.Sprintf(brackets, strings.Join(texts, ","))
	}
	return s
}

func drawLeaf(t *rapid.T) shape {
	leaf := rapid.SampledFrom([][4]string{
		{"int", "Int64", "7", "7"}, {"int", "UInt8", "300", "!"}, {"string", "String", `"a"`, "'a'"}, {"boolean", "Bool", "true", "true"},
		{"string", "Int128", `"-5"`, "-5"}, {"string", "UInt256", `"5"`, "5"}, {"double", "Decimal(9, 2)", "4.35", "4.35"},
		{"date", "Date", `"2020-01-02"`, "'2020-01-02'"}, {"date", "DateTime('UTC')", `"2020-01-02"`, "'2020-01-02 00:00:00'"},
		{"date", "DateTime64(1, 'UTC')", `"9999-12-31"`, "'9999-12-31 00:00:00.0'"}, {"string", "Enum8('a' = 3)", `"a"`, "'a'"},
		{"string", "IPv4", `"1.2.3.4"`, "'1.2.3.4'"}, {"string", "IPv6", `"1::2"`, "'1::2'"}, {"int", "FixedString(2)", "12", "'12'"},
		{"string", "UUID", `"123e4567e89b12d3a456426614174000"`, "'123e4567-e89b-12d3-a456-426614174000'"},
	}).Draw(t, "leaf")
	s, printedNull := shape{from: leaf[0], to: leaf[1]}, "!"
	if rapid.Bool().Draw(t, "nullable") {
		s.to, printedNull = "Nullable("+s.to+")", "NULL"
	}
	s.draw = func(_ *rapid.T, isNull bool) (any, string) {
		if isNull {
			return nil, printedNull
		}
		return json.RawMessage(leaf[2]), leaf[3]
	}
	return s
}

func unless(isNull bool, value any) any {
	if isNull {
		return nil
	}
	return value
}

func TestAnyNestingReadsBackEqual(t *testing.T) {
	db := testenv.ClickHouse(t)
	rapid.Check(t, func(r *rapid.T) {
		s, skipped := drawShape(r, 0), rapid.IntRange(0, 2).Draw(r, "skipped")
		var values []any
		var want []string
		for range 8 {
			value, printed := s.draw(r, rapid.IntRange(0, 5).Draw(r, "null") == 5)
			if strings.Contains(printed, "!") {
				printed = "rejected"
			}
			values, want = append(values, value), append(want, printed)
		}
		source := array.NewSlice(fromJSON(r, s.from, string(must(json.Marshal(values)))), int64(skipped), 7)
		got, _ := mapping{from: s.from, to: s.to}.load(t, db, source, "$")
		require.Equal(r, want[skipped:7], got, s.to)
	})
}
