package parquet

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/format/columnar/columnartest"
)

func FuzzOpen(f *testing.F) {
	columnartest.Fuzz(f, Open, "*.parquet", func(t *testing.T, err error) {
		// arrow-go follows nil pointers in damaged metadata, which Open turns into errors.
		if !strings.Contains(err.Error(), "nil pointer") {
			require.NotErrorAs(t, err, new(runtime.Error))
		}
	})
}
