// Package codec decompresses the text files that Hadoop's codecs write.
package codec

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/klauspost/compress/zstd"
)

// MaxWindow is the most memory that one compressed block or zstd window may need.
const MaxWindow = 128 << 20

// ErrCutShort means that a file ends inside its compressed data.
var ErrCutShort = errors.New("the file is cut short")

type codec struct {
	name string
	open func(*bufio.Reader) (io.ReadCloser, error) // nil if it is known but not supported
}

// codecOf picks by suffix, and minds letter case, as Hadoop does.
func codecOf(file string) (codec, bool) {
	switch suffix := path.Ext(file); suffix {
	case ".gz":
		return codec{"gzip", openGzip}, true
	case ".bz2":
		return codec{"bzip2", openBzip2}, true
	case ".deflate":
		return codec{"deflate", openZlib}, true
	case ".zst":
		return codec{"zstd", openZstd}, true
	case ".snappy":
		return codec{"Hadoop snappy", openSnappy}, true
	case ".lz4":
		return codec{"Hadoop lz4", openLZ4}, true
	case ".lzo", ".lzo_deflate", ".br", ".xz", ".lzma", ".zip", ".7z", ".4mc", ".4mz":
		return codec{name: suffix[1:]}, true
	}
	return codec{}, false
}

// Compressed reports whether the file's suffix names a codec, supported or not.
func Compressed(file string) bool {
	_, ok := codecOf(file)
	return ok
}

// NewReader decompresses r with the codec that the file's suffix names. Closing the result does
// not close r. Errors name the codec but not the file, and wrap those of r.
func NewReader(file string, r io.Reader, size int64) (io.ReadCloser, error) {
	c, _ := codecOf(file)
	if c.open == nil {
		return nil, fmt.Errorf("the %s codec is not supported; rewrite the file with gzip, bzip2, deflate, zstd, snappy or lz4", c.name)
	}
	s := &stream{name: c.name, source: source{r: r}}
	buffered := bufio.NewReaderSize(&s.source, int(min(size, 256<<10))+lookahead)
	if _, err := buffered.Peek(1); err != nil {
		// Even a codec's empty stream has a header, so this is an upload that has not begun.
		return nil, s.explain(err)
	}
	var err error
	if s.ReadCloser, err = c.open(buffered); err != nil {
		return nil, s.explain(err)
	}
	return s, nil
}

// source remembers a failed read, so that an outage is not mistaken for damage.
type source struct {
	r   io.Reader
	err error
}

func (s *source) Read(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.r.Read(p)
	if err != nil && err != io.EOF {
		s.err = err
	}
	return n, err
}

type stream struct {
	io.ReadCloser
	name   string
	source source
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	if err != nil && (!errors.Is(err, io.EOF) || s.source.err != nil) {
		err = s.explain(err)
	}
	return n, err
}

func (s *stream) explain(err error) error {
	if s.source.err != nil {
		return s.source.err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = ErrCutShort
	}
	return fmt.Errorf("cannot be read as %s: %w; restore or remove the file", s.name, err)
}

// notAtEnd is for a read in a place where the file must go on.
func notAtEnd(err error) error {
	if errors.Is(err, io.EOF) {
		return ErrCutShort
	}
	return err
}

// steps reads from a decoder that gives its output piece by piece. A piece may be empty.
type steps struct {
	next   func() ([]byte, error)
	unread []byte
	err    error
}

func (s *steps) Read(p []byte) (int, error) {
	for len(s.unread) == 0 && s.err == nil {
		s.unread, s.err = s.next()
	}
	if s.err != nil {
		return 0, s.err
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *steps) Close() error { return nil }

func openBzip2(r *bufio.Reader) (io.ReadCloser, error) {
	return io.NopCloser(bzip2.NewReader(r)), nil
}

func openZstd(r *bufio.Reader) (io.ReadCloser, error) {
	d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxWindow))
	if err != nil {
		return nil, err
	}
	return d.IOReadCloser(), nil
}
