package text

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// requireRows takes lines and their expected rows in turn.
func requireRows(t *testing.T, tb table, pairs ...string) {
	t.Helper()
	var content string
	var want []string
	for i := 0; i < len(pairs); i += 2 {
		content += pairs[i] + "\n"
		want = append(want, pairs[i+1])
		require.Equal(t, want[i/2:], tb.read(t, pairs[i]+"\n").rows, "%q", pairs[i])
	}
	// Repeated, they take the paths for ragged runs and for dictionaries.
	const times = 2 * minDictionaryRows
	require.Equal(t, strings.Repeat(strings.Join(want, "\n")+"\n", times), strings.Join(tb.read(t, strings.Repeat(content, times)).rows, "\n")+"\n")
}

func TestScalarsAreReadAsHiveReadsThem(t *testing.T) {
	for columnType, pairs := range map[string][]string{
		"boolean": {"true", "true", "FaLsE", "false", "1", "null", "truer", "null", " true", "null", "", "null"},
		"tinyint": {"127", "127", "128", "null", "-128", "-128", "-129", "null", "+05", "5", "-3.9", "-3", ".2", "0", "3.", "3"},
		"int":     {"2147483647", "2147483647", "2147483648", "null", " 1", "null", "1e2", "null", "-", "null", ".", "null", "1:", "null", "/1", "null", "٣", "null"},
		"bigint":  {"-9223372036854775808", "-9223372036854775808", "9223372036854775808", "null", "18446744073709551617", "null", "00000000000000000000009", "9"},
		"double":  {"2.5", "2.5", " 2.5d ", "2.5", "0x1.8p1", "3.0", "0x18", "null", "1_0", "null", "inf", "null", "-1e999", `"-Infinity"`, "-NaN", `"NaN"`, "f", "null"},
		"float":   {"0.1", "0.1", "4e38", `"Infinity"`, "-0", "-0.0"},
		"decimal(4,2)": {
			"7", `"7.00"`, "7.", `"7.00"`, "7.5", `"7.50"`, "99.99", `"99.99"`, "100", "null", "1.x", "null", "1..", "null", ".", "null", "", "null",
			"12.345", `"12.35"`, "-12.345", `"-12.35"`, "99.995", "null", "1e1", `"10.00"`, "0e9999999999", `"0.00"`, "1e9999999999", "null",
			"1e-9999999999", `"0.00"`, " 1", "null", "0.004" + strings.Repeat("9", 40), `"0.01"`, "0.004" + strings.Repeat("9", 30), `"0.00"`,
		},
		"string":     {`\N`, "null", `\n`, `"\\n"`, "", `""`, "a\xffb", "\"a\ufffdb\"", "\xe5\x8c", "\"\ufffd\"", "\x97", "\"\ufffd\"", "\xed\xa0\x80\xc0\x80", "\"\ufffd\ufffd\ufffd\""},
		"varchar(2)": {"北京市", `"北京"`, "a ", `"a "`, "a", `"a"`},
		"char(2)":    {"北京市", `"北京"`, "北", `"北 "`, "", `"  "`, `\N`, "null"},
		"binary":     {"aGk=", `"6869"`, "aGk", `"6869"`, "hello", `"68656c6c6f"`, "aGk==", `"61476b3d3d"`, "\xff", `"ff"`},
		"date": {
			"2024-2-29", `"2024-02-29"`, "2023-02-29", "null", " 2024-03-04 ", `"2024-03-04"`, "2024-03-04T05:06:07Z", `"2024-03-04"`,
			"2024-03-041", "null", "0000-00-00", "null", "1582-10-10", `"1582-10-10"`, "24-1-5", "null",
		},
		"timestamp": {
			"2024-3-4 5:6:7.25", `"2024-03-04 05:06:07.25"`, "2024-03-04", `"2024-03-04 00:00:00"`, "2024-03-04T05:06", `"2024-03-04 05:06:00"`,
			"2024-03-04 05:06", "null", "2024-03-04 24:00:00", "null", "2024-03-04T05:06:07Z", "null", "2024-03-04 05:06:07.0123456789", "null",
			"9999-12-31 23:59:59.999999999", `"9999-12-31 23:59:59.999999999"`, "1969-12-31 23:59:59.5", `"1969-12-31 23:59:59.5"`,
		},
		"array<int>":      {"1\x02x\x02", "[1,null,null]", "", "[]", `\N`, "null"},
		"map<int,string>": {"1\x03a\x03b\x0201\x03c\x02x\x03d\x022", `{"1":"a\u0003b","2":null}`, "", "{}", `\N`, "null"},
		"struct<a:string,b:array<map<string,int>>>": {
			"x\x02k\x051\x04j\x052\x03\x02extra", `{"a":"x","b":[{"k":1,"j":2},{}]}`, "", `{"a":"","b":null}`, `\N`, "null",
		},
		"uniontype<int,string>": {"0\x027", `{"tag":0,"value":7}`, "1\x02a\x02b", `{"tag":1,"value":"a\u0002b"}`, "2\x02a", "null", "0", "null"},
	} {
		t.Run(columnType, func(t *testing.T) { requireRows(t, lazyTable(t, "v "+columnType), pairs...) })
	}
}

