package conform_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/conform"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestValuesInClickHouse(t *testing.T) {
	db := testenv.ClickHouse(t)
	const shanghai, newYork, epoch = "Asia/Shanghai", "America/New_York", "toUnixTimestamp($)"
	for _, c := range []struct {
		name                   string
		mapping                mapping
		values, expression, is string
	}{
		{"a wall time is in the source's zone", mapping{from: "timestamp", to: "DateTime('UTC')", zone: shanghai}, "2025-03-10 01:30:00", epoch, "1741541400"},
		{"so is one in text", mapping{from: "string", to: "DateTime64(3)", zone: shanghai}, "2025-03-10 01:30:00", epoch, "1741541400"},
		{"milliseconds", mapping{from: "timestamp", to: "DateTime64(3)"}, "2025-01-01 00:00:00.25", "toUnixTimestamp64Milli($)", "1735689600250"},
		{"microseconds", mapping{from: "timestamp", to: "DateTime64(6)"}, "2025-01-01 00:00:00.25", "toUnixTimestamp64Milli($)", "1735689600250"},
		{"nanoseconds", mapping{from: "timestamp", to: "DateTime64(9)"}, "2025-01-01 00:00:00.25", "toUnixTimestamp64Milli($)", "1735689600250"},
		{
			"a skipped time moves later, and a repeated one is the first", mapping{from: "timestamp", to: "DateTime('UTC')", zone: newYork},
			"2024-03-10 01:59:59|2024-03-10 02:30:00|2024-03-10 03:00:00|2024-11-03 01:30:00|2024-11-03 02:00:00", "$",
			"2024-03-10 06:59:59|2024-03-10 07:30:00|2024-03-10 07:00:00|2024-11-03 05:30:00|2024-11-03 07:00:00",
		},
		{
			"likewise east of Greenwich", mapping{from: "timestamp", to: "DateTime('UTC')", zone: "Europe/Berlin"},
			"2024-03-31 02:30:00|2024-10-27 02:30:00|2024-10-27 03:00:00", "$", "2024-03-31 01:30:00|2024-10-27 00:30:00|2024-10-27 02:00:00",
		},
		{"a skipped day", mapping{from: "date", to: "DateTime('Pacific/Apia')", zone: "Pacific/Apia"}, "2011-12-29|2011-12-30", "$", "2011-12-29 00:00:00|2011-12-31 00:00:00"},
		{"doubles keep their digits", mapping{from: "double", to: "Decimal(9, 2)"}, "4.35|0.29|1.239", "$", "4.35|0.29|rejected"},
		{"NULL is rejected", mapping{from: "string", to: "String"}, `a|\N|c`, "$", "a|rejected|c"},
		{"the default partition is NULL", mapping{from: "string", to: "Nullable(Date)"}, "20230607|" + hive.DefaultPartition, "$", `2023-06-07|\N`},
		{"char's padding is no part of a name", mapping{from: "char(4)", to: "Enum('ab', '')"}, "ab  |    |abc ", "$", "ab||rejected"},
		{"nor of a FixedString", mapping{from: "char(4)", to: "FixedString(2)"}, "ab  |abc ", "$", "ab|rejected"},
		{"clamped integers", mapping{from: "bigint", to: "UInt8", sink: lenient}, `300|-1|\N`, "$", "255|0|0"},
		{"clamped decimals", mapping{from: "string", to: "Decimal(5, 2)", sink: lenient}, "1.235|-1.235|0.005|0.0009|9.999|999.995|-1e9|inf|NaN|x|", "$", "1.24|-1.24|0.01|0|10|999.99|-999.99|999.99|rejected|rejected|0"},
		{"clamped doubles", mapping{from: "double", to: "Int8", sink: lenient}, "2.5|-2.5|1e300|-Inf|NaN", "$", "3|-3|127|-128|rejected"},
		{"clamped floats", mapping{from: "double", to: "Float32", sink: lenient}, "16777217|-1e300", "$", "16777216|-3.4028235e38"},
		{"clamped dates", mapping{from: "timestamp", to: "Date", sink: lenient}, `1960-01-01 00:00:00|2020-01-01 23:00:00|9999-12-31 00:00:00|\N`, "$", "1970-01-01|2020-01-01|2149-06-06|1970-01-01"},
		{"clamped times", mapping{from: "timestamp", to: "DateTime64(8, 'UTC')", sink: lenient}, "1969-12-31 23:59:59.999999999|9999-12-31 00:00:00", "$", "1969-12-31 23:59:59.99999999|2262-04-11 23:47:15.99999999"},
		{"text is cut between characters", mapping{from: "string", to: "FixedString(4)", sink: lenient}, `北京|\N`, "hex($)", "E58C9700|00000000"},
		{"an Enum's zero is its lowest member", mapping{from: "string", to: "Enum8('b' = 5, 'a' = 3)", sink: lenient}, `b|\N|c`, "$", "b|a|rejected"},
		{"a Bool's zero", mapping{from: "boolean", to: "UInt8", sink: lenient}, `true|\N|false`, "$", "1|0|0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, _ := c.mapping.load(t, db, build(c.mapping.from, strings.Split(c.values, "|")...), c.expression)
			require.Equal(t, c.is, strings.Join(got, "|"))
		})
	}
}

