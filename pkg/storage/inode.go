package storage

import (
	"time"

	"golang.org/x/sys/unix"
)

// inode is what a local disk knows of a file.
type inode struct {
	id       FileID
	kind     uint32 // unix.S_IFREG and so on
	size     int64
	modified time.Time
	changed  time.Time // the last write or rename here, which no program can set
}

// inspectPortably describes name in an open directory or, if name is empty, the open file itself.
func inspectPortably(fd int, name string) (node inode, err error) {
	var stat unix.Stat_t
	if name == "" {
		err = unix.Fstat(fd, &stat)
	} else {
		err = unix.Fstatat(fd, name, &stat, 0)
	}
	return inode{
		id:       FileID(stat.Ino),
		kind:     uint32(stat.Mode & unix.S_IFMT), //nolint:unconvert // 16 bits on macOS
		size:     stat.Size,
		modified: time.Unix(stat.Mtim.Unix()),
		changed:  time.Unix(stat.Ctim.Unix()),
	}, err
}
