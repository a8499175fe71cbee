// Package storage reads and writes warehouse files, on HDFS or a local disk.
package storage

import (
	"context"
	"io"
	"time"
)

// FileID names a file whatever its path: it is the inode number, which survives a rename.
// A local disk uses the numbers again, so there the time of creation is mixed in if the file system
// keeps one. It is no proof that the content is the same.
type FileID uint64

// Entry is a file or a directory.
type Entry struct {
	Path    string // absolute within its file system, without scheme or host
	ID      FileID
	Dir     bool
	Size    int64     // HDFS lists a stale size for a file that is open for writing
	ModTime time.Time // likewise
}

// FS is a file system. It is safe for concurrent use. A missing path gives fs.ErrNotExist, and
// an outage gives an error for which fault.IsUnavailable is true. No call hangs.
type FS interface {
	// URL spells a path for people and for comparing locations: hdfs://nn:8020/a, or /a.
	URL(path string) string
	Stat(ctx context.Context, path string) (Entry, error)
	// List returns a directory's entries in order of name, hidden ones included.
	List(ctx context.Context, dir string) ([]Entry, error)
	// Open opens the very file that was listed: if another has taken its name, the result is
	// fs.ErrNotExist. ctx covers the reads too.
	Open(ctx context.Context, file Entry) (File, error)

	// Create makes a new file, and any missing directories above it. It fails with fs.ErrExist if
	// the name is taken. ctx covers the writes too.
	Create(ctx context.Context, path string) (io.WriteCloser, error)
	MkdirAll(ctx context.Context, dir string) error
	// Rename fails with fs.ErrExist if to exists, unless it is an empty directory.
	Rename(ctx context.Context, from, to string) error
	RemoveAll(ctx context.Context, path string) error
}

// File is a file as it was when opened. ReadAt is safe for concurrent use, and fastest when each
// read starts where an earlier one ended.
type File interface {
	io.ReaderAt
	io.Closer
	// Size counts every byte flushed before Open, also in a file that is open for writing.
	Size() int64
	// Growing reports whether a writer may still add to the file. If it is false, Size is final
	// unless the file is opened again for appending. HDFS is asked. A local disk cannot tell, so
	// there it is true until the file has been unchanged for LocalQuietPeriod.
	Growing() bool
}

// LocalQuietPeriod is how long a local file must stay unchanged to count as closed.
const LocalQuietPeriod = 5 * time.Second
