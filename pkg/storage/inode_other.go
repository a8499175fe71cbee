//go:build !linux

package storage

// inspect needs no time of creation on macOS, whose file system never uses a number again.
func inspect(fd int, name string) (inode, error) { return inspectPortably(fd, name) }
