package codec

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func suffixes() []string { return []string{".gz", ".deflate", ".zst", ".snappy", ".lz4"} }

// compress makes one stream, or one block with chunks of chunkSize.
func compress(t require.TestingT, suffix string, text []byte, chunkSize int) []byte {
	var out bytes.Buffer
	var w io.WriteCloser
	switch suffix {
	case ".gz":
		w = gzip.NewWriter(&out)
	case ".deflate":
		w = zlib.NewWriter(&out)
	case ".zst":
		var err error
		w, err = zstd.NewWriter(&out, zstd.WithZeroFrames(true), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<10), zstd.WithEncoderLevel(zstd.SpeedFastest))
		require.NoError(t, err)
	default:
		block := binary.BigEndian.AppendUint32(nil, uint32(len(text)))
		for piece := range slices.Chunk(text, chunkSize) {
			chunk := snappy.Encode(nil, piece)
			if suffix == ".lz4" {
				chunk = make([]byte, lz4.CompressBlockBound(len(piece)))
				n, err := lz4.CompressBlock(piece, chunk, nil)
				require.NoError(t, err)
				chunk = chunk[:n]
			}
			block = append(binary.BigEndian.AppendUint32(block, uint32(len(chunk))), chunk...)
		}
		return block
	}
	_, err := w.Write(text)
	require.NoError(t, errors.Join(err, w.Close()))
	return out.Bytes()
}

func expand(suffix string, file io.Reader) (string, error) {
	r, err := NewReader("file"+suffix, file, 4096)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.LimitReader(r, 1<<22))
	return string(text), errors.Join(err, r.Close())
}

// bzip2File is "a\nb\n" as libbzip2 writes it. Go has no writer.
const bzip2File = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x3c\x85\x41\x12\x00\x00\x01\x41\x00\x00\x10\x30\x00\x20\x00\x30\xcc\x0c\x7a\x82\x71\x77\x24\x53\x85\x09\x03\xc8\x54\x11\x20"

func TestJoinedStreamsAreReadWholeOneByteAtATime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		suffix := rapid.SampledFrom(suffixes()).Draw(t, "suffix")
		var file, want []byte
		for _, text := range rapid.SliceOfN(rapid.SliceOf(rapid.ByteRange('a', 'c')), 1, 3).Draw(t, "texts") {
			file, want = append(file, compress(t, suffix, text, rapid.IntRange(1, 50).Draw(t, "chunk"))...), append(want, text...)
		}
		got, err := expand(suffix, iotest.OneByteReader(bytes.NewReader(file)))
		require.NoError(t, err)
		require.Equal(t, string(want), got)
	})
	got, err := expand(".bz2", strings.NewReader(bzip2File+bzip2File))
	require.NoError(t, err)
	require.Equal(t, "a\nb\na\nb\n", got)
}

func files(t require.TestingT) map[string][]byte {
	all := map[string][]byte{".bz2": []byte(bzip2File)}
	for _, suffix := range suffixes() {
		all[suffix] = compress(t, suffix, bytes.Repeat([]byte("a row\n"), 20), 50)
	}
	return all
}

func TestAFileCutInsideAStreamIsAnError(t *testing.T) {
	for suffix, one := range files(t) {
		two := slices.Concat(one, one)
		for cut := range len(two) {
			if _, err := expand(suffix, bytes.NewReader(two[:cut])); cut != len(one) {
				require.Error(t, err, "%s cut at %d of %d", suffix, cut, len(two))
			}
		}
	}
}

func TestAFailedReadIsNotTakenForDamage(t *testing.T) {
	outage := errors.New("outage")
	for suffix, file := range files(t) {
		for cut := range len(file) + 1 {
			_, err := expand(suffix, io.MultiReader(bytes.NewReader(file[:cut]), iotest.ErrReader(outage)))
			require.ErrorIs(t, err, outage, "%s at %d", suffix, cut)
			require.NotContains(t, err.Error(), "cannot be read")
		}
	}
}

func TestDeclaredSizesAreNotAllocated(t *testing.T) {
	for _, c := range [][2]string{
		{".snappy", "\x7f\xff\xff\xff\x7f\xff\xff\xff"},
		{".snappy", "\x7f\xff\xff\xff\x07\xff\xff\xff"},
		{".snappy", "\x7f\xff\xff\xff\x00\x00\x00\x05\xff\xff\xff\xff\x07"},
		{".lz4", "\x7f\xff\xff\xff\x00\x00\x00\x02\x10a"},
		{".zst", "\x28\xb5\x2f\xfd\x00\xa8\x09\x00\x00a"},
		{".zst", "\x28\xb5\x2f\xfd\xa0\xff\xff\xff\x7f\x09\x00\x00a"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := expand(c[0], strings.NewReader(c[1]))
		runtime.ReadMemStats(&after)
		require.Error(t, err)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
	}
}

func FuzzFraming(f *testing.F) {
	all := append(suffixes(), ".bz2")
	for suffix, file := range files(f) {
		f.Add(uint8(slices.Index(all, suffix)), file)
	}
	f.Fuzz(func(t *testing.T, which uint8, file []byte) {
		suffix := all[int(which)%len(all)]
		if text, err := expand(suffix, bytes.NewReader(file)); err == nil {
			trickled, err := expand(suffix, iotest.OneByteReader(bytes.NewReader(file)))
			require.NoError(t, err)
			require.Equal(t, text, trickled)
		}
	})
}
