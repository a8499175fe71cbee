package text

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/hive"
)

func TestJSONKeysFindTheirColumns(t *testing.T) {
	for _, serde := range []string{hive.JSONSerDe, hcatalogJSONSerDe} {
		require.True(t, Supports(serde))
		requireRows(t, newTable(t, serde, "n int, s string", "text.null.empty.line", "true"),
			`{"n":1,"s":"a"}`, `1,"a"`,
			` { "S" : "null" , "other" : [ {"n":5} ] , "\u004e" : 2 } trailing`, `2,"null"`,
			`{"_col1":"b","n":1,"n":null}`, `null,"b"`,
			`{}`, "null,null",
			``, "null,null")
	}
}

func TestJSONValuesAreCoercedAsHiveDoes(t *testing.T) {
	for columnType, pairs := range map[string][]string{
		"int":     {"7", "7", `" 7"`, "7", "7.9", "7", "true", "1", `"x"`, "0", "4294967297", "1", "1e12", "2147483647", `"4294967297"`, "0"},
		"bigint":  {"-9223372036854775808", "-9223372036854775808", "1e30", "9223372036854775807"},
		"boolean": {"true", "true", `"true"`, "true", `"yes"`, "false", "2", "true", "0", "false"},
		"double":  {"1.5", "1.5", `"2"`, "2.0"},
		"string": {
			`"\ud83d\ude00\ud83d\n\/"`, `"😀?\n/"`, "1.50", `"1.5"`, "1e7", `"1.0E7"`, "12", `"12"`, "false", `"false"`,
			`{ "a" : [1, "b \u0063\t"] }`, `"{\"a\":[1,\"b c\\t\"]}"`, "null", "null",
		},
		"char(3)":                    {`"\u5317"`, `"北  "`, "12345", `"123"`, "null", "null"},
		"decimal(38,2)":              {"12345678901234567890.125", `"12345678901234567890.13"`, `" 1"`, `"1.00"`, `"x"`, "null"},
		"binary":                     {`"aGk="`, `"6869"`},
		"date":                       {`"2024-03-04"`, `"2024-03-04"`, `"x"`, "null"},
		"timestamp":                  {`"2024-03-04T05:06:07.5"`, `"2024-03-04 05:06:07.5"`},
		"map<int,array<string>>":     {`{"1":["a"],"2":null,"01":[null,"b"]}`, `{"1":[null,"b"],"2":null}`, "{}", "{}", "null", "null"},
		"array<struct<a:int,b:int>>": {`[{"B":1},null]`, `[{"a":null,"b":1},null]`, "[ ]", "[]"},
	} {
		for i := 0; i < len(pairs); i += 2 {
			pairs[i] = `{"v":` + pairs[i] + "}"
		}
		t.Run(columnType, func(t *testing.T) { requireRows(t, newTable(t, hive.JSONSerDe, "v "+columnType), pairs...) })
	}
}

func TestJSONThatFailsHiveIsAnErrorWithItsRow(t *testing.T) {
	tb := newTable(t, hive.JSONSerDe, "n int, s string", "text.ignore.extra.fields", "false")
	for line, want := range map[string]string{
		"":                                     "the line is empty",
		"[1]":                                  "is not a JSON object",
		`{"n":1`:                               "cut short",
		`{"s":"a`:                              "cut short",
		`{"n":01}`:                             "malformed",
		`{"n":1,}`:                             "malformed",
		`{"s":"\x"}`:                           "malformed",
		`{"n":[1]}`:                            "cannot be read as int",
		`{"other":1}`:                          `the key "other" is not in the table`,
		`{"s":` + strings.Repeat("[", 100_000): "deeper than the limit of 1000",
	} {
		_, err := tb.tryRead("{}\n" + line + "\n")
		require.ErrorContains(t, err, "/t/file: row 2: ")
		require.ErrorContains(t, err, want)
	}
}

func TestJSONScanningAgreesWithTheStandardLibrary(t *testing.T) {
	tb := newTable(t, hive.JSONSerDe, "a array<string>")
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOf(rapid.String()).Draw(t, "strings")
		line, err := json.Marshal(map[string][]string{"a": want})
		require.NoError(t, err)
		var got []string
		require.NoError(t, json.Unmarshal([]byte(tb.read(t, string(line)).rows[0]), &got))
		require.Equal(t, want, got)

		line[rapid.IntRange(1, len(line)-1).Draw(t, "at")] = rapid.SampledFrom([]byte(`"\,:[]{}0-e. u`)).Draw(t, "damage")
		end, err := walkJSON(append(line, make([]byte, Padding)...)[:len(line)], 0, 0, nil)
		require.Equal(t, json.Valid(line), err == nil && end == len(line))
	})
}
