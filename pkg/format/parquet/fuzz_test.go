package parquet

import (
	"errors"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/format/columnar"
	"github.com/hivetail/hivetail/pkg/format/columnar/columnartest"
)

func FuzzOpen(f *testing.F) {
	columnartest.Fuzz(f, Open, "*.parquet", func(t *testing.T, err error) {
		// arrow-go panics on some damaged footers and page headers.
		if errors.As(err, new(runtime.Error)) {
			require.ErrorIs(t, err, columnar.ErrDamaged)
		}
	})
}
