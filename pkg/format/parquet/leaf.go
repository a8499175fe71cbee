package parquet

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/format/columnar"
)

// store holds a leaf's values from when their page is decoded until their rows are taken.
type store interface {
	// reset forgets a row group's dictionary.
	reset()
	// setDictionary copies what it needs.
	setDictionary(data []byte, entries int) error
	// startPage returns the bytes to allow for one of the page's values.
	startPage(p *dataPage) (valueBytes int, err error)
	// decode adds the next n values of the page.
	decode(n int) error
	// size is that of the values held, in bytes.
	size() int
	// take makes an array of the first m.Valid values, and drops them.
	take(m columnar.Mask) (arrow.Array, error)
}

// leaf reads one of the file's own columns: levels that give the shape of each row, and values.
type leaf struct {
	index          int
	maxRep, maxDef byte
	store          store // nil if only the levels are wanted

	pages      pages
	page       dataPage
	valueBytes int
	levelsLeft int64 // of the row group, not yet decoded
	rowsLeft   int64 // of the row group, not yet taken

	reps, defs []byte // decoded and not yet dropped; reps is empty if maxRep is 0
	rows       int    // that start in those levels
	taken      int    // levels of the rows being taken
	lastSize   int    // when rows were last taken
}

// start goes on to a row group, in which the leaf has so many levels and rows.
func (l *leaf) start(levels, rows int64) {
	l.page, l.levelsLeft, l.rowsLeft = dataPage{}, levels, rows
	if l.store != nil {
		l.store.reset()
	}
}

// wholeRows is the number of rows that are known to have ended.
func (l *leaf) wholeRows() int {
	if l.maxRep > 0 && l.levelsLeft > 0 {
		return max(l.rows-1, 0)
	}
	return l.rows
}

func (l *leaf) size() int {
	if l.store == nil {
		return len(l.defs)
	}
	return max(len(l.defs), l.store.size())
}

// prepare decodes until it has rows rows, or at least one and budget bytes.
func (l *leaf) prepare(rows, budget int) (int, error) {
	const lookAhead = 256 // levels
	for l.wholeRows() < rows && (l.wholeRows() == 0 || l.size() < budget) {
		if l.size() > columnar.MaxRowBytes {
			return 0, columnar.TooLarge("a row", columnar.MaxRowBytes)
		}
		if l.wholeRows() == 0 && len(l.defs) > columnar.MaxRowElements {
			return 0, columnar.TooManyElements()
		}
		for l.page.left == 0 {
			if err := l.nextPage(); err != nil {
				return 0, err
			}
		}
		n := rows - l.wholeRows()
		if l.maxRep > 0 {
			n = max(n, lookAhead)
		}
		if err := l.decode(min(n, l.page.left, max(budget/max(l.valueBytes, 1), 1))); err != nil {
			return 0, err
		}
	}
	if int64(l.rows) > l.rowsLeft {
		return 0, columnar.Damagedf("a column has more rows than its row group")
	}
	return min(rows, l.wholeRows()), nil
}

func (l *leaf) nextPage() error {
	if l.levelsLeft == 0 {
		return endsEarly()
	}
	page, err := l.pages.next()
	if err != nil {
		return err
	}
	if page.kind == dictionaryPage {
		if l.store == nil {
			return nil
		}
		return l.store.setDictionary(page.data, page.count())
	}
	if int64(page.count()) > l.levelsLeft {
		return columnar.Damagedf("a page has more values than its column")
	}
	if l.page, err = splitPage(&page, l.maxRep, l.maxDef); err != nil || l.store == nil {
		return err
	}
	l.valueBytes, err = l.store.startPage(&l.page)
	return err
}

// decode adds the next n levels of the page, and their values.
func (l *leaf) decode(n int) error {
	l.page.left -= n
	l.levelsLeft -= int64(n)
	defs := extend(&l.defs, n)
	if l.maxDef == 0 {
		clear(defs)
	} else if err := l.page.defs.read(defs); err != nil {
		return err
	}
	values := bytes.Count(defs, []byte{l.maxDef})
	if values < n && slices.Max(defs) > l.maxDef {
		return badLevels()
	}
	if l.maxRep == 0 {
		l.rows += n
	} else {
		reps := extend(&l.reps, n)
		if err := l.page.reps.read(reps); err != nil {
			return err
		}
		if l.reps[0] != 0 || slices.Max(reps) > l.maxRep {
			return badLevels()
		}
		l.rows += bytes.Count(reps, []byte{0})
	}
	if l.store == nil || values == 0 {
		return nil
	}
	return l.store.decode(values)
}

func badLevels() error { return columnar.Damagedf("its levels do not match its schema") }

// extend adds n items for the caller to set.
func extend[T any](items *[]T, n int) []T {
	*items = slices.Grow(*items, n)[:len(*items)+n]
	return (*items)[len(*items)-n:]
}

// dropFirst removes n items and keeps the memory.
func dropFirst[T any](items *[]T, n int) { *items = (*items)[:copy(*items, (*items)[n:])] }

// mark finds the levels of the first rows.
func (l *leaf) mark(rows int) {
	l.rows -= rows
	l.rowsLeft -= int64(rows)
	switch {
	case l.maxRep == 0:
		l.taken = rows
	case l.rows == 0:
		l.taken = len(l.reps)
	default:
		l.taken = len(l.reps)
		for range l.rows {
			l.taken = bytes.LastIndexByte(l.reps[:l.taken], 0)
		}
	}
}

// drop forgets the marked levels.
func (l *leaf) drop() {
	dropFirst(&l.defs, l.taken)
	if l.maxRep > 0 {
		dropFirst(&l.reps, l.taken)
	}
}