func createdType(t *testing.T, hiveType, zone string, types map[string]string) string {
	table := &hive.Table{Columns: []hive.Column{{Name: "v", Type: must(ddl.ParseType(hiveType))}}}
	columns, err := chtype.Columns(table, &config.Pipeline{Source: config.Source{Timezone: zone}, Sink: config.Sink{Types: types}})
	require.NoError(t, err)
	return columns[0].Type
}

func TestTheLastTimestampSurvivesByDefault(t *testing.T) {
	db := testenv.ClickHouse(t)
	for _, zone := range []string{"UTC", "Asia/Shanghai", "America/Los_Angeles"} {
		m := mapping{from: "timestamp", to: createdType(t, "timestamp", zone, nil), zone: zone}
		got, _ := m.load(t, db, build(m.from, "9999-12-31 23:59:59.999999", "0001-01-01 00:00:00"), "$")
		require.Equal(t, []string{"9999-12-31 23:59:59.999999", "0001-01-01 00:00:00.000000"}, got, zone)
	}
}

func TestARejectedTimeNamesTheSettingThatKeepsIt(t *testing.T) {
	db := testenv.ClickHouse(t)
	advice := regexp.MustCompile(`sink\.types: \{v: (".*")\}`)
	for _, c := range []struct{ from, value, kept string }{
		{"date", "9999-12-31", "9999-12-31 00:00:00"},
		{"date", "0001-01-01", "0001-01-01 00:00:00"},
		{"timestamp", "2020-01-01 00:00:00.123456789", "2020-01-01 00:00:00.123456789"},
		{"timestamp", "9999-12-31 23:59:59.999999999", "9999-12-31 23:59:59.999999999"},
	} {
		for _, zone := range []string{"UTC", "Asia/Shanghai", "America/Los_Angeles"} {
			values := build(c.from, c.value, null)
			m := mapping{from: c.from, to: createdType(t, c.from, zone, nil), zone: zone}
			rejects := m.apply(t, values).Rejects
			require.Len(t, rejects, 1)
			advised := must(strconv.Unquote(advice.FindStringSubmatch(rejects[0].Reason)[1]))
			m.to = createdType(t, c.from, zone, map[string]string{"v": advised})
			got, _ := m.load(t, db, values, "$")
			require.Equal(t, []string{c.kept, null}, got, rejects[0].Reason)
		}
	}
}

func TestValuesThatFitAreNotCopied(t *testing.T) {
	for _, c := range [][3]string{
		{"string", "LowCardinality(String)", "a"}, {"varchar(3)", "Nullable(String)", null}, {"binary", "String", "a"},
		{"bigint", "Int64", "1"}, {"int", "Nullable(Int64)", null}, {"boolean", "UInt8", "true"}, {"decimal(16,2)", "Decimal(18, 4)", "1.5"},
	} {
		values := build(c[0], c[2])
		require.Same(t, values, mapping{from: c[0], to: c[1]}.apply(t, values).Columns[0], c)
	}
	values := dictionary("a", "b")
	require.Same(t, values, mapping{from: "string", to: "String"}.apply(t, values).Columns[0])
}

