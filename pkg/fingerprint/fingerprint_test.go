package fingerprint_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/column/columntest"
	"github.com/hivetail/hivetail/pkg/fingerprint"
)

func sums(key fingerprint.Key, columns ...arrow.Array) []fingerprint.Sum {
	all := make([]fingerprint.Sum, columns[0].Len())
	key.Rows(columns, all)
	return all
}

func TestRowsShareAFingerprintOnlyIfEqual(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const rows = 30
		key := rapid.Make[fingerprint.Key]().Draw(t, "key")
		a, b := columntest.Draw(t, rows), columntest.Draw(t, rows)
		got, first, second := sums(key, a, b), columntest.Spell(a), columntest.Spell(b)
		for i := range rows {
			for j := range i {
				require.Equal(t, first[i] == first[j] && second[i] == second[j], got[i] == got[j], "rows %d and %d", i, j)
			}
		}
		require.Equal(t, got, sums(key, column.Plain(a), column.Plain(b)))
	})
}

func TestWhatChangesNoFingerprint(t *testing.T) {
	key := fingerprint.NewKey()
	narrow := columntest.FromJSON(t, arrow.PrimitiveTypes.Int32, `[-1,7]`)
	want := sums(key, narrow)
	require.Equal(t, want, sums(key, columntest.FromJSON(t, arrow.PrimitiveTypes.Int64, `[-1,7]`)), "a widened column")
	require.Equal(t, want, sums(key, narrow, columntest.FromJSON(t, arrow.BinaryTypes.String, `[null,null]`)), "an added column")
	require.NotEqual(t, want, sums(fingerprint.NewKey(), narrow))

	zeros := sums(key, columntest.FromJSON(t, arrow.PrimitiveTypes.Float64, `[0.0,-0.0]`))
	require.Equal(t, zeros[0], zeros[1])
	maps := sums(key, columntest.FromJSON(t, arrow.MapOf(arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int32),
		`[[{"key":"a","value":1},{"key":"b","value":2}],[{"key":"b","value":2},{"key":"a","value":1}]]`))
	require.Equal(t, maps[0], maps[1])
}
