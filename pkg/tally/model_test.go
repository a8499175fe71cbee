package tally_test

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/column/columntest"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
	"github.com/hivetail/hivetail/pkg/render"
	"github.com/hivetail/hivetail/pkg/spill"
	"github.com/hivetail/hivetail/pkg/tally"
)

// ladders gives, for each type, different values in their order, as Arrow's JSON.
func ladders() map[string][]string {
	long := strings.Repeat("shared by many keys, ", 300)
	return map[string][]string{
		"boolean":       {`null`, `false`, `true`},
		"tinyint":       {`null`, `-128`, `-1`, `0`, `127`},
		"smallint":      {`null`, `-32768`, `0`, `255`, `256`},
		"int":           {`null`, `-2147483648`, `-1`, `0`, `1`, `2147483647`},
		"bigint":        {`null`, `"-9223372036854775808"`, `-1`, `0`, `4294967296`, `"9223372036854775807"`},
		"float":         {`null`, `"-Inf"`, `-1.5`, `0`, `0.1`, `"+Inf"`, `"NaN"`},
		"double":        {`null`, `"-Inf"`, `-1e300`, `-5e-324`, `0`, `5e-324`, `"+Inf"`, `"NaN"`},
		"decimal(38,2)": {`null`, `"-999999999999999999999999.99"`, `"-0.01"`, `"0"`, `"184467440737095516.16"`},
		"decimal(18,1)": {`null`, `"-99999999999999999.9"`, `"-0.1"`, `"0"`, `"99999999999999999.9"`},
		"date":          {`null`, `"0001-01-01"`, `"1969-12-31"`, `"1970-01-01"`, `"9999-12-31"`},
		"timestamp": {
			`null`, `{"months":0,"days":-1,"nanoseconds":5}`, `{"months":0,"days":0,"nanoseconds":0}`,
			`{"months":0,"days":0,"nanoseconds":1}`, `{"months":0,"days":2932896,"nanoseconds":0}`,
		},
		"string": {
			`null`, `""`, `"\u0000"`, `"\u0000\u0000"`, `"\u0000\u0001"`, `"\u0001"`, `"NULL"`, `"a"`, `"a\u0000"`, `"ab"`,
			`"` + long + `"`, `"` + long + `a"`, `"` + long + `b"`, `"北京"`,
		},
		"binary":                     {`null`, `""`, `"AA=="`, `"AP8="`, `"/w=="`, `"//8="`},
		"array<array<string>>":       {`null`, `[]`, `[null]`, `[[]]`, `[[],[]]`, `[[null]]`, `[["a"]]`, `[["a"],["b"]]`, `[["a","b"]]`},
		"map<string,int>":            {`null`, `[]`, `[{"key":"a","value":null}]`, `[{"key":"a","value":1}]`, `[{"key":"a","value":1},{"key":"b","value":2}]`},
		"struct<x:string,y:string>":  {`null`, `{"x":null,"y":null}`, `{"x":null,"y":"a"}`, `{"x":"a","y":null}`, `{"x":"a","y":"b"}`, `{"x":"ab","y":""}`},
		"uniontype<int,array<date>>": {`null`, `{"tag":0,"field0":1,"field1":null}`, `{"tag":1,"field0":null,"field1":[]}`},
	}
}

// ladder is a type's values, which the model knows by their index.
type ladder struct {
	of     hive.Type
	values arrow.Array
}

func typeOf(t require.TestingT, name string) hive.Type {
	of, err := ddl.ParseType(name)
	require.NoError(t, err)
	return of
}

func drawLadder(t *rapid.T) ladder {
	all := ladders()
	name := rapid.SampledFrom(slices.Sorted(maps.Keys(all))).Draw(t, "type")
	of := typeOf(t, name)
	return ladder{of, columntest.FromJSON(t, of.Arrow(), "["+strings.Join(all[name], ",")+"]")}
}