func TestAllocationsDoNotGrowWithRows(t *testing.T) {
	const rows = 5000
	for _, c := range [][3]string{
		{"string", "Decimal(9, 2)", "1.5"}, {"string", "Float32", "0.1"}, {"string", "DateTime", "2020-01-01 10:00:00"},
		{"string", "UUID", "123e4567-e89b-12d3-a456-426614174000"}, {"string", "IPv6", "::1"}, {"string", "Enum('a')", "a"},
		{"double", "Decimal(9, 2)", "4.35"}, {"double", "Int32", "4"}, {"double", "String", "4.35"}, {"bigint", "UInt8", "1"},
		{"timestamp", "DateTime64(6)", "2020-01-01 10:00:00"}, {"decimal(9,2)", "Decimal(5, 1)", "1.5"}, {"int", "Int8", null},
	} {
		m := mapping{from: c[0], to: c[1], zone: "Europe/Berlin", sink: lenient}
		plan, source := must(m.plan()), repeated(c[0], c[2], rows)
		require.Less(t, testing.AllocsPerRun(2, func() { must(plan.Apply(source)).Release() }), 50.0, c)
	}
}

func TestChangesAreCountedInKeptRowsOnly(t *testing.T) {
	table := must(ddl.Parse([]byte("CREATE TABLE t (a int, b string)")))
	target := []chtype.Column{{Name: "A", Type: "UInt8"}, {Name: "B", Type: "Nullable(Int8)"}}
	source := []arrow.Array{build("int", "300", null, "300", "1"), dictionary("1", "", "x\x1b", "200")}

	result := must(must(conform.NewPlan(table, target, &config.Pipeline{Sink: lenient}, time.UTC)).Apply(source))
	require.Equal(t, []conform.Changes{{Clamped: 1, Defaulted: 1}, {Clamped: 1, Nulled: 1}}, result.Changed)
	require.Equal(t, []conform.Reject{
		{Row: 2, Column: "b", Reason: `"x\x1b" is not a value of Nullable(Int8); correct it, or make the column a String`},
	}, result.Rejects)

	result = must(must(conform.NewPlan(table, target, new(config.Pipeline), time.UTC)).Apply(source))
	require.Nil(t, result.Changed)
	require.Equal(t, []conform.Reject{
		{Row: 0, Column: "a", Reason: "300 does not fit UInt8; widen the column, or set sink.out_of_range: clamp"},
		{Row: 1, Column: "a", Reason: "UInt8 takes no NULL; make it Nullable, or set sink.nulls: default"},
		{Row: 2, Column: "a", Reason: "300 does not fit UInt8; widen the column, or set sink.out_of_range: clamp"},
		{Row: 3, Column: "b", Reason: `"200" does not fit Nullable(Int8); widen the column, or set sink.out_of_range: clamp`},
	}, result.Rejects)
}

func repeated(hiveType, value string, rows int) []arrow.Array {
	return []arrow.Array{build(hiveType, slices.Repeat([]string{value}, rows)...)}
}

func BenchmarkApply(b *testing.B) {
	const rows = 1 << 14
	for _, c := range [][3]string{
		{"string", "String", "a"}, {"bigint", "UInt32", "1"}, {"date", "Date32", "2020-01-01"},
		{"timestamp", "DateTime64(6)", "2020-01-01 10:00:00.5"}, {"decimal(18,2)", "Decimal(16, 2)", "1234.5"},
		{"double", "Decimal(9, 2)", "4.35"}, {"string", "Int64", "1686096000000"}, {"string", "Float64", "1234.56"},
	} {
		b.Run(c[0]+" into "+c[1], func(b *testing.B) {
			plan, source := must(mapping{from: c[0], to: c[1], zone: "Asia/Shanghai"}.plan()), repeated(c[0], c[2], rows)
			for b.Loop() {
				must(plan.Apply(source)).Release()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}
