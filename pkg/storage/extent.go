package storage

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
)

var (
	errReplaced = fmt.Errorf("another file has taken the name of the one listed: %w", fs.ErrNotExist)
	errNotAFile = errors.New("not a regular file")
	errShrunk   = errors.New("the file was cut short while being read")
)

// extent is how far a file reached when it was opened.
type extent struct {
	size    int64
	growing bool
}

func (e extent) Size() int64   { return e.size }
func (e extent) Growing() bool { return e.growing }

// readWithin is ReadAt that hides bytes written later. It gives readFull only ranges that existed.
func (e extent) readWithin(p []byte, offset int64, readFull func([]byte, int64) (int, error)) (int, error) {
	if offset < 0 {
		return 0, fmt.Errorf("read at offset %d: %w", offset, fs.ErrInvalid)
	}
	n := int(min(int64(len(p)), max(0, e.size-offset)))
	if n > 0 {
		if n, err := readFull(p[:n], offset); err != nil {
			return n, err
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}