func (l ladder) spell(index int32) string {
	return string(render.AppendJSON(nil, l.values, int(index)))
}

// column has those values, as a slice of a longer column and, if it is text, perhaps as a dictionary.
func (l ladder) column(random *rand.Rand, indexes []int32) arrow.Array {
	skipped := random.IntN(3)
	indexes = append(make([]int32, skipped), indexes...)
	whole := column.Take(l.values, indexes)
	if l.of.Kind == hive.String && random.IntN(2) == 0 {
		entries := array.NewInt32Builder(memory.DefaultAllocator)
		for _, index := range indexes {
			entries.AppendValues([]int32{max(index-1, 0)}, []bool{index > 0})
		}
		whole = array.NewDictionaryArray(column.DictionaryType, entries.NewArray(), array.NewSlice(l.values, 1, int64(l.values.Len())))
	}
	return array.NewSlice(whole, int64(skipped), int64(whole.Len()))
}

// answer spells each row as its values' JSON.
// later leaves everything to the second step.
func later(emit tally.Emit) tally.Prepare {
	return func(columns []arrow.Array) func() error { return func() error { return emit(columns) } }
}

func answer(t require.TestingT, ask func(tally.Emit) error) []string {
	rows := []string{}
	require.NoError(t, ask(func(columns []arrow.Array) error {
		for row := range columns[0].Len() {
			var values []string
			for _, a := range columns {
				values = append(values, string(render.AppendJSON(nil, a, row)))
			}
			rows = append(rows, strings.Join(values, " "))
		}
		return nil
	}))
	return rows
}

// fill gives a scratch tally random rows, batch by batch in no order, and returns them in source order.
func fill(t *rapid.T, ladders []ladder, collected bool, form tally.Form) (*tally.Scratch, [][2]int32) {
	store := spill.Temporary(rapid.SampledFrom([]int64{1 << 30, 1 << 30, 100_000, 1}).Draw(t, "memory"))
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	var types []hive.Type
	for _, l := range ladders {
		types = append(types, l.of)
	}
	scratch := tally.NewScratches(store, []tally.Spec{tally.SpecOf(types, collected)}, 2)[0]
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	sizes := rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 5, 300}), 0, 5).Draw(t, "batches")
	batches := make([][][2]int32, len(sizes))
	for _, b := range random.Perm(len(sizes)) {
		batches[b] = make([][2]int32, sizes[b])
		var columns []arrow.Array
		for c, l := range ladders {
			indexes := make([]int32, sizes[b])
			for row := range indexes {
				indexes[row] = random.Int32N(int32(l.values.Len()))
				batches[b][row][c] = indexes[row]
			}
			columns = append(columns, l.column(random, indexes))
		}
		at := tally.Place{Partition: fmt.Sprint("p=", b/4), File: int64(b / 2 * 255), Row: int64(b % 2 * 65_500)}
		require.NoError(t, scratch.Add(b%2, columns, at, form))
	}
	return scratch, slices.Concat(batches...)
}

func TestCountsAgreeWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key := rapid.SliceOfN(rapid.Custom(drawLadder), 1, 2).Draw(t, "key")
		scratch, rows := fill(t, key, false, "")
		q := tally.Question{MinCount: rapid.Int64Range(1, 3).Draw(t, "min"), Top: rapid.IntRange(0, 3).Draw(t, "top"), MaxBytes: 1 << 20}
		counts := map[[2]int32]int64{}
		for _, row := range rows {
			counts[row]++
		}
		values := slices.SortedFunc(maps.Keys(counts), func(a, b [2]int32) int { return slices.Compare(a[:], b[:]) })
		values = slices.DeleteFunc(values, func(v [2]int32) bool { return counts[v] < q.MinCount })
		if q.Top > 0 {
			slices.SortStableFunc(values, func(a, b [2]int32) int { return cmp.Compare(counts[b], counts[a]) })
			values = values[:min(q.Top, len(values))]
		}
		want := []string{}
		for _, v := range values {
			value := key[0].spell(v[0])
			if len(key) == 2 {
				value = fmt.Sprintf(`{"a":%s,"b":%s}`, value, key[1].spell(v[1]))
			}
			want = append(want, fmt.Sprint(value, " ", counts[v]))
		}
		require.Equal(t, want, answer(t, func(emit tally.Emit) error { return scratch.Answer(t.Context(), []string{"a", "b"}, q, later(emit)) }))
	})
}

func TestCollectedValuesAgreeWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		by, collected := drawLadder(t), drawLadder(t)
		form := rapid.SampledFrom([]tally.Form{tally.Set, tally.List, tally.First}).Draw(t, "form")
		scratch, rows := fill(t, []ladder{by, collected}, true, rapid.SampledFrom([]tally.Form{form, tally.List}).Draw(t, "kept"))
		groups := map[int32][]string{}
		for _, row := range rows {
			values, value := groups[row[0]], collected.spell(row[1])
			if row[1] > 0 && (form == tally.List || !slices.Contains(values, value)) {
				values = append(values, value)
			}
			groups[row[0]] = values
		}
		want := []string{}
		for _, group := range slices.Sorted(maps.Keys(groups)) {
			values := "[" + strings.Join(groups[group], ",") + "]"
			if form == tally.First {
				values = append(groups[group], "null")[0]
			}
			want = append(want, by.spell(group)+" "+values)
		}
		q := tally.Question{Form: form, MaxBytes: 1 << 30}
		require.Equal(t, want, answer(t, func(emit tally.Emit) error { return scratch.Answer(t.Context(), nil, q, later(emit)) }))
	})
}

// Many keys pass the hash table by, take the radix sorts, spill, and are read in several ranges.
func TestManyKeysAreCountedExactly(t *testing.T) {
	for name, spell := range map[string]func(n int64) any{
		"bigint":     func(n int64) any { return (n - 50_000) << (n % 3 * 15) },
		"varchar(9)": func(n int64) any { return fmt.Sprint(n % 30_000) },
		"string": func(n int64) any {
			if n%16 == 0 { // alike for about as far as pages on disk are indexed
				return strings.Repeat("x", 505+int(n%11)) + fmt.Sprint(n)
			}
			return fmt.Sprintf("%s%d/%x", strings.Repeat("http://", int(n%9)), n%1000, uint64(n)*0x9e3779b97f4a7c15)
		},
	} {
		t.Run(name, func(t *testing.T) {
			memory := int64(5 << 20)
			if name == "varchar(9)" {
				memory = 16 << 20 // so that a run has enough repeats for the larger hash table
			}
			store := spill.Temporary(memory)
			defer func() { require.NoError(t, store.Close()) }()
			of := typeOf(t, name)
			scratch := tally.NewScratches(store, []tally.Spec{{Key: []hive.Type{of}}}, 1)[0]
			random, counts := rand.New(rand.NewPCG(1, 2)), map[any]int{}
			for range 20 {
				values := make([]any, 8000)
				for i := range values {
					values[i] = spell(random.Int64N(1 + random.Int64N(200_000)))
					counts[values[i]]++
				}
				text, err := json.Marshal(values)
				require.NoError(t, err)
				require.NoError(t, scratch.Add(0, []arrow.Array{columntest.FromJSON(t, of.Arrow(), string(text))}, tally.Place{}, ""))
			}
			var want []string
			for _, value := range slices.SortedFunc(maps.Keys(counts), func(a, b any) int {
				if text, ok := a.(string); ok {
					return cmp.Compare(text, b.(string))
				}
				return cmp.Compare(a.(int64), b.(int64))
			}) {
				want = append(want, fmt.Sprintf("%#v %d", value, counts[value]))
			}
			got := answer(t, func(emit tally.Emit) error { return scratch.Answer(t.Context(), nil, tally.Question{}, later(emit)) })
			require.True(t, slices.Equal(want, got), "%d values in place of %d", len(got), len(want))
		})
	}
}

