package parquet

import (
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/hivetail/hivetail/pkg/format/block"
)

// arrow-go's page reader takes codecs only from its registry. It has none for Hadoop's LZ4 and LZO,
// its snappy and zstd allocate whatever length a block declares, and its gzip is slow.
func init() {
	for kind, decode := range map[compress.Compression]block.Decoder{
		compress.Codecs.Snappy: block.Snappy,
		compress.Codecs.Gzip:   block.Gzip,
		compress.Codecs.Zstd:   block.Zstd,
		compress.Codecs.Lz4:    decodeLZ4,
		compress.Codecs.Lzo:    block.HadoopFramed(block.LZO),
	} {
		replacement := codec{decode: decode}
		if original, err := compress.GetCodec(kind); err == nil {
			replacement.Codec = original
		}
		compress.RegisterCodec(kind, replacement)
	}
}

// codec decodes in its own way, and leaves encoding to the codec it replaces.
type codec struct {
	compress.Codec
	decode block.Decoder
}

// DecodeWithError implements compress.ErrorCodec.
func (c codec) DecodeWithError(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	n, err := c.decode(dst, src)
	if err != nil {
		return nil, err
	}
	return dst[:n], nil
}

// decodeLZ4 reads both meanings of the codec's number: Hadoop's framing, and the raw blocks of
// early Arrow.
func decodeLZ4(dst, src []byte) (int, error) {
	if n, err := block.HadoopFramed(block.LZ4)(dst, src); err == nil {
		return n, nil
	}
	return block.LZ4(dst, src)
}
