package text

import (
	"bytes"
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/hivetail/hivetail/pkg/column"
)

// charsetOf returns the table's encoding, or nil for UTF-8.
func charsetOf(properties map[string]string) (encoding.Encoding, error) {
	declared := properties["serialization.encoding"]
	name := strings.ToLower(strings.TrimSpace(declared))
	switch name { // Java's own aliases
	case "":
		return nil, nil
	case "ms936", "cp936", "euc_cn":
		name = "gbk"
	case "ms950", "cp950":
		name = "big5"
	case "ms949", "cp949":
		name = "euc-kr"
	case "iso8859_1", "iso8859-1", "8859_1", "iso_8859_1":
		name = "iso-8859-1"
	case "ascii":
		name = "us-ascii"
	}
	// The web's index comes second because it takes ISO-8859-1 to mean windows-1252.
	charset, err := ianaindex.IANA.Encoding(name)
	if charset == nil || err != nil {
		charset, err = htmlindex.Get(name)
	}
	if err != nil || !keepsLineEnds(charset) {
		return nil, fmt.Errorf("serialization.encoding %q is not supported; convert the files to UTF-8", declared)
	}
	if charset == unicode.UTF8 {
		return nil, nil
	}
	return charset, nil
}

// keepsLineEnds rules out UTF-16 and EBCDIC: Hadoop cuts lines before anything is decoded.
func keepsLineEnds(charset encoding.Encoding) bool {
	decoded, err := charset.NewDecoder().String("a\r\n")
	return err == nil && decoded == "a\r\n"
}

// transcode turns lines into UTF-8 one by one, so that a broken character cannot take a line end.
func transcode(charset encoding.Encoding, data []byte) (out column.Vector[byte], err error) {
	const maxGrowth = 3 // one byte becomes at most U+FFFD
	decoder := charset.NewDecoder()
	out.Reserve(2*len(data) + Padding)
	for line := range bytes.Lines(data) {
		out.Reserve(maxGrowth*len(line) + Padding)
		decoder.Reset()
		n, _, err := decoder.Transform(out.Items[len(out.Items):cap(out.Items)], line[:len(line)-1], true)
		if err != nil {
			return out, fmt.Errorf("decoding the table's serialization.encoding: %w", err)
		}
		if value := out.Extend(n); bytes.IndexByte(value, '\n') >= 0 {
			return out, fmt.Errorf("the table's serialization.encoding puts a line end inside a row; convert the files to UTF-8")
		}
		out.Push('\n')
	}
	return out, nil
}
