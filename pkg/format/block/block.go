// Package block decompresses the whole blocks of which ORC streams and Parquet pages are made.
package block

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// Decoder decompresses src into dst and returns the length of the result. A result longer than dst
// is an error; nothing is allocated for it.
type Decoder func(dst, src []byte) (int, error)

var (
	errTooLong = errors.New("a block holds more than its declared size")
	errCorrupt = errors.New("a compressed block is corrupt")
)

// Snappy decodes a raw snappy block.
func Snappy(dst, src []byte) (int, error) {
	n, err := s2.DecodedLen(src)
	if err != nil {
		return 0, err
	}
	if n > len(dst) {
		return 0, errTooLong
	}
	_, err = s2.Decode(dst, src)
	return n, err
}

// LZ4 decodes a raw LZ4 block.
func LZ4(dst, src []byte) (int, error) { return lz4.UncompressBlock(src, dst) }

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

// Zstd decodes Zstandard frames.
func Zstd(dst, src []byte) (int, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return 0, err
	}
	out, err := decoder.DecodeAll(src, dst[:0:len(dst)])
	if err != nil {
		return 0, err
	}
	if len(out) > len(dst) {
		return 0, errTooLong
	}
	if len(out) > 0 && &out[0] != &dst[0] {
		copy(dst, out)
	}
	return len(out), nil
}

// HadoopFramed decodes Hadoop's framing of raw blocks: a decoded length, then pieces that each
// start with their compressed length until it is reached, and so on again.
func HadoopFramed(raw Decoder) Decoder {
	return func(dst, src []byte) (int, error) {
		for n, end := 0, 0; ; {
			if len(src) == 0 && n == end {
				return n, nil
			}
			if len(src) < 4 {
				return 0, errCorrupt
			}
			length := int(binary.BigEndian.Uint32(src))
			src = src[4:]
			if n == end {
				if end += length; end > len(dst) {
					return 0, errTooLong
				}
				continue
			}
			if length > len(src) {
				return 0, errCorrupt
			}
			decoded, err := raw(dst[n:end], src[:length])
			if err != nil {
				return 0, err
			}
			n, src = n+decoded, src[length:]
		}
	}
}
