package ddl_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
)

const shown = "CREATE EXTERNAL TABLE `shop.orders`(\n" +
	"  `id` bigint COMMENT '编号; it\\'s', \n" +
	"  `tags` map<string,array<decimal(9,2)>>)\n" +
	`COMMENT 'orders, by day'
PARTITIONED BY (
  dt string)
ROW FORMAT SERDE
  'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'
WITH SERDEPROPERTIES (
  'field.delim'='|',
  'serialization.format'='|')
STORED AS INPUTFORMAT
  'org.apache.hadoop.mapred.TextInputFormat'
OUTPUTFORMAT
  'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat'
LOCATION
  'hdfs://nn:8020/shop/orders'`

func boxed(text string) string {
	border := "+" + strings.Repeat("-", 72) + "+\n"
	var b strings.Builder
	for line := range strings.SplitSeq(text, "\n") {
		fmt.Fprintf(&b, "| %-70s |\n", line)
	}
	return border + "|   createtab_stmt   |\n" + border + b.String() + border
}

func TestEveryWayToSaveATableGivesTheSameTable(t *testing.T) {
	want := &hive.Table{
		Database: "shop", Name: "orders",
		Columns: []hive.Column{
			{Name: "id", Type: hive.Type{Kind: hive.BigInt}, Comment: "编号; it's"},
			{Name: "tags", Type: hive.Type{Kind: hive.Map, Key: &hive.Type{Kind: hive.String},
				Elem: &hive.Type{Kind: hive.Array, Elem: &hive.Type{Kind: hive.Decimal, Precision: 9, Scale: 2}}}},
		},
		PartitionKeys: []hive.Column{{Name: "dt", Type: hive.Type{Kind: hive.String}}},
		Storage: hive.Storage{
			Location: "hdfs://nn:8020/shop/orders", InputFormat: hive.TextInputFormat, SerDe: hive.LazySimpleSerDe,
			Properties: map[string]string{"field.delim": "|", "serialization.format": "|"},
		},
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(shown)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"shown":        shown,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(shown, "\n", "\r\n\r\n"),
		"UTF-16":       utf16,
		"shell":        "hive (shop)> show create table orders;\nOK\n" + shown + "\nTime taken: 0.1 seconds, Fetched: 17 row(s)\nhive> ",
		"beeline": "0: jdbc:hive2://h:10000> SHOW CREATE TABLE orders;\nINFO  : it's compiling\n" + boxed(shown) +
			"17 rows selected (0.1 seconds)\n",
		"one cell": "+---+\n| createtab_stmt |\n+---+\n| " + shown + "\n |\n+---+\n",
		"pasted":   "hive> " + strings.ReplaceAll(shown, "\n", "\n    > ") + ";\nOK",
		"typed": `set hive.exec.dynamic.partition=true; Use Shop; -- it's the shop
			drop table if exists orders;
			/* 订单; 'x */ create table if not exists ORDERS (
			  ID BigInt not null default -1 comment "编号; it's",　
			  tags MAP < STRING , ARRAY<NUMERIC(9, 2)> >,
			  constraint pk primary key (id, tags) disable novalidate rely
			) partitioned by (DT string) clustered by (id) sorted by (id desc) into 4 buckets
			skewed by (id) on ((1), (2)) stored as directories
			row format delimited fields terminated by '\174' stored as textfile location 'hdfs://nn:8020' '/shop/orders';
			alter table orders add if not exists partition (dt='1') location '/shop/orders/dt=1';
			msck repair table orders`,
		"altered": `create table shop.orders (id bigint comment '编号; it\'s') partitioned by (dt string);
			alter table other set location '/other';
			alter table orders add columns (tags map<string,array<decimal(9,2)>>);
			alter table orders set serdeproperties ('field.delim'=',', 'serialization.format'='|');
			alter table orders set tblproperties ('field.delim'='|');
			alter table shop.orders set location 'hdfs://nn:8020/shop/orders'`,
		"formatted": ddl.Format(want),
	} {
		got, err := ddl.Parse([]byte(text))
		require.NoError(t, err, name)
		require.Equal(t, want, got, name)
	}
}

