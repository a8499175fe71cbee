package storage

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/colinmarc/hdfs/v2"
)

const directoryMode = 0o755

// hdfsFS is one HDFS cluster.
type hdfsFS struct {
	authority string
	pool      *pool
}

func (h *hdfsFS) URL(name string) string { return "hdfs://" + h.authority + name }

func (h *hdfsFS) do(ctx context.Context, operation, name string, call func(*hdfsClient) error) error {
	return explain(ctx, operation, h.URL(name), h.pool.do(ctx, call))
}

func (h *hdfsFS) Stat(ctx context.Context, name string) (entry Entry, err error) {
	err = h.do(ctx, "stat", name, func(c *hdfsClient) error {
		entry, err = c.stat(name)
		return err
	})
	return entry, err
}

func (c *hdfsClient) stat(name string) (Entry, error) {
	info, err := c.Stat(name)
	if err != nil {
		return Entry{}, err
	}
	return entryOf(name, info), nil
}

func (h *hdfsFS) List(ctx context.Context, dir string) ([]Entry, error) {
	var infos []fs.FileInfo
	err := h.do(ctx, "list", dir, func(c *hdfsClient) error {
		reader, err := c.Open(dir)
		if err != nil {
			return err
		}
		if !reader.Stat().IsDir() {
			return errNotADirectory
		}
		infos, err = reader.Readdir(0)
		return err
	})
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(infos))
	for i, info := range infos {
		entries[i] = entryOf(path.Join(dir, info.Name()), info)
	}
	// The NameNode compares signed bytes, and so puts Chinese names before English ones.
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries, nil
}

func (h *hdfsFS) MkdirAll(ctx context.Context, dir string) error {
	return h.do(ctx, "mkdir", dir, func(c *hdfsClient) error { return c.MkdirAll(dir, directoryMode) })
}

func (h *hdfsFS) Rename(ctx context.Context, from, to string) error {
	source, err := h.Stat(ctx, from)
	if err != nil {
		return err
	}
	return h.do(ctx, "rename to", to, func(c *hdfsClient) error {
		// The library always overwrites. The NameNode itself refuses only a directory with entries.
		switch target, err := c.stat(to); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case target.ID == source.ID:
			return nil // an attempt whose reply was lost
		case !source.Dir || !target.Dir:
			return fs.ErrExist
		}
		err := c.Rename(from, to)
		if remote, ok := errors.AsType[javaError](err); ok && strings.Contains(remote.Message(), "is not empty") {
			return fs.ErrExist
		}
		return err
	})
}

func (h *hdfsFS) RemoveAll(ctx context.Context, name string) error {
	return h.do(ctx, "remove", name, func(c *hdfsClient) error { return c.RemoveAll(name) })
}

func entryOf(name string, info fs.FileInfo) Entry {
	return Entry{Path: name, ID: FileID(statusOf(info).GetFileId()), Dir: info.IsDir(), Size: info.Size(), ModTime: info.ModTime()}
}

func statusOf(info fs.FileInfo) *hdfs.FileStatus {
	status, _ := info.Sys().(*hdfs.FileStatus) // the library gives nothing else
	return status
}