func runOf(t *testing.T, spec tally.Spec, values ...string) *tally.Run {
	var columns []arrow.Array
	for i, of := range slices.Concat(spec.Key, []hive.Type{*cmp.Or(spec.Value, &spec.Key[0])})[:len(values)] {
		columns = append(columns, columntest.FromJSON(t, of.Arrow(), values[i]))
	}
	counter := tally.NewCounter(spec)
	require.NoError(t, counter.Add(columns, tally.Place{}, tally.List))
	return counter.Run()
}

func ask(t *testing.T, pages tally.Pages, spec tally.Spec, q tally.Question) func(tally.Emit) error {
	return func(emit tally.Emit) error {
		return tally.Answer(tally.Merge(t.Context(), []tally.Pages{pages}, tally.Filter{}), spec, nil, q, emit)
	}
}

func discard([]arrow.Array) error { return nil }

func TestZerosAreOneValueButAreListedAsTheyCame(t *testing.T) {
	double := typeOf(t, "double")
	spec, zeros := tally.Spec{Key: []hive.Type{double}, Value: &double}, `[-0.0, 0.0]`
	list := ask(t, runOf(t, spec, zeros, zeros).Pages(nil), spec, tally.Question{Form: tally.List, MaxBytes: 1000})
	require.Equal(t, []string{"0.0 [-0.0,0.0]"}, answer(t, list))
}

func TestGroupOrRankingTooLargeForMemoryIsRefused(t *testing.T) {
	integer := typeOf(t, "int")
	spec := tally.Spec{Key: []hive.Type{integer}, Value: &integer}
	list := ask(t, runOf(t, spec, `[1,1,1]`, `[1,2,3]`).Pages(nil), spec, tally.Question{Form: tally.List, MaxBytes: 100})
	require.ErrorContains(t, list(discard), "raise --memory")

	spec.Value = nil
	top := ask(t, runOf(t, spec, `[1,2,3,4,5,6]`).Pages(nil), spec, tally.Question{Top: 5, MaxBytes: 100})
	require.ErrorContains(t, top(discard), "raise --memory")
}

func TestColumnOfAnotherTypeIsRefused(t *testing.T) {
	counter := tally.NewCounter(tally.Spec{Key: []hive.Type{typeOf(t, "array<date>")}})
	numbers := columntest.FromJSON(t, arrow.ListOf(arrow.PrimitiveTypes.Int32), `[[1]]`)
	require.ErrorContains(t, counter.Add([]arrow.Array{numbers}, tally.Place{}, ""), "cannot be taken as Hive's date")
}

func TestRunCutShortOrDamagedNeverPassesOrPanics(t *testing.T) {
	text := typeOf(t, "array<string>")
	spec, q := tally.Spec{Key: []hive.Type{typeOf(t, "int")}, Value: &text}, tally.Question{Form: tally.Set, MaxBytes: 1 << 20}
	sent := runOf(t, spec, `[1,1,null,2]`, `[["a"],["b\u0000",null],[],null]`).Append(nil)
	receive := func(sent []byte) func(tally.Emit) error {
		return ask(t, tally.Receive(bufio.NewReader(bytes.NewReader(sent))), spec, q)
	}
	require.Equal(t, []string{`null [[]]`, `1 [["a"],["b\u0000",null]]`, `2 []`}, answer(t, receive(sent)))
	for size := range sent {
		require.Error(t, receive(sent[:size])(discard))
		_, _, err := tally.ParseRun(sent[:size])
		require.Error(t, err)
		for _, wrong := range []byte{0, 1, 0x7f, 0xff} {
			damaged := slices.Clone(sent)
			damaged[size] = wrong
			require.NotPanics(t, func() { _ = receive(damaged)(discard) })
		}
	}
}
