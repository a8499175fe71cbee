package storage

import (
	"context"
	"errors"
	"io"
)

// Files of up to smallFile bytes cost mostly the wait for the file system, so they are best read
// whole, ahead of their turn, by Fetchers goroutines.
const (
	smallFile = 256 << 10
	Fetchers  = 4
)

// ReadIfSmall returns a small file's content, and nil for any other.
func ReadIfSmall(ctx context.Context, fs FS, entry Entry) (content []byte, err error) {
	if entry.Size > smallFile {
		return nil, nil
	}
	file, err := fs.Open(ctx, entry)
	if err != nil {
		return nil, err
	}
	if size := file.Size(); size <= smallFile { // an open file may be far larger than listed
		content = make([]byte, size)
		_, err = io.ReadFull(io.NewSectionReader(file, 0, size), content)
	}
	return content, errors.Join(err, file.Close())
}
