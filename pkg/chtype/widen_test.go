package chtype_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/chtype"
)

func TestWideningGoesOneWay(t *testing.T) {
	for narrow, wide := range map[string]string{
		"UInt8": "Int16", "Int32": "Nullable(Int64)", "Float32": "Float64", "Decimal(9, 2)": "Decimal(12, 4)", "Date": "Date32",
		"String": "LowCardinality(Nullable(String))", "DateTime64(3)": "DateTime64(6)", "Enum8('a' = 1)": "Enum8('a' = 1, 'b' = 2)",
		"Map(String, Array(Int8))": "Map(String, Array(Int16))",
	} {
		require.True(t, chtype.Widens(narrow, wide), "%s to %s", narrow, wide)
		require.False(t, chtype.Widens(wide, narrow), "%s to %s", wide, narrow)
	}
	for one, other := range map[string]string{
		"UInt8": "Int8", "UInt128": "Int256", "Decimal(9, 2)": "Decimal(9, 3)", "DateTime64(6)": "DateTime64(9)", "FixedString(2)": "FixedString(3)", "Int64": "Float64",
	} {
		require.False(t, chtype.Widens(one, other) || chtype.Widens(other, one), "%s and %s", one, other)
	}
}
