package hive_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
	"github.com/hivetail/hivetail/pkg/render"
)

func keysOf(t *testing.T, declaration string) []hive.Column {
	t.Helper()
	table, err := ddl.Parse([]byte("create table t (x int) partitioned by (" + declaration + ")"))
	require.NoError(t, err)
	return table.PartitionKeys
}

func TestPartitionNamesAreEscapedAsInHive(t *testing.T) {
	keys := keysOf(t, "p string")
	for value, name := range map[string]string{
		"a/b": "p=a%2Fb", "10:30": "p=10%3A30", "%41": "p=%2541", "k=v": "p=k%3Dv", "a+b c": "p=a+b c", "北京": "p=北京", "\n": "p=%0A",
	} {
		require.Equal(t, name, hive.PartitionName(keys, []string{value}))
		values, err := hive.ParsePartitionName(keys, name)
		require.NoError(t, err)
		require.Equal(t, []string{value}, values)
	}
	require.Equal(t, "100% %zz%4", hive.Unescape("100% %zz%4"))
	for _, name := range []string{"", "p", "p=", "q=1", "p=1/q=2"} {
		_, err := hive.ParsePartitionName(keys, name)
		require.Error(t, err, name)
	}
}

func TestPartitionValuesAreTyped(t *testing.T) {
	for _, c := range [][3]string{
		{"int", "07", "7"}, {"tinyint", "128", "null"}, {"bigint", "-9223372036854775808", "-9223372036854775808"},
		{"int", hive.DefaultPartition, "null"}, {"string", hive.DefaultPartition, `"` + hive.DefaultPartition + `"`},
		{"date", "1969-1-2", `"1969-01-02"`}, {"date", "2023-02-29", "null"}, {"date", "20230607", "null"},
		{"timestamp", "9999-12-31 23:59:59.123456789", `"9999-12-31 23:59:59.123456789"`},
		{"decimal(4,2)", "-1.005", `"-1.01"`}, {"decimal(4,2)", "99.995", "null"}, {"decimal(2,2)", "0.5", `"0.50"`},
		{"char(3)", "北", `"北  "`}, {"varchar(2)", "北京市", `"北京"`}, {"boolean", "FALSE", "false"}, {"boolean", "true", "true"},
		{"float", "1.1", "1.1"}, {"double", "inf", "null"}, {"binary", "ab", `"6162"`},
	} {
		typ := keysOf(t, "k "+c[0])[0].Type
		a := hive.Constant(typ, c[1], 11)
		require.Equal(t, 11, a.Len())
		require.True(t, arrow.TypeEqual(typ.Arrow(), column.Plain(a).DataType()), c)
		require.Equal(t, c[2], string(render.AppendJSON(nil, a, 10)), c)
	}
}

func TestSelectorsAdmit(t *testing.T) {
	for _, c := range []struct{ keys, partition, ranges, admitted, refused string }{
		{"dt string", "dt=2023-06-07", "", "2023-06-07", "2023-06-08"},
		{"dt string", "DT='2023-06-07'/", "", "2023-06-07", "2023-06"},
		{"p string", "p=a%2Fb,c", "", "a/b,c", "a"},
		{"p string", "'a/b'", "", "a/b", "a"},
		{"year string, month string, day string", "2017/07", "", "2017 2017|07 2017|07|11", "2016 2017|7 2017|08|11"},
		{"year int, month int, day int", "year=2017/month=7/day=11", "", "2017|07|11", "2017|07|12 x"},
		{"year int, month int, day int", "day=11", "", "2017 2017|07|11", "2017|07|12"},
		{"year string, week string", "2017/w=28", "", "2017|28", "2017|29 2018|28"},
		{"hr int", "", "hr>=9,hr<11", "9 09 10", "8 11 100 " + hive.DefaultPartition},
		{"month string", "", "month>=7", "07 10", "06"},
		{"month string", "", "month>='7'", "8", "10"},
		{"dt string", "", "dt>=2023-06-01, dt<2023-07-01;dt=2020-01-01", "2023-06-01 2020-01-01", "2023-07-01 2021-01-01"},
		{"dt string", "", "dt>2023", "2023-06-01", "2022-06-01 " + hive.DefaultPartition},
		{"dt date, hr int", "2023-6-7", "hr!=3", "2023-06-07 2023-06-07|4", "2023-06-07|03 2023-06-08|4"},
		{"dt date", hive.DefaultPartition, "", hive.DefaultPartition, "2023-06-07"},
	} {
		s, err := hive.NewSelector(keysOf(t, c.keys), c.partition, strings.FieldsFunc(c.ranges, func(r rune) bool { return r == ';' }))
		require.NoError(t, err, c)
		for values := range strings.FieldsSeq(c.admitted) {
			require.True(t, s.Admits(strings.Split(values, "|")), "%v: %s", c, values)
		}
		for values := range strings.FieldsSeq(c.refused) {
			require.False(t, s.Admits(strings.Split(values, "|")), "%v: %s", c, values)
		}
	}
}

func TestWrongSelectorsAndColumnsAreExplained(t *testing.T) {
	keys := keysOf(t, "dt date, day int")
	for text, want := range map[string]string{
		"hr=1": "the keys are dt, day", "d=1": "fits no partition key", "2023-06-07/1/2": `"2" fits no`, "dt=": "lacks a value", "/": "lacks a value",
		"dt>yesterday": "dt is of type date", "day>1 and day<3": "a comma for AND",
	} {
		_, err := hive.NewSelector(keys, text, nil)
		require.ErrorContains(t, err, want)
		require.True(t, fault.IsUsage(err))
	}
	_, err := hive.NewSelector(nil, "1", nil)
	require.ErrorContains(t, err, "not partitioned")

	table := &hive.Table{Name: "t", Columns: keys[:1], PartitionKeys: keys[1:]}
	indexes, err := table.LookupAll([]string{"DAY", "dt"})
	require.NoError(t, err)
	require.Equal(t, []int{1, 0}, indexes)
	_, err = table.Lookup("hr")
	require.EqualError(t, err, `table t has no column "hr"; its columns are dt, day`)
}
