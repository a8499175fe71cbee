package text

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestProbeAgreesWithItsPortableTwin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.OneOf(rapid.StringMatching(`(a{8}|a{15})?[a\x00]{0,3}`), rapid.SampledFrom([]string{`\N`, "missing"}))
		var f fields
		for _, w := range rapid.SliceOfN(word, 1, 60).Draw(t, "words") {
			if w == "missing" {
				f.bounds = missing(f.bounds)
			} else {
				f.bounds, f.data = present(f.bounds, len(f.data), len(f.data)+len(w)), append(f.data, w...)
			}
		}
		f.data, f.stride, f.count = append(f.data, make([]byte, Padding)...), 2, len(f.bounds)/2
		b := newDictionaryBuilder(&plan{null: marker{`\N`, true}}, f.count)
		for i := range f.count / 2 {
			start, length := f.at(i)
			b.lookUp(f.data, start, length)
		}
		var results [2][2][]int32
		for i, twin := range []func(*fields, []int32, []key, uint, []int32, []int32) int{probe, probePortable} {
			out, missed := make([]int32, f.count), make([]int32, f.count)
			results[i] = [2][]int32{out, missed[:twin(&f, b.slots.Items, b.keys.Items, b.shift, out, missed)]}
		}
		require.Equal(t, results[1], results[0])
	})
}
