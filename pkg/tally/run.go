package tally

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"slices"
	"sort"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/spill"
)

// A page is entries in the order of their keys. An entry is three uvarints and some bytes: how much
// of the key before it it shares, the length of the rest, its count, and that rest. The first entry
// of a page shares nothing.

var errPage = errors.New("a page of counts is damaged")

// Run is keys and their counts, sorted, in memory. It never changes.
type Run struct {
	pages [][]byte
	bytes int64
}

// Pages gives a run's pages one by one, and then nil. A page is valid until the next call.
type Pages func() ([]byte, error)

// Bytes is the size of the run's pages.
func (r *Run) Bytes() int64 { return r.bytes }

// Pages starts at the page where the first key that is at least from may lie.
func (r *Run) Pages(from []byte) Pages {
	after := sort.Search(len(r.pages), func(i int) bool {
		_, first, _, _ := readEntry(r.pages[i])
		return bytes.Compare(first, from) > 0
	})
	pages := r.pages[max(after-1, 0):]
	return func() ([]byte, error) {
		if len(pages) == 0 {
			return nil, nil
		}
		page := pages[0]
		pages = pages[1:]
		return page, nil
	}
}

func (r *Run) add(page []byte) {
	r.pages = append(r.pages, page)
	r.bytes += int64(len(page))
}

// readEntry reads the entry that a page starts with. Its size is 0 if it is damaged.
func readEntry(page []byte) (shared int, rest []byte, count int64, size int) {
	var numbers [3]uint64
	for i := range numbers {
		v, n := binary.Uvarint(page[size:])
		if n <= 0 || v >= 1<<62 {
			return 0, nil, 0, 0
		}
		numbers[i], size = v, size+n
	}
	if numbers[1] > uint64(len(page)-size) {
		return 0, nil, 0, 0
	}
	end := size + int(numbers[1])
	return int(numbers[0]), page[size:end], int64(numbers[2]), end
}

// fullPage is a little short, which lets most pages fit an allocation of PageBytes.
const fullPage = spill.PageBytes - 64

// pageWriter packs entries, given in order, into pages.
type pageWriter struct {
	emit    func(last, page []byte) error // may not keep either
	page    []byte
	last    []byte
	entries int
	err     error
}

func (r *Run) writer() *pageWriter {
	return &pageWriter{emit: func(_, page []byte) error {
		r.add(bytes.Clone(page))
		return nil
	}}
}

func (w *pageWriter) add(key []byte, count int64) {
	w.entries++
	shared := sharedPrefix(w.last, key)
	rest := key[shared:]
	if uint64(shared|len(rest))|uint64(count) < 0x80 {
		w.page = append(w.page, byte(shared), byte(len(rest)), byte(count))
	} else {
		w.page = binary.AppendUvarint(w.page, uint64(shared))
		w.page = binary.AppendUvarint(w.page, uint64(len(rest)))
		w.page = binary.AppendUvarint(w.page, uint64(count))
	}
	w.page = append(w.page, rest...)
	w.last = append(w.last[:shared], rest...)
	if len(w.page) >= fullPage {
		w.endPage()
	}
}

// addWord is add for the key of a word, among keys that are all words or NULL.
func (w *pageWriter) addWord(word uint64, count int64) {
	if len(w.last) != 1+wordBytes || count >= 0x80 {
		var key [1 + wordBytes]byte
		w.add(appendWord(key[:0], word), count)
		return
	}
	w.entries++
	same := bits.LeadingZeros64(binary.BigEndian.Uint64(w.last[1:])^word) / 8
	binary.BigEndian.PutUint64(w.last[1:], word)
	page := binary.BigEndian.AppendUint64(append(w.page, byte(1+same), byte(wordBytes-same), byte(count)), word<<(8*same&63))
	if w.page = page[:len(page)-same]; len(w.page) >= fullPage {
		w.endPage()
	}
}

func (w *pageWriter) endPage() {
	if len(w.page) > 0 && w.err == nil {
		w.err = w.emit(w.last, w.page)
	}
	w.page, w.last = w.page[:0], w.last[:0]
}

// copy writes the rest of a stream, and ends the last page.
func (w *pageWriter) copy(s *Stream) error {
	for w.err == nil && s.Next() {
		w.add(s.Key(), s.Count())
	}
	w.endPage()
	return errors.Join(s.Err(), w.err)
}

func sharedPrefix(a, b []byte) int {
	n, i := min(len(a), len(b)), 0
	for ; i+8 <= n; i += 8 {
		if diff := binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:]); diff != 0 {
			return i + bits.TrailingZeros64(diff)/8
		}
	}
	for i < n && a[i] == b[i] {
		i++
	}
	return i
}

// Append appends the run in the form that travels: each page after its length as a uvarint, and
// then a zero, so that a run cut short is never taken for a whole one.
func (r *Run) Append(dst []byte) []byte {
	for _, page := range r.pages {
		dst = appendPage(dst, page)
	}
	return append(dst, 0)
}

func appendPage(dst, page []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(page))), page...)
}

// Send writes the rest of the stream as Run.Append would.
func (s *Stream) Send(to io.Writer) error {
	var framed []byte
	w := pageWriter{emit: func(_, page []byte) error {
		framed = appendPage(framed[:0], page)
		_, err := to.Write(framed)
		return err
	}}
	if err := w.copy(s); err != nil {
		return err
	}
	_, err := to.Write([]byte{0})
	return err
}

// Receive reads what Run.Append or Stream.Send wrote.
func Receive(from *bufio.Reader) Pages {
	var page []byte
	return func() ([]byte, error) {
		size, err := binary.ReadUvarint(from)
		if err == nil && size == 0 {
			return nil, nil
		}
		// The page grows as its bytes arrive, so a damaged length allocates little.
		for page = page[:0]; err == nil && uint64(len(page)) < size; {
			have, more := len(page), int(min(size-uint64(len(page)), 1<<20))
			page = slices.Grow(page, more)[:have+more]
			_, err = io.ReadFull(from, page[have:])
		}
		if err != nil {
			return nil, fault.Unavailablef("the counts were cut short on their way; ask again: %w", err)
		}
		return page, nil
	}
}

// ParseRun is the inverse of Run.Append. It returns what follows the run, and keeps none of encoded.
func ParseRun(encoded []byte) (*Run, []byte, error) {
	r := new(Run)
	for {
		size, n := binary.Uvarint(encoded)
		if n <= 0 || size > uint64(len(encoded)-n) {
			return nil, nil, errPage
		}
		page, rest := encoded[n:n+int(size)], encoded[n+int(size):]
		if size == 0 {
			return r, rest, nil
		}
		r.add(bytes.Clone(page))
		encoded = rest
	}
}
