package block

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/hivetail/hivetail/pkg/format/codec"
)

// Deflate decodes a deflate stream that has no header.
func Deflate(dst, src []byte) (int, error) {
	n, _, err := codec.Inflate(dst, src)
	return n, err
}

// Gzip decodes one or more gzip members.
func Gzip(dst, src []byte) (int, error) {
	const trailerBytes = 8
	total := 0
	for len(src) > 0 {
		n, rest, err := codec.Inflate(dst[total:], afterGzipHeader(src))
		if err != nil {
			return 0, err
		}
		if len(rest) < trailerBytes || binary.LittleEndian.Uint32(rest) != crc32.ChecksumIEEE(dst[total:][:n]) {
			return 0, errCorrupt
		}
		total, src = total+n, rest[trailerBytes:]
	}
	return total, nil
}

// afterGzipHeader returns nothing if src starts with no header.
func afterGzipHeader(src []byte) []byte {
	const fixedBytes, hasChecksum, hasExtra, hasName, hasComment = 10, 2, 4, 8, 16
	if len(src) < fixedBytes+2 || string(src[:3]) != "\x1f\x8b\x08" {
		return nil
	}
	flags, src := src[3], src[fixedBytes:]
	if flags&hasExtra != 0 {
		src = src[min(2+int(binary.LittleEndian.Uint16(src)), len(src)):]
	}
	for _, text := range []byte{hasName, hasComment} {
		if flags&text != 0 {
			_, src, _ = bytes.Cut(src, []byte{0})
		}
	}
	if flags&hasChecksum != 0 {
		src = src[min(2, len(src)):]
	}
	return src
}
