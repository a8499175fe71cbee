package chaos

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/colinmarc/hdfs/v2"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/testenv"
)

const (
	sourceDDL = `CREATE TABLE chaos.events (n bigint, word string, small int) PARTITIONED BY (dt string)
ROW FORMAT DELIMITED FIELDS TERMINATED BY ','`
	// The target's small is a UInt8, so a row with tooLarge is rejected.
	tooLarge   = 300
	partitions = 3
)

type row struct {
	n     int
	word  string
	small int
}

// warehouse writes a table on HDFS, and remembers in plain slices what it holds. It shares no code
// with hivetail.
type warehouse struct {
	t      *testing.T
	dir    *testenv.Directory
	random *rand.Rand

	files  [partitions]map[string][]row
	next   int // numbers rows and files
	open   *hdfs.FileWriter
	openIn int
	openAs string
	// rest is the end of a line whose start has been flushed.
	rest string
}

func newWarehouse(t *testing.T, random *rand.Rand, dir *testenv.Directory) *warehouse {
	w := &warehouse{t: t, dir: dir, random: random}
	for dt := range w.files {
		w.files[dt] = map[string][]row{}
		require.NoError(t, dir.Client.MkdirAll(w.path(dt), 0o755))
	}
	return w
}

func (w *warehouse) path(dt int, beneath ...string) string {
	return w.dir.Path(fmt.Sprint("dt=", dt), path.Join(beneath...))
}

// draw makes rows, a fifth of which repeat a recent or an old one, perhaps of another partition.
func (w *warehouse) draw(count int) (rows []row, text string) {
	var lines strings.Builder
	for range count {
		w.next++
		n := w.next
		switch w.random.IntN(10) {
		case 0:
			n = 1 + w.random.IntN(w.next)
		case 1:
			n = max(w.next-w.random.IntN(500), 1)
		}
		r := row{n, fmt.Sprint("词", n%37), n % 200}
		if n%499 == 0 {
			r.small = tooLarge
		}
		rows = append(rows, r)
		fmt.Fprintf(&lines, "%d,%s,%d\n", r.n, r.word, r.small)
	}
	return rows, lines.String()
}

func (w *warehouse) name() string {
	w.next++
	return fmt.Sprintf("part-%09d", w.next)
}

func (w *warehouse) create(path, text string) {
	file, err := w.dir.Client.Create(path)
	require.NoError(w.t, err)
	_, err = file.Write([]byte(text))
	require.NoError(w.t, err)
	require.NoError(w.t, testenv.CloseHDFS(file))
}

// addFile adds a whole file to some partition.
func (w *warehouse) addFile() {
	dt, name := w.random.IntN(partitions), w.name()
	rows, text := w.draw(200 + w.random.IntN(1500))
	w.create(w.path(dt, "."+name), text)
	require.NoError(w.t, w.dir.Client.Rename(w.path(dt, "."+name), w.path(dt, name)))
	w.files[dt][name] = rows
}

// extend flushes rows to a file that it keeps open, and stops in the middle of the last.
func (w *warehouse) extend() {
	if w.open == nil {
		var err error
		w.openIn, w.openAs = w.random.IntN(partitions), w.name()
		w.open, err = w.dir.Client.Create(w.path(w.openIn, w.openAs))
		require.NoError(w.t, err)
	}
	rows, text := w.draw(20 + w.random.IntN(300))
	cut := len(text) - 1 - w.random.IntN(6)
	_, err := w.open.Write([]byte(w.rest + text[:cut]))
	require.NoError(w.t, err)
	require.NoError(w.t, w.open.Sync())
	w.rest = text[cut:]
	w.files[w.openIn][w.openAs] = append(w.files[w.openIn][w.openAs], rows...)
}

func (w *warehouse) closeFile() {
	if w.open == nil {
		return
	}
	_, err := w.open.Write([]byte(w.rest))
	require.NoError(w.t, err)
	require.NoError(w.t, testenv.CloseHDFS(w.open))
	w.open, w.rest = nil, ""
}

// overwrite does what INSERT OVERWRITE does: it stages new files, deletes the old and moves the new in.
func (w *warehouse) overwrite(dt int) {
	w.closeFile()
	staging := ".hive-staging_" + w.name()
	require.NoError(w.t, w.dir.Client.Mkdir(w.path(dt, staging), 0o755))
	files := map[string][]row{}
	for range 1 + w.random.IntN(3) {
		name := w.name()
		rows, text := w.draw(200 + w.random.IntN(1500))
		w.create(w.path(dt, staging, name), text)
		files[name] = rows
	}
	for name := range w.files[dt] {
		require.NoError(w.t, w.dir.Client.Remove(w.path(dt, name)))
	}
	for name := range files {
		require.NoError(w.t, w.dir.Client.Rename(w.path(dt, staging, name), w.path(dt, name)))
	}
	require.NoError(w.t, w.dir.Client.Remove(w.path(dt, staging)))
	w.files[dt] = files
}

// outcome is what a pipeline makes of the table, each list in order.
type outcome struct {
	Rows, Counts, Rejects []string
}

func (w *warehouse) expected() outcome {
	var want outcome
	for dt, files := range w.files {
		distinct, counts := map[row]bool{}, map[string]int{}
		for name, rows := range files {
			for i, r := range rows {
				if r.small == tooLarge {
					want.Rejects = append(want.Rejects, fmt.Sprintf("dt=%d %s %d", dt, name, i+1))
					continue
				}
				distinct[r] = true
				counts[r.word]++
			}
		}
		for r := range maps.Keys(distinct) {
			want.Rows = append(want.Rows, fmt.Sprintf("%d\t%d\t%s\t%d", dt, r.n, r.word, r.small))
		}
		for word, count := range counts {
			want.Counts = append(want.Counts, fmt.Sprintf("%d\tword\t%s\t%d", dt, word, count))
		}
	}
	want.sort()
	return want
}

func (o *outcome) sort() {
	slices.Sort(o.Rows)
	slices.Sort(o.Counts)
	slices.Sort(o.Rejects)
}
