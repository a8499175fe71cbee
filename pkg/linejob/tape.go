package linejob

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
)

const tapeBuffer = 32 << 10

// tape is a temporary file that is written and then read, each from start to end. It has no name,
// so it goes with the process. Its first failure is kept, and makes all further calls do nothing.
type tape struct {
	file   *os.File
	writer *bufio.Writer
	reader *bufio.Reader
	err    error
}

func newTape() *tape {
	file, err := os.CreateTemp("", "hivetail-spill-")
	if err != nil {
		return &tape{err: err}
	}
	return &tape{file: file, writer: bufio.NewWriterSize(file, tapeBuffer), err: os.Remove(file.Name())}
}

func (t *tape) write(data []byte) {
	if t.err == nil {
		_, t.err = t.writer.Write(data)
	}
}

// rewind ends the writing.
func (t *tape) rewind() {
	if t.err == nil {
		t.err = t.writer.Flush()
		t.writer, t.reader = nil, bufio.NewReaderSize(io.NewSectionReader(t.file, 0, 1<<62), tapeBuffer)
	}
}

// read fills buffer, or as much of it as the tape has left, and returns that part.
func (t *tape) read(buffer []byte) []byte {
	if t.err != nil {
		return nil
	}
	n, err := io.ReadFull(t.reader, buffer)
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		t.err = err
	}
	return buffer[:n]
}

// readByte is for a tape that has one left.
func (t *tape) readByte() (b byte) {
	if t.err == nil {
		b, t.err = t.reader.ReadByte()
	}
	return b
}

func (t *tape) close() {
	_ = t.file.Close() // nothing in it is wanted any more
}

// failureOf explains the first failure among tapes.
func failureOf(tapes ...*tape) error {
	for _, t := range tapes {
		if t.err != nil {
			return fmt.Errorf("cannot spill to %s (make room there, set TMPDIR, or raise --memory): %w", os.TempDir(), t.err)
		}
	}
	return nil
}