func TestSparkListsPartitionKeysAmongTheColumns(t *testing.T) {
	got, err := ddl.Parse([]byte(`CREATE TABLE spark_catalog.shop.t (dt DATE, n LONG, s STRUCT<a: INT NOT NULL, b TIMESTAMP_NTZ>)
		USING parquet OPTIONS (path '/t', compression = 'zstd') PARTITIONED BY (dt) TBLPROPERTIES ('a' = 'b')`))
	require.NoError(t, err)
	require.Equal(t, "shop.t", got.FullName())
	require.Equal(t, []string{"n", "s", "dt"}, hive.Names(got.AllColumns()))
	require.Equal(t, "struct<a:int,b:timestamp>", got.Columns[1].Type.String())
	require.Equal(t, hive.Storage{Location: "/t", InputFormat: hive.ParquetInputFormat, SerDe: hive.ParquetSerDe,
		Properties: map[string]string{"a": "b", "compression": "zstd"}}, got.Storage)
}

func TestStringsFollowHivesEscapes(t *testing.T) {
	for written, want := range map[string]string{
		`\t`: "\t", `\001`: "\x01", `\u001F`: "\x1f", `\1`: "1", `\x01`: "x01", `\0`: "\x00", `\200`: "200", `\\`: `\`,
		`\\N`: `\N`, `\N`: "N", `\;`: ";", `\%`: `\%`, `\Z`: "\x1a", `\ud83d\ude00`: "😀", `\u12`: "u12", `--`: "--", `"`: `"`,
	} {
		got, err := ddl.Parse([]byte(`create table t (a int) row format delimited null defined as '` + written + `'`))
		require.NoError(t, err, written)
		require.Equal(t, want, got.Storage.Properties["serialization.null.format"], written)
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"select 1":                                                "no CREATE TABLE",
		"create table t (a int\n b int)":                          `line 2: expected a comma or ")" but found "b"`,
		"create table t (\n\na datetime)":                         `line 3: expected a Hive type but found "datetime"`,
		"create table t (a int，b int)":                            `found "，"`,
		"create table t (a decimal(39,2))":                        "a precision from 1 to 38",
		"create table t (a int comment 'x)":                       "lacks its closing '",
		"create table t (a int) partitioned by (A int)":           `"a" is declared twice`,
		"create table t like u":                                   "SHOW CREATE TABLE",
		"create table t (a int) as select 1":                      "SHOW CREATE TABLE",
		"create table t (a int) using text":                       "AS SERDE",
		"create table t (a int) using delta":                      "USING delta",
		"create table t (a int) stored as csv":                    "a file format",
		"create table t (a int) fields terminated by ','":         `found "fields"`,
		"create table t (a int); create table u (a int)":          "both t and u",
		"create table t (a int); alter table t change a b string": "may change how the table is read",
		"create table t (a int) partitioned by (d int); alter table t add partition (d=1) location '/x/1'": "metastore",
		"create table t (a " + strings.Repeat("array<", 100_000):                                           "nested more than 64",
		strings.Repeat(" ", ddl.MaxBytes+1):                                                                "longer than 4 MiB",
	} {
		_, err := ddl.Parse([]byte(text))
		require.ErrorContains(t, err, want)
	}
}

func TestParseTypeReadsTheMetastoresSpelling(t *testing.T) {
	for _, text := range []string{"struct<$ref:string,user-id:int,名:uniontype<int,char(3)>>", "timestamp with local time zone"} {
		got, err := ddl.ParseType(text)
		require.NoError(t, err)
		require.Equal(t, text, got.String())
	}
	_, err := ddl.ParseType("int int")
	require.ErrorContains(t, err, "the end of the type")
}
