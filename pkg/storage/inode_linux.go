package storage

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// spread is odd, so that multiplying by it keeps different times different.
const spread = 0x9e3779b97f4a7c15

// inspect is inspectPortably with the time of creation mixed into the ID.
func inspect(fd int, name string) (inode, error) {
	var stat unix.Statx_t
	err := unix.Statx(fd, name, unix.AT_EMPTY_PATH, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &stat)
	if errors.Is(err, unix.ENOSYS) { // before Linux 4.11
		return inspectPortably(fd, name)
	}
	id := stat.Ino
	if stat.Mask&unix.STATX_BTIME != 0 {
		id ^= uint64(timeOf(stat.Btime).UnixNano()) * spread
	}
	return inode{
		id:       FileID(id),
		kind:     uint32(stat.Mode & unix.S_IFMT),
		size:     int64(stat.Size),
		modified: timeOf(stat.Mtime),
		changed:  timeOf(stat.Ctime),
	}, err
}

func timeOf(stamp unix.StatxTimestamp) time.Time { return time.Unix(stamp.Sec, int64(stamp.Nsec)) }
