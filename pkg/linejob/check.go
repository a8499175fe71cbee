package linejob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"

	"github.com/hivetail/hivetail/pkg/ordered"
	"github.com/hivetail/hivetail/pkg/outdir"
)

// numberedFile is one output file. Its rows are counted in the bytes that are written, and its
// first and last IDs are read back from storage, so the check shares nothing with the numbering.
type numberedFile struct {
	name            string
	size, lastLine  int64 // in bytes
	rows            int64
	firstID, lastID int64
}

func (f *numberedFile) write(ctx context.Context, dir outdir.Dir, pieces <-chan numberedPiece, ahead lead) error {
	err := dir.WriteFile(ctx, f.name, func(out io.Writer) error {
		return ordered.Drain(ctx, pieces, func(p numberedPiece) error {
			defer ahead.release(p)
			f.rows += int64(bytes.Count(p.text, []byte("\n")))
			f.lastLine = f.size + int64(bytes.LastIndexByte(p.text[:len(p.text)-1], '\n')+1)
			f.size += int64(len(p.text))
			_, err := out.Write(p.text)
			return err
		})
	})
	if err != nil {
		return err
	}
	return f.check(ctx, dir)
}

func (f *numberedFile) check(ctx context.Context, dir outdir.Dir) (err error) {
	entry, err := dir.FS.Stat(ctx, path.Join(dir.Path, f.name))
	if err != nil {
		return err
	}
	if entry.Size != f.size {
		return fmt.Errorf("the check failed: %s has %d bytes, but %d were written; nothing was kept", f.name, entry.Size, f.size)
	}
	file, err := dir.FS.Open(ctx, entry)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if f.firstID, err = idAt(file, 0); err != nil {
		return err
	}
	if f.lastID, err = idAt(file, f.lastLine); err != nil {
		return err
	}
	if f.lastID-f.firstID != f.rows-1 {
		return fmt.Errorf("the check failed: %s has %d rows, but the IDs %d to %d; nothing was kept", f.name, f.rows, f.firstID, f.lastID)
	}
	return nil
}

// idAt reads the ID that starts a line, or -1 if there is none.
func idAt(file io.ReaderAt, offset int64) (int64, error) {
	start := make([]byte, prefixRoom)
	if _, err := file.ReadAt(start, offset); err != nil && err != io.EOF {
		return 0, err
	}
	digits := len(start) - len(bytes.TrimLeft(start, "0123456789"))
	if id, err := strconv.ParseInt(string(start[:digits]), 10, 64); err == nil {
		return id, nil
	}
	return -1, nil
}
