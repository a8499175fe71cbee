package codec

import (
	"bufio"
	"io"

	"github.com/klauspost/compress/zlib"
)

// zlibStreams reads zlib streams that follow one another, as `hadoop fs -getmerge` leaves them.
// The library's reader would stop, with success, after the first.
type zlibStreams struct {
	io.ReadCloser
	source *bufio.Reader
}

func openZlib(r *bufio.Reader) (io.ReadCloser, error) {
	first, err := zlib.NewReader(r)
	return &zlibStreams{first, r}, err
}

func (z *zlibStreams) Read(p []byte) (int, error) {
	n, err := z.ReadCloser.Read(p)
	if err != io.EOF {
		return n, err
	}
	if _, err := z.source.Peek(1); err != nil {
		return n, err
	}
	return n, z.ReadCloser.(zlib.Resetter).Reset(z.source, nil)
}
