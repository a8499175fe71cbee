package orc

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/format/columnar/columnartest"
)

func FuzzOpen(f *testing.F) {
	columnartest.Fuzz(f, Open, "*.orc", func(t *testing.T, err error) {
		require.NotErrorAs(t, err, new(runtime.Error))
	})
}
