// Package text reads Hive's text tables: LazySimpleSerDe, OpenCSVSerde and JsonSerDe.
//
// Lines cuts a file into blocks of whole lines, and is the only serial step. A block is decoded in
// runs that fit the processor's cache: a splitter finds the bounds of a run's fields, and then one
// builder for each selected column takes its fields in a tight loop.
package text

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/format/codec"
	"github.com/hivetail/hivetail/pkg/hive"
)

const (
	hcatalogJSONSerDe = "org.apache.hive.hcatalog.data.JsonSerDe"

	headerProperty = "skip.header.line.count"
	footerProperty = "skip.footer.line.count"
)

// Supports reports whether Open knows the SerDe with this Java class name.
func Supports(serde string) bool {
	switch serde {
	case hive.LazySimpleSerDe, hive.OpenCSVSerDe, hive.JSONSerDe, hcatalogJSONSerDe:
		return true
	}
	return false
}

// Tailable reports whether a file can be read while it grows, and resumed at an exact offset.
// Other files are resumed by row, and Options.Growing has no effect on them.
func Tailable(path string, properties map[string]string) bool {
	_, footer, err := skippedLines(properties)
	return err == nil && footer == 0 && !codec.Compressed(path)
}

func skippedLines(properties map[string]string) (header, footer int, err error) {
	if end, ok := properties["textinputformat.record.delimiter"]; ok && end != "\n" {
		return 0, 0, fmt.Errorf("textinputformat.record.delimiter is %q, but only LF, CR and CRLF can end a row", end)
	}
	var counts [2]int
	for i, name := range []string{headerProperty, footerProperty} {
		if text, ok := properties[name]; ok {
			if counts[i], err = strconv.Atoi(strings.TrimSpace(text)); err != nil {
				return 0, 0, fmt.Errorf("the table's %s is %q; set it to a number", name, text)
			}
		}
	}
	return max(counts[0], 0), max(counts[1], 0), nil
}

// Open reads a text file of a table that uses the SerDe with this Java class name.
func Open(in format.Input, o format.Options, serde string) (format.Reader, error) {
	d, err := newDecoder(o, serde)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Path, err)
	}
	lines, err := OpenLines(in, o)
	if err != nil {
		return nil, err
	}
	return &reader{lines, d, o.ChunkBytes}, nil
}

type reader struct {
	*Lines
	decoder    *decoder
	chunkBytes func() int
}

func (r *reader) Next() (format.Chunk, error) {
	size := min(r.chunkBytes(), MaxLineBytes)
	// Short lines under a wide table decode to much more than their text.
	block, err := r.Lines.Next(size, 4*size/r.decoder.rowBytes)
	if err != nil {
		return format.Chunk{}, err
	}
	decode := func() (*format.Batch, error) {
		defer block.Release()
		batch, err := r.decoder.decode(block)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.path, err)
		}
		return batch, nil
	}
	return format.Chunk{Start: block.Start, End: block.End, Decode: decode}, nil
}