func TestPropertiesOfLazySimpleSerDe(t *testing.T) {
	const columns = "n int, a string, b string"
	requireRows(t, lazyTable(t, columns), "1|a|b|c", `1,"a","b"`, "1|", `1,"",null`, "", "null,null,null")
	requireRows(t, lazyTable(t, columns, "field.delim", "9"), "1\ta9\tb", `1,"a9","b"`)
	requireRows(t, lazyTable(t, columns, "field.delim", "-2"), "1\xfea\xfeb", `1,"a","b"`)
	requireRows(t, lazyTable(t, columns, "serialization.null.format", ""), `||\N`, `null,null,"\\N"`)
	requireRows(t, lazyTable(t, columns, "serialization.null.format", "0"), "0|0|00", `null,null,"00"`)
	requireRows(t, lazyTable(t, columns, "serialization.null.format", "nothing is known of it"), "1|nothing is known of it|b", `1,null,"b"`)
	requireRows(t, lazyTable(t, columns, "serialization.last.column.takes.rest", "TRUE"), "1|a|b|c|", `1,"a","b|c|"`, "1|a", `1,"a",null`)
	requireRows(t, lazyTable(t, columns, "escape.delim", `\`), `1|a\|b|\n\x\`, `1,"a|b","\nx\\"`, `1|\N|\\N`, `1,null,"\\N"`)
	requireRows(t, lazyTable(t, columns, "serialization.encoding", "GBK"), "1|\x96||\xb1", "1,\"東\",\"\ufffd\"")
	requireRows(t, lazyTable(t, columns, "serialization.encoding", "ISO-8859-1"), "1|\xe9|\xff", `1,"é","ÿ"`)
	for _, name := range []string{"collection.delim", "colelction.delim"} {
		requireRows(t, lazyTable(t, "a array<char(3)>", name, ",", "escape.delim", "~"), "a~,,b", `["a, ","b  "]`)
	}
}

func TestUnusablePropertiesAreRefusedByName(t *testing.T) {
	for name, value := range map[string]string{
		"serialization.encoding": "UTF-16", headerProperty: "one", "timestamp.formats": "yyyy-ww", "textinputformat.record.delimiter": "|",
	} {
		_, err := lazyTable(t, "s string", name, value).open("a")
		require.ErrorContains(t, err, name)
	}
	_, err := newTable(t, "com.example.RegexSerDe", "s string").open("a")
	require.ErrorContains(t, err, "com.example.RegexSerDe is not supported")
}

func TestTimestampFormats(t *testing.T) {
	requireRows(t, lazyTable(t, "t timestamp", "timestamp.formats", `dd/MMM/yyyy:HH:mm:ss Z,M/d/yy h:mm a,yyyy.MM.dd['T'HH:mm:ss\,SSSSSS],millis,iso8601,rfc1123`),
		"04/Mar/2024:13:06:07 +0800", `"2024-03-04 05:06:07"`,
		"3/4/24 12:06 AM", `"2024-03-04 00:06:00"`,
		"2024.02.31", `"2024-02-29 00:00:00"`,
		"2024.03.04T05:06:07,123456", `"2024-03-04 05:06:07.123"`,
		"-10000001.9", `"1969-12-31 21:13:19.999"`,
		"2024-03-04T05:06:07.5Z", `"2024-03-04 05:06:07.5"`,
		"Mon, 4 Mar 2024 05:06:07 GMT", `"2024-03-04 05:06:07"`,
		"2024-03-04 05:06:07.000001", `"2024-03-04 05:06:07.000001"`,
		"2024.13.01", "null")
}

func TestLocalTimestampsBecomeInstants(t *testing.T) {
	tb := lazyTable(t, "t timestamp with local time zone")
	var err error
	tb.Zone, err = time.LoadLocation("America/New_York")
	require.NoError(t, err)
	for text, want := range map[string]string{
		"2024-03-04 13:06:07.0 Asia/Shanghai": "2024-03-04 05:06:07",
		"2024-03-04 13:06:07 GMT+08:00":       "2024-03-04 05:06:07",
		"2024-03-04 05:06:07 UTC":             "2024-03-04 05:06:07",
		"2024-03-10 02:30:00":                 "2024-03-10 07:30:00",
		"2024-03-10 03:30:00":                 "2024-03-10 07:30:00",
		"2024-11-03 01:30:00":                 "2024-11-03 05:30:00",
		"2024-03-04 05:06:07 Nowhere":         "null",
	} {
		require.Contains(t, tb.read(t, text).rows[0], want)
	}
}

func TestNumbersAndTimesAgreeWithTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		integer := rapid.Int64().Draw(t, "integer") >> rapid.IntRange(0, 63).Draw(t, "shift")
		moment := time.Unix(rapid.Int64Range(-62135596800, 253402300799).Draw(t, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(t, "nanos")).UTC()
		stamp, day := moment.Format("2006-01-02 15:04:05.999999999"), moment.Format(time.DateOnly)
		precision := rapid.IntRange(1, 38).Draw(t, "precision")
		scale := rapid.IntRange(0, precision).Draw(t, "scale")
		numeral := rapid.StringMatching(`[0-9]{1,8}(\.[0-9]{1,9})?|-?[0-9]{1,20}(\.[0-9]{1,17})?(e-?[0-9])?`).Draw(t, "numeral")

		exact, _ := new(big.Rat).SetString(numeral)
		decimal := exact.FloatString(scale)
		if strings.Trim(decimal, "-0.") == "" {
			decimal = strings.TrimPrefix(decimal, "-")
		}
		if whole, _, _ := strings.Cut(strings.TrimLeft(decimal, "-0"), "."); len(whole) > precision-scale {
			decimal = "null"
		} else {
			decimal = strconv.Quote(decimal)
		}
		tb := lazyTable(t, fmt.Sprintf("n bigint, t timestamp, d date, m decimal(%d,%d)", precision, scale))
		require.Equal(t, []string{fmt.Sprintf("%d,%q,%q,%s", integer, stamp, day, decimal)}, tb.read(t, fmt.Sprintf("%d|%s|%s|%s", integer, stamp, day, numeral)).rows)

		want, err := strconv.ParseFloat(numeral, 64)
		require.NoError(t, err)
		got, _ := parseFloat([]byte(numeral), 64)
		require.Equal(t, want, got)
	})
}

func TestTextThatDoesNotParseIsCounted(t *testing.T) {
	tb := lazyTable(t, "n int, s string, m map<int,date>")
	require.Nil(t, tb.read(t, "1|a\n\\N|b\n|c").batches[0].Unparsed)
	require.Equal(t, []int64{2, 0, 2}, tb.read(t, "x|a|k\x032024-01-01\x021\x03never\n99999999999").batches[0].Unparsed)
}

func TestALargeMapKeepsTheFirstOfEachKey(t *testing.T) {
	var entries, want []string
	for i := range 200 {
		if entries = append(entries, fmt.Sprintf("%d\x03%d", i%100, i)); i < 100 {
			want = append(want, fmt.Sprintf(`"%d":%d`, i, i))
		}
	}
	require.Equal(t, []string{"{" + strings.Join(want, ",") + "}"}, lazyTable(t, "m map<int,int>").read(t, strings.Join(entries, "\x02")).rows)
}
