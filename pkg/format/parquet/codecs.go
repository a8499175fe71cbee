package parquet

import (
	"fmt"

	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/hivetail/hivetail/pkg/format/block"
)

// decoderOf gives nil for no compression.
func decoderOf(kind compress.Compression) (block.Decoder, error) {
	switch kind {
	case compress.Codecs.Uncompressed:
		return nil, nil
	case compress.Codecs.Snappy:
		return block.Snappy, nil
	case compress.Codecs.Gzip:
		return block.Gzip, nil
	case compress.Codecs.Zstd:
		return block.Zstd, nil
	case compress.Codecs.Lz4:
		return decodeLZ4, nil
	case compress.Codecs.Lz4Raw:
		return block.LZ4, nil
	case compress.Codecs.Lzo:
		return block.HadoopFramed(block.LZO), nil
	case compress.Codecs.Brotli:
		brotli, err := compress.GetCodec(kind)
		return func(dst, src []byte) (int, error) {
			out, err := compress.Decode(brotli, dst, src)
			return len(out), err
		}, err
	}
	return nil, fmt.Errorf("compression number %d is unknown", kind)
}

// decodeLZ4 reads both meanings of the codec's number: Hadoop's framing, and the raw blocks of
// early Arrow.
func decodeLZ4(dst, src []byte) (int, error) {
	if n, err := block.HadoopFramed(block.LZ4)(dst, src); err == nil {
		return n, nil
	}
	return block.LZ4(dst, src)
}
