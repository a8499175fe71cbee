package block

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func deflated(t testing.TB, text []byte, level int) []byte {
	var out bytes.Buffer
	w, err := flate.NewWriter(&out, level)
	require.NoError(t, err)
	for _, half := range [][]byte{text[:len(text)/2], text[len(text)/2:]} {
		require.NoError(t, w.Flush())
		_, err = w.Write(half)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

func gzipped(t testing.TB, text []byte, name string) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	if name != "" {
		w.Name, w.Comment, w.Extra = name, name, []byte(name)
	}
	_, err := w.Write(text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.Bytes()
}

// skewed makes text with rare bytes, for long codes, and with matches of every length and distance.
func skewed(random *rand.Rand, size int) []byte {
	text := make([]byte, 0, size)
	for spread := 1 + 40*random.Float64(); len(text) < size; {
		text = append(text, byte(random.ExpFloat64()*spread))
		if random.IntN(8) == 0 {
			distance := 1 + random.IntN(min(len(text), 1<<random.IntN(16)))
			for range random.IntN(1 << random.IntN(10)) {
				text = append(text, text[len(text)-distance])
			}
		}
	}
	return text
}

func TestDeflateGivesWhatWasCompressed(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 90 {
		text := skewed(random, 1<<(i%18)-1)
		out := make([]byte, len(text)+random.IntN(2)*1000)
		n, err := Deflate(out, deflated(t, text, []int{flate.HuffmanOnly, flate.NoCompression, 1, 6, 9}[i%5]))
		require.NoError(t, err)
		require.True(t, bytes.Equal(text, out[:n]), i)
	}
}

func FuzzDeflateAgreesWithTheStandardLibrary(f *testing.F) {
	random := rand.New(rand.NewPCG(5, 6))
	for i := range 12 {
		f.Add(deflated(f, skewed(random, 1<<i), i%7))
	}
	f.Fuzz(func(t *testing.T, block []byte) {
		out := make([]byte, 8000)
		want, wantErr := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(block)), int64(len(out))+1))
		n, err := Deflate(out, block)
		if wantErr != nil || len(want) > len(out) {
			require.Error(t, err)
		} else {
			require.NoError(t, err)
			require.Equal(t, want, out[:n])
		}
	})
}
