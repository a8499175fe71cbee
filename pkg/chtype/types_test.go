package chtype_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var spellings = []string{
	"Bool", "UInt256", "Float32", "LowCardinality( Nullable(String) )", "FixedString(3)", "Decimal(9)", "Decimal64(4)", "Decimal(76,38)",
	"DateTime", "DateTime('Asia/Shanghai')", "DateTime64", "DateTime64(9,'UTC')", "Enum('a','b')", "Enum('a' = 300)",
	`Enum8('it''s' = -128, 'a\'\\\n\x01,)北' = 127)`, "Map(UUID, Array(Tuple(IPv4, Nullable(IPv6))))",
	"Tuple(Date Date32, `a\\`) b` Int8,\n \"名\" Tuple(x Date))",
}

func TestTypesMeanWhatClickHouseTakesThemToMean(t *testing.T) {
	db := testenv.ClickHouse(t)
	describe := func(spelling string) string {
		return db.Query(t, "CREATE OR REPLACE TABLE t (v "+spelling+") ENGINE = Memory") +
			db.Query(t, "SELECT type FROM system.columns WHERE database = currentDatabase() FORMAT TSVRaw")
	}
	for _, spelling := range spellings {
		parsed, err := chtype.Parse(spelling)
		require.NoError(t, err)
		theirs := describe(spelling)
		require.Equal(t, theirs, describe(parsed.String()))
		again, err := chtype.Parse(theirs)
		require.NoError(t, err)
		require.Equal(t, parsed, again)
	}
}

func TestBadTypesAreRefused(t *testing.T) {
	for text, message := range map[string]string{
		"":                               "expected a type at the end",
		"Int7":                           "cannot fill a column of type Int7",
		"AggregateFunction(sum, Int8)":   "cannot fill a column of type AggregateFunction",
		"String) ENGINE = Null --":       "expected nothing more",
		"Array":                          "Array needs parameters",
		"Array(Int8":                     "expected ')' at the end",
		"Nullable(Array(Int8))":          "Array cannot be Nullable",
		"Map(Nullable(String), Int8)":    "key cannot be Nullable",
		"Decimal(5, 6)":                  "scale must be from 0 to 5",
		"DateTime('UTC)":                 "never closed",
		"Enum8('a' = 128)":               "from -128 to 127",
		"Tuple(a Int8, Int8)":            "either all",
		strings.Repeat("Array(", 100000): "nested more than",
	} {
		_, err := chtype.Parse(text)
		require.ErrorContains(t, err, message)
	}
}

func FuzzParse(f *testing.F) {
	for _, spelling := range spellings {
		f.Add(spelling)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := chtype.Parse(text); err == nil {
			again, err := chtype.Parse(parsed.String())
			require.NoError(t, err)
			require.Equal(t, parsed, again)
		}
	})
}

func TestColumnsOfACreatedTable(t *testing.T) {
	table, err := ddl.Parse([]byte(`CREATE TABLE t (a decimal(16,2), b timestamp, c date, d map<int,array<char(2)>>, e uniontype<boolean>, f float)
		PARTITIONED BY (dt string, hr int)`))
	require.NoError(t, err)
	p := &config.Pipeline{
		Source: config.Source{Timezone: "Asia/Shanghai"},
		Sink:   config.Sink{SkipColumns: []string{"F"}, Types: map[string]string{"C": "datetime64(0)"}},
	}
	columns, err := chtype.Columns(table, p)
	require.NoError(t, err)
	require.Equal(t, []chtype.Column{
		{Name: "a", Type: "Nullable(Decimal(16, 2))"},
		{Name: "b", Type: "Nullable(DateTime64(6, 'Asia/Shanghai'))"},
		{Name: "c", Type: "DateTime64(0, 'Asia/Shanghai')"},
		{Name: "d", Type: "Map(Int32, Array(Nullable(String)))"},
		{Name: "e", Type: "Tuple(`tag` Nullable(Int8), `field0` Nullable(Bool))"},
		{Name: "dt", Type: "LowCardinality(String)"},
		{Name: "hr", Type: "Nullable(Int32)"},
	}, columns)

	for name, message := range map[string]string{"g": "use one of a, b, c, d, e, f, dt, hr", "a": "cannot fill a column of type Text"} {
		p.Sink.Types = map[string]string{name: "Text"}
		_, err = chtype.Columns(table, p)
		require.ErrorContains(t, err, message)
		require.True(t, fault.IsUsage(err))
	}
}
