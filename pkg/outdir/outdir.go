// Package outdir writes an output directory that appears whole, with _SUCCESS, or not at all.
package outdir

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"time"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/storage"
)

// cleanUpPatience bounds the removal of unfinished output, which outlives an interrupt.
const cleanUpPatience = 30 * time.Second

// Dir is an output directory while it is being filled. It is safe for concurrent use.
type Dir struct {
	FS storage.FS
	// Path is where the files are for now. Its name is one that Hive does not read.
	Path string
}

// Write lets fill make the files of dir, which must be new or empty, and then puts them in place by
// one rename. If anything fails or ctx ends, it removes what was written.
func Write(ctx context.Context, fsys storage.FS, dir string, fill func(Dir) error) (err error) {
	if fsys == storage.Local() { // a rename would replace the link rather than its target
		if target, err := filepath.EvalSymlinks(dir); err == nil {
			dir = target
		}
	}
	if err := checkVacant(ctx, fsys, dir); err != nil {
		return err
	}
	ancestor, err := existingAncestor(ctx, fsys, dir)
	if err != nil {
		return err
	}
	staged := Dir{FS: fsys, Path: path.Join(ancestor, ".hivetail-"+rand.Text())}
	defer func() {
		if err == nil {
			return
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpPatience)
		defer cancel()
		if failure := fsys.RemoveAll(ctx, staged.Path); failure != nil {
			err = fmt.Errorf("%w; also remove the unfinished output in %s", err, fsys.URL(staged.Path))
		}
	}()
	if err := fsys.MkdirAll(ctx, staged.Path); err != nil {
		return fmt.Errorf("%s is written beside its place and then renamed, so %s must be writable: %w", fsys.URL(dir), fsys.URL(ancestor), err)
	}
	if err := fill(staged); err != nil {
		return err
	}
	if err := staged.WriteFile(ctx, "_SUCCESS", func(io.Writer) error { return nil }); err != nil {
		return err
	}
	if err := fsys.MkdirAll(ctx, path.Dir(dir)); err != nil {
		return err
	}
	// An interrupt during the rename would leave its outcome unknown.
	err = fsys.Rename(context.WithoutCancel(ctx), staged.Path, dir)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("something else has written to %s meanwhile; choose a new or empty directory", fsys.URL(dir))
	}
	return err
}

// WriteFile creates a file, whose name may include directories, and closes it after write.
// The writer is not buffered.
func (d Dir) WriteFile(ctx context.Context, name string, write func(io.Writer) error) error {
	file, err := d.Create(ctx, name)
	if err != nil {
		return err
	}
	err = write(file)
	if closing := file.Close(); err == nil {
		return closing
	}
	return err
}

// Create creates a file, which the caller closes before fill returns.
func (d Dir) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	return d.FS.Create(ctx, path.Join(d.Path, name))
}

func checkVacant(ctx context.Context, fsys storage.FS, dir string) error {
	entry, err := fsys.Stat(ctx, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if !entry.Dir {
		return fault.Usagef("the output %s is a file; choose a new or empty directory", fsys.URL(dir))
	}
	entries, err := fsys.List(ctx, dir)
	if err == nil && len(entries) > 0 {
		return fault.Usagef("the output %s is not empty; choose a new or empty directory", fsys.URL(dir))
	}
	return err
}

// existingAncestor is where output is staged, so that a failure leaves no new parent behind.
func existingAncestor(ctx context.Context, fsys storage.FS, dir string) (string, error) {
	for {
		dir = path.Dir(dir)
		entry, err := fsys.Stat(ctx, dir)
		if err == nil && !entry.Dir {
			return "", fault.Usagef("%s is a file, so the output cannot lie beneath it", fsys.URL(dir))
		}
		if !errors.Is(err, fs.ErrNotExist) || dir == path.Dir(dir) {
			return dir, err
		}
	}
}
