package codec

import (
	"bufio"
	"bytes"
	"compress/flate"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	kgzip "github.com/klauspost/compress/gzip"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/sample"
)

// requireSameAsStandardLibrary inflates a stream that may be damaged.
func requireSameAsStandardLibrary(t *testing.T, stream []byte, bufferSize int) {
	source := bytes.NewReader(stream)
	want, wantErr := io.ReadAll(flate.NewReader(source))
	buffered := bufio.NewReaderSize(bytes.NewReader(stream), lookahead+bufferSize)
	got, err := io.ReadAll(&steps{next: (&inflater{source: buffered}).step})
	require.Equal(t, wantErr == nil, err == nil, "%v, %v", wantErr, err)
	if err == nil {
		require.True(t, bytes.Equal(want, got))
		rest, err := io.ReadAll(buffered)
		require.NoError(t, err)
		require.Len(t, rest, source.Len())
	}
}

// deflated mixes rare and common bytes with matches of every length and distance, so that some
// codes are as long as they can be.
func deflated(t require.TestingT, random *rand.Rand, size int) []byte {
	text := []byte{0}
	for spread := 1 << random.IntN(8); len(text) < size; {
		for range random.IntN(20) {
			text = append(text, byte(random.ExpFloat64()*float64(spread)))
		}
		back := 1 + random.IntN(min(len(text), 1<<random.IntN(16)))
		for range random.IntN(1 << random.IntN(10)) {
			text = append(text, text[len(text)-back])
		}
	}
	var out bytes.Buffer
	w, err := flate.NewWriter(&out, random.IntN(12)-2)
	require.NoError(t, err)
	cut := random.IntN(len(text))
	_, first := w.Write(text[:cut])
	flushed := w.Flush()
	_, second := w.Write(text[cut:])
	require.NoError(t, errors.Join(first, flushed, second, w.Close()))
	return out.Bytes()
}

func TestInflatingAgreesWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 100 {
		stream := append(deflated(t, random, 1<<(i%20)), "what follows"[:i%13]...)
		requireSameAsStandardLibrary(t, stream, 1<<random.IntN(18))
		requireSameAsStandardLibrary(t, stream[:random.IntN(len(stream))], 0)
		stream[random.IntN(min(len(stream), 100))] ^= 1 << random.IntN(8)
		requireSameAsStandardLibrary(t, stream, 0)
	}
}

func TestAWrongChecksumIsAnError(t *testing.T) {
	for _, suffix := range []string{".gz", ".deflate"} {
		file := compress(t, suffix, []byte("a row\n"), 0)
		file[len(file)-1]++
		_, err := expand(suffix, bytes.NewReader(file))
		require.ErrorIs(t, err, errChecksum)
	}
}

func FuzzInflate(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 28 {
		f.Add(deflated(f, random, 1<<(i/2)))
	}
	f.Fuzz(func(t *testing.T, stream []byte) { requireSameAsStandardLibrary(t, stream, 0) })
}

func BenchmarkGzip(b *testing.B) {
	text := sample.AdEvents().AppendLines(nil, sample.Rows{Count: 20_000})
	file := compress(b, ".gz", text, 0)
	for name, open := range map[string]func(io.Reader) (io.Reader, error){
		"own":       func(r io.Reader) (io.Reader, error) { return NewReader("a.gz", r, int64(len(file))) },
		"klauspost": func(r io.Reader) (io.Reader, error) { return kgzip.NewReader(r) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				r, err := open(bytes.NewReader(file))
				require.NoError(b, err)
				_, err = io.Copy(io.Discard, r)
				require.NoError(b, err)
			}
		})
	}
}
