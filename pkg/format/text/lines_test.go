package text

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/format"
)

// modelLines gives the rows of a table with one string column.
func modelLines(content string, header, footer int) (rows []string) {
	lines := regexp.MustCompile(`\r\n|\r|\n`).Split(strings.TrimPrefix(content, byteOrderMark), -1)
	if lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	for i, line := range lines {
		if quoted, _ := json.Marshal(line); i >= header && i < len(lines)-footer {
			rows = append(rows, string(quoted))
		}
	}
	return rows
}

func drawText(t *rapid.T, parts ...string) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 40).Draw(t, "text"), "")
}

func drawLines(t *rapid.T) string {
	return rapid.SampledFrom([]string{"", byteOrderMark}).Draw(t, "start") + drawText(t, "\n", "\r", "\r\n", "a", "北", "longer text")
}

func gzipped(t require.TestingT, content string) string {
	var out bytes.Buffer
	w, err := gzip.NewWriterLevel(&out, gzip.HuffmanOnly)
	require.NoError(t, err)
	_, err = io.WriteString(w, content)
	require.NoError(t, errors.Join(err, w.Close()))
	return out.String()
}

func TestReadingResumesExactlyAfterAnyChunk(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		content, header, footer := drawLines(t), rapid.IntRange(0, 2).Draw(t, "header"), rapid.IntRange(0, 2).Draw(t, "footer")
		want := modelLines(content, header, footer)
		tb := lazyTable(t, "s string", headerProperty, strconv.Itoa(header), footerProperty, strconv.Itoa(footer))
		if rapid.Bool().Draw(t, "compressed") {
			tb.path, content = "/t/file.gz", gzipped(t, content)
		}
		whole := tb.chunked(rapid.IntRange(1, 40).Draw(t, "size")).read(t, content)
		require.Equal(t, want, whole.rows)
		for i, end := range whole.ends {
			tb.From = end
			require.Equal(t, strings.Join(want[end.Row:], "\n"), strings.Join(tb.chunked(7).read(t, content).rows, "\n"))
			require.True(t, i < len(whole.ends)-1 || end.Offset == int64(len(content)), "the last chunk ends with the file")
		}
	})
}

func TestAGrowingFileGivesTheSameRowsWhereverItsFlushesFall(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		content, header := drawLines(t), rapid.IntRange(0, 2).Draw(t, "header")
		tb := lazyTable(t, "s string", headerProperty, strconv.Itoa(header)).chunked(rapid.IntRange(1, 40).Draw(t, "size"))
		var rows []string
		for size, open := 0, true; open; size = min(size+rapid.IntRange(1, 5).Draw(t, "flush"), len(content)) {
			open = size < len(content) || rapid.Bool().Draw(t, "still open")
			tb.Growing = open
			got := tb.read(t, content[:size])
			if rows = append(rows, got.rows...); len(got.ends) > 0 {
				tb.From = got.ends[len(got.ends)-1]
			}
		}
		require.Equal(t, modelLines(content, header, 0), rows)
		require.Equal(t, int64(len(content)), tb.From.Offset)
	})
}

func TestALastLineWaitsForItsEndWhileTheFileIsOpen(t *testing.T) {
	tb := lazyTable(t, "id int, s string", "field.delim", ",")
	tb.Growing = true
	first := tb.read(t, "1,a\n2,b")
	require.Equal(t, []string{`1,"a"`}, first.rows)
	tb.From = first.ends[0]
	require.Empty(t, tb.read(t, "1,a\n2,b").ends)
	tb.Growing = false
	require.Equal(t, []string{`2,"bc"`}, tb.read(t, "1,a\n2,bc\n").rows)
}

func TestAppendingAfterALastLineThatHadNoEnd(t *testing.T) {
	tb := lazyTable(t, "s string")
	tb.From = tb.read(t, "a\nb").ends[0]
	for _, end := range []string{"\n", "\r", "\r\n"} {
		for _, size := range []int{1, 100} {
			require.Empty(t, tb.chunked(size).read(t, "a\nb"+end).rows)
			require.Equal(t, []string{`"c"`}, tb.chunked(size).read(t, "a\nb"+end+"c").rows)
		}
	}
	_, err := tb.tryRead("a\nbc\n")
	require.ErrorIs(t, err, ErrLineExtended)
	_, err = tb.tryRead("a\n")
	require.ErrorContains(t, err, "/t/file: the file has become shorter")
}

func TestOnlyPlainFilesWithoutFootersAreTailable(t *testing.T) {
	require.True(t, Tailable("/t/a.txt", map[string]string{headerProperty: "1", footerProperty: "0"}))
	require.False(t, Tailable("/t/a.txt", map[string]string{footerProperty: "1"}))
	require.False(t, Tailable("/t/a.gz", nil))
}

// trickle serves one byte a read.
type trickle string

func (s trickle) ReadAt(p []byte, offset int64) (int, error) {
	return strings.NewReader(string(s)).ReadAt(p[:1], offset)
}

