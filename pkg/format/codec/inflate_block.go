package codec

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"sync"
)

var blockInflaters = sync.Pool{New: func() any { return &inflater{source: bufio.NewReaderSize(nil, 32<<10)} }}

// Inflate decodes the deflate stream at the start of src into dst, and returns the length of the
// result and what follows the stream. If dst is too short, the error is io.ErrShortBuffer.
func Inflate(dst, src []byte) (n int, rest []byte, err error) {
	f, unread := blockInflaters.Get().(*inflater), bytes.NewReader(src)
	defer func() {
		f.source.Reset(nil)
		blockInflaters.Put(f)
	}()
	f.source.Reset(unread)
	for f.reset(); ; {
		out, err := f.step()
		switch {
		case errors.Is(err, io.EOF):
			return n, src[len(src)-unread.Len()-f.source.Buffered():], nil
		case err != nil:
			return 0, nil, err
		case len(out) > len(dst)-n:
			return 0, nil, io.ErrShortBuffer
		}
		n += copy(dst[n:], out)
	}
}
