package block

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/require"
)

func TestBlockFitsExactlyAndIsNeverCutShort(t *testing.T) {
	text := []byte(strings.Repeat("abcd", 100))
	encoder, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	raw := make([]byte, len(text))
	n, err := lz4.CompressBlock(text[:200], raw, nil)
	require.NoError(t, err)
	piece := append(binary.BigEndian.AppendUint32(nil, uint32(n)), raw[:n]...)

	for name, c := range map[string]struct {
		decode Decoder
		block  []byte
	}{
		"deflate": {Deflate, deflated(t, text, flate.BestSpeed)},
		"gzip":    {Gzip, append(gzipped(t, text[:100], "part-0"), gzipped(t, text[100:], "")...)},
		"snappy":  {Snappy, snappy.Encode(nil, text)},
		"zstd":    {Zstd, encoder.EncodeAll(text, nil)},
		"hadoop":  {HadoopFramed(LZ4), append(binary.BigEndian.AppendUint32(nil, 400), bytes.Repeat(piece, 2)...)},
		// Four literals, a match of 2+31+255+108 bytes at distance 4, and the end mark.
		"lzo": {LZO, []byte("\x15abcd\x20\x00\x6c\x0c\x00\x11\x00\x00")},
	} {
		out := make([]byte, len(text))
		n, err := c.decode(out, c.block)
		require.NoError(t, err, name)
		require.Equal(t, text, out[:n], name)
		_, err = c.decode(out[:len(text)-1], c.block)
		require.Error(t, err, name)
		for size := 1; size < len(c.block); size++ {
			n, err = c.decode(out, c.block[:size])
			require.True(t, err != nil || name == "gzip" && n == 100, "%s cut to %d", name, size)
		}
	}
}

func FuzzLZO(f *testing.F) {
	f.Add([]byte("\x15abcd\x20\x00\x6c\x0c\x00\x11\x00\x00"))
	f.Fuzz(func(t *testing.T, block []byte) {
		if n, err := LZO(make([]byte, 500), block); err == nil {
			require.LessOrEqual(t, n, 500)
		}
	})
}
