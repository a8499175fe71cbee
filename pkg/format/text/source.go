package text

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/format/codec"
)

var errShrunk = errors.New("the file has become shorter than it was")

// source is a file's text, decompressed.
type source struct {
	file         io.ReaderAt
	offset, size int64 // in the file
	decompressor io.ReadCloser
	ended        bool
}

func openSource(in format.Input, offset int64) (*source, error) {
	s := &source{file: in.ReaderAt, offset: offset, size: in.Size}
	if !codec.Compressed(in.Path) {
		return s, nil
	}
	var err error
	s.decompressor, err = codec.NewReader(in.Path, s, in.Size)
	return s, err
}

// Read reads the file's own bytes.
func (s *source) Read(p []byte) (int, error) {
	if s.offset >= s.size {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), s.size-s.offset)]
	err := readAt(s.file, p, s.offset)
	if err != nil {
		return 0, err
	}
	s.offset += int64(len(p))
	return len(p), nil
}

// read fills p with text, unless the text ends first.
func (s *source) read(p []byte) (filled int, err error) {
	var r io.Reader = s
	if s.decompressor != nil {
		r = s.decompressor
	}
	first := s.offset == 0 && s.decompressor == nil
	for filled < len(p) && !s.ended {
		n, err := r.Read(p[filled:])
		if err != nil && err != io.EOF {
			return 0, err
		}
		filled += n
		s.ended = err == io.EOF || s.decompressor == nil && s.offset == s.size
	}
	if first {
		err = s.refuseOtherFormats(p[:filled])
	}
	return filled, err
}

// likely is the size of a first buffer for the rest of the text. It is never 0.
func (s *source) likely() int {
	if s.decompressor != nil {
		return int(min(8*s.size, 2*MaxLineBytes)) + 1
	}
	return int(min(s.size-s.offset, 2*MaxLineBytes)) + 1
}

func (s *source) close() error {
	if s.decompressor == nil {
		return nil
	}
	return s.decompressor.Close()
}

// refuseOtherFormats knows files that Hive would read as lines of nonsense. A text may well start
// with ORC or PAR1, so those formats must show their trailers too.
func (s *source) refuseOtherFormats(head []byte) error {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	var tail [8]byte
	if (starts("ORC") || starts("PAR1")) && s.size >= int64(len(tail)) {
		if err := readAt(s.file, tail[:], s.size-int64(len(tail))); err != nil {
			return err
		}
	}
	stored := func(name string) error {
		return fmt.Errorf("the file is %s, but the table is stored as text; correct STORED AS or remove the file", name)
	}
	compressed := func(name, suffix string) error {
		return fmt.Errorf("the file is compressed with %s, but its name does not end in %s; rename it", name, suffix)
	}
	switch {
	case starts("ORC") && string(tail[:7]) == "\x82\xf4\x03\x03ORC":
		return stored("ORC")
	case starts("PAR1") && string(tail[4:]) == "PAR1" && int64(binary.LittleEndian.Uint32(tail[:])) < min(s.size, 1<<24):
		return stored("Parquet")
	case starts("SEQ\x06"):
		return stored("a SequenceFile")
	case starts("RCF\x01\x00"), starts("RCF\x01\x01") && bytes.Contains(head[:min(len(head), 128)], []byte("Codec")):
		return stored("an RCFile")
	case starts("Obj\x01") && bytes.Contains(head[:min(len(head), 128)], []byte("\x16avro.schema")):
		return stored("Avro")
	case starts("\x1f\x8b\x08"):
		return compressed("gzip", ".gz")
	case starts("\x28\xb5\x2f\xfd"):
		return compressed("zstd", ".zst")
	case starts("BZh") && len(head) >= 10 && string(head[4:10]) == "1AY&SY":
		return compressed("bzip2", ".bz2")
	}
	return nil
}

func byteBefore(in format.Input, offset int64) (byte, error) {
	if offset < 1 || offset > in.Size {
		return 0, errShrunk
	}
	var b [1]byte
	err := readAt(in, b[:], offset-1)
	return b[0], err
}

// readAt fills p, however few bytes each read brings.
func readAt(file io.ReaderAt, p []byte, offset int64) error {
	_, err := io.ReadFull(io.NewSectionReader(file, offset, int64(len(p))), p)
	// An error that wraps io.EOF, such as a dropped connection's, must not pass for the file's end.
	switch {
	case fault.IsUnavailable(err) && errors.Is(err, io.EOF):
		return fault.Unavailablef("%s", err.Error())
	case fault.IsUnavailable(err):
		return err
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return errShrunk
	}
	return err
}
