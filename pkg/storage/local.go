package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Local returns this machine's file system. It follows symbolic links.
func Local() FS { return local{} }

type local struct{}

func (local) URL(path string) string { return path }

func (local) Stat(ctx context.Context, path string) (Entry, error) {
	if err := ctx.Err(); err != nil {
		return Entry{}, err
	}
	if path == "" {
		return Entry{}, fs.ErrNotExist
	}
	return statAt(unix.AT_FDCWD, path, path)
}

// statAt looks name up in an open directory, which spares the kernel a walk down the whole path.
func statAt(dir int, name, path string) (Entry, error) {
	node, err := inspect(dir, name)
	for errors.Is(err, unix.EINTR) {
		node, err = inspect(dir, name)
	}
	if errors.Is(err, unix.ENOTDIR) {
		err = fs.ErrNotExist
	}
	if err != nil {
		return Entry{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return Entry{Path: path, ID: node.id, Dir: node.kind == unix.S_IFDIR, Size: node.size, ModTime: node.modified}, nil
}

func (local) List(ctx context.Context, dir string) (_ []Entry, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	handle, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, handle.Close()) }()
	names, err := handle.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	entries := make([]Entry, 0, len(names))
	for _, name := range names {
		entry, err := statAt(int(handle.Fd()), name, filepath.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue // removed since, or a link to nothing
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func (local) Open(ctx context.Context, file Entry) (_ File, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	handle, err := os.OpenFile(file.Path, os.O_RDONLY|unix.O_NONBLOCK, 0) // a named pipe would block
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(&fs.PathError{Op: "open", Path: file.Path, Err: err}, handle.Close())
		}
	}()
	node, err := inspect(int(handle.Fd()), "")
	switch {
	case err != nil:
		return nil, err
	case node.id != file.ID:
		return nil, errReplaced
	case node.kind != unix.S_IFREG:
		return nil, errNotAFile
	}
	quiet := time.Since(node.modified)
	if quiet < 0 { // a copy that kept the time of a machine whose clock is ahead
		quiet = time.Since(node.changed)
	}
	return &localFile{ctx: ctx, handle: handle, extent: extent{size: node.size, growing: quiet < LocalQuietPeriod}}, nil
}

func (l local) Create(ctx context.Context, path string) (io.WriteCloser, error) {
	if err := l.MkdirAll(ctx, filepath.Dir(path)); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	return localWriter{ctx: ctx, WriteCloser: file}, nil
}

func (local) MkdirAll(ctx context.Context, dir string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return os.MkdirAll(dir, 0o777)
}

func (l local) Rename(ctx context.Context, from, to string) error {
	source, err := l.Stat(ctx, from)
	if err != nil {
		return err
	}
	if target, err := os.Lstat(to); err == nil && (!source.Dir || !target.IsDir()) {
		return &fs.PathError{Op: "rename to", Path: to, Err: fs.ErrExist}
	}
	if err := unix.Rename(from, to); err != nil { // os.Rename refuses to replace an empty directory
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

func (local) RemoveAll(ctx context.Context, path string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return os.RemoveAll(path)
}

type localFile struct {
	extent
	ctx    context.Context
	handle *os.File
}

func (f *localFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	return f.readWithin(p, offset, func(p []byte, offset int64) (int, error) {
		n, err := f.handle.ReadAt(p, offset)
		if errors.Is(err, io.EOF) {
			err = fmt.Errorf("read %s: %w", f.handle.Name(), errShrunk)
		}
		return n, err
	})
}

func (f *localFile) Close() error { return f.handle.Close() }

type localWriter struct {
	io.WriteCloser
	ctx context.Context
}

func (w localWriter) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.WriteCloser.Write(p)
}
