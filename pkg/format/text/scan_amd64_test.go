package text

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestKernelsAgreeWithThePortableScan(t *testing.T) {
	for _, c := range []struct {
		name    string
		kernel  kernel
		present bool
	}{{"AVX2", scanAVX2, hasAVX2()}, {"AVX-512", scanAVX512, hasAVX512()}} {
		t.Run(c.name, func(t *testing.T) {
			if !c.present {
				t.Skip("the processor lacks these instructions")
			}
			rapid.Check(t, func(t *rapid.T) {
				delimiter := rapid.Byte().Draw(t, "delimiter")
				alphabet := []byte{delimiter, '\n', 'a', 0xff, 0, 'b', 'c', 'd'}[:rapid.IntRange(1, 8).Draw(t, "sparseness")]
				data := rapid.SliceOfN(rapid.SampledFrom(alphabet), 200, 400).Draw(t, "data")
				from := rapid.IntRange(0, len(data)).Draw(t, "from")
				want, got := make([]int32, len(data)-from+scanSlack), make([]int32, len(data)-from+scanSlack)
				wantFound, wantLines := scanPortable(data, from, len(data), delimiter, want)
				found, lines := scanWith(c.kernel, data, from, len(data), delimiter, got)
				require.Equal(t, want[:wantFound], got[:found])
				require.Equal(t, wantLines, lines)
			})
		})
	}
}