func TestShortReadsLoseNoRowsAndACutFileIsAnError(t *testing.T) {
	const hadoopSnappy = "\x00\x00\x00\x06" + "\x00\x00\x00\x05\x03\x08a\nb" + "\x00\x00\x00\x05\x03\x08\nc\n"
	tb := lazyTable(t, "s string")
	read := func(path, content string, size int) ([]string, error) {
		r, err := Open(format.Input{ReaderAt: trickle(content), Path: path, Size: int64(size)}, tb.Options, tb.serde)
		if err != nil {
			return nil, err
		}
		got, err := drain(r, format.Position{})
		return got.rows, err
	}
	for path, content := range map[string]string{"/t/a.snappy": hadoopSnappy, "/t/a.gz": gzipped(t, "a\nb\nc\n"), "/t/a": "a\nb\nc\n"} {
		rows, err := read(path, content, len(content))
		require.NoError(t, err)
		require.Equal(t, []string{`"a"`, `"b"`, `"c"`}, rows)
		for cut := range len(content) {
			_, err := read(path, content[:cut], len(content))
			require.ErrorContains(t, err, path+": the file has become shorter")
			if path != "/t/a" {
				_, err = read(path, content[:cut], cut)
				require.ErrorContains(t, err, "cut short")
			}
		}
	}
}

// dropped is a file whose connection breaks.
type dropped struct{}

func (dropped) ReadAt([]byte, int64) (int, error) {
	return 0, fault.Unavailablef("the server hung up: %w", io.EOF)
}

func TestAnOutageIsNotTakenForTheEndOfTheFile(t *testing.T) {
	for _, path := range []string{"/t/a", "/t/a.gz"} {
		lines, err := OpenLines(format.Input{ReaderAt: dropped{}, Path: path, Size: 100}, format.Options{})
		if err == nil {
			_, err = lines.Next(100, 100)
		}
		require.True(t, fault.IsUnavailable(err))
		require.NotErrorIs(t, err, io.EOF)
	}
}

// endless is a file of one letter.
type endless struct{ served int }

func (e *endless) ReadAt(p []byte, _ int64) (int, error) {
	for filled := copy(p, "x"); filled < len(p); {
		filled += copy(p[filled:], p[:filled])
	}
	e.served += len(p)
	return len(p), nil
}

func TestALinePastTheLimitIsRefusedWithoutReadingOn(t *testing.T) {
	var file endless
	lines, err := OpenLines(format.Input{ReaderAt: &file, Path: "/t/a", Size: 1 << 40}, format.Options{})
	require.NoError(t, err)
	_, err = lines.Next(MaxLineBytes, 1)
	require.ErrorContains(t, err, "/t/a: row 1 is longer than the limit of 64 MiB")
	require.Less(t, file.served, 2*MaxLineBytes)
}

func TestALineLongerThanAChunkIsReadWhole(t *testing.T) {
	long := strings.Repeat("x", 5*maxRunBytes)
	got := lazyTable(t, "a string, n int, b string").chunked(4096).read(t, "a|1\n"+long+"|2|b|c\nz")
	require.True(t, strings.Join(got.rows, " ") == `"a",1,null "`+long+`",2,"b" "z",null,null`)
}

func TestShortLinesUnderAWideTableMakeSmallBatches(t *testing.T) {
	got := lazyTable(t, "a char(250), b decimal(38,0)").chunked(4096).read(t, strings.Repeat("\n", 1000))
	require.Len(t, got.rows, 1000)
	for _, b := range got.batches {
		require.LessOrEqual(t, b.Rows*266, 4*4096)
	}
}

func TestElementsPastTheLimitAreRefusedBeforeTheyAreBuilt(t *testing.T) {
	_, err := lazyTable(t, "a array<struct<x:char(255),y:char(255)>>").tryRead(strings.Repeat("\x02", 600_000))
	require.ErrorContains(t, err, "/t/file: rows 1 to 1: the elements of the arrays and maps need more than the limit")
}

func TestAReaderThatFailedGivesNoLaterRows(t *testing.T) {
	tb := lazyTable(t, "s string").chunked(4)
	tb.From = format.Position{Offset: 1, Row: 1}
	r, err := tb.open("abcde\nf\n")
	require.NoError(t, err)
	for range 3 {
		_, err := r.Next()
		require.ErrorIs(t, err, ErrLineExtended)
	}
}

func TestOtherFormatsAreRefusedByName(t *testing.T) {
	tb := lazyTable(t, "s string")
	for content, name := range map[string]string{
		"ORC\x00\x00\x82\xf4\x03\x03ORC\x17":   "ORC",
		"PAR1\x15\x04\x02\x00\x00\x00PAR1":     "Parquet",
		"SEQ\x06\x19org.apache.hadoop.io.Text": "SequenceFile",
		"RCF\x01\x00\x00\x00\x00\x01":          "RCFile",
		"Obj\x01\x04\x16avro.schema":           "Avro",
		gzipped(t, "a"):                        "does not end in .gz",
	} {
		_, err := tb.tryRead(content)
		require.ErrorContains(t, err, name)
	}
	for _, content := range []string{"ORCHID and ORC\n", "PAR1 or else PAR1", "SEQ\x01a", "RCF\x01\x01a", "Obj\x01a", "BZh"} {
		require.Len(t, tb.read(t, content).rows, 1)
	}
	tb.path = "/t/a.lzo"
	_, err := tb.tryRead("a")
	require.ErrorContains(t, err, "/t/a.lzo: the lzo codec is not supported")
}
