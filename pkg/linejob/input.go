// Package linejob holds the two jobs that copy text line by line, without decoding its fields:
// cleaning lines, and numbering them.
package linejob

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"path"
	"strings"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/format/text"
	"github.com/hivetail/hivetail/pkg/ordered"
	"github.com/hivetail/hivetail/pkg/storage"
)

// blockBytes keeps a block and what is made of it in the processor's cache.
const blockBytes = 256 << 10

// Place is a path on a file system.
type Place struct {
	FS   storage.FS
	Path string
}

func (p Place) String() string { return p.FS.URL(p.Path) }

// Progress is told how many of the input's bytes are done. It may be nil.
type Progress func(done, total int64)

// input is a file to read.
type input struct {
	fs         storage.FS
	entry      storage.Entry
	properties map[string]string
	content    []byte // of a small file, once fetched
}

func hidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

// listInputs finds a file, or the files beneath a directory that Hadoop would read.
func listInputs(ctx context.Context, at Place) ([]input, error) {
	root, err := at.FS.Stat(ctx, at.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Usagef("the input %s does not exist; give a file or a directory", at)
	} else if err != nil {
		return nil, err
	}
	var inputs []input
	seen := map[storage.FileID]bool{} // links can lead in a circle
	var walk func(storage.Entry) error
	walk = func(entry storage.Entry) error {
		if !entry.Dir {
			inputs = append(inputs, input{fs: at.FS, entry: entry})
			return nil
		}
		if seen[entry.ID] {
			return nil
		}
		seen[entry.ID] = true
		defer delete(seen, entry.ID)
		entries, err := at.FS.List(ctx, entry.Path)
		for _, e := range entries {
			if err == nil && !hidden(path.Base(e.Path)) && !strings.HasSuffix(e.Path, "._COPYING_") {
				err = walk(e)
			}
		}
		return err
	}
	err = walk(root)
	return inputs, err
}

// piece is a block of lines from one of the inputs.
type piece struct {
	text.Block
	input  int
	before int64 // lines in all earlier pieces
}

// readPieces emits the inputs' lines in order, and no empty piece.
func readPieces(ctx context.Context, inputs []input, progress Progress, emit func(piece) error) error {
	var done, total, before int64
	for _, in := range inputs {
		total += in.entry.Size
	}
	fetch := func(_ int, in input) (_ input, err error) {
		in.content, err = storage.ReadIfSmall(ctx, in.fs, in.entry)
		return in, err
	}
	current := 0
	return ordered.Map(ctx, storage.Fetchers, ordered.Each(inputs), fetch, func(in input) error {
		err := in.eachBlock(ctx, func(b text.Block) error {
			if progress != nil {
				progress(done+min(b.End.Offset, in.entry.Size), total)
			}
			if b.Rows() == 0 {
				b.Release()
				return nil
			}
			p := piece{b, current, before}
			before += int64(b.Rows())
			return emit(p)
		})
		current, done = current+1, done+in.entry.Size
		return err
	})
}

func (in input) eachBlock(ctx context.Context, visit func(text.Block) error) (err error) {
	source := format.Input{ReaderAt: bytes.NewReader(in.content), Path: in.fs.URL(in.entry.Path), Size: int64(len(in.content))}
	if in.content == nil {
		var file storage.File
		if file, err = in.fs.Open(ctx, in.entry); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		source.ReaderAt, source.Size = file, file.Size()
	}
	lines, err := text.OpenLines(source, format.Options{Properties: in.properties})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lines.Close()) }()
	for {
		block, err := lines.Next(blockBytes, math.MaxInt)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(block)
		}
		if err != nil {
			return err
		}
	}
}
