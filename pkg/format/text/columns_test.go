package text

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/hive"
)

func TestSelectedColumnsEqualAPlainSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		tb := lazyTable(t, "a string, b string, c string, d string").chunked(100 << random.IntN(12))
		tb.Select = random.Perm(4)[:random.IntN(5)]
		width, ragged, values, padding := 1+random.IntN(6), random.IntN(3)*random.IntN(2), 1<<random.IntN(14), 1+random.IntN(40)
		var content strings.Builder
		var want []string
		for range random.IntN(1500) {
			fields := make([]string, width+random.IntN(1+ragged))
			for i := range fields {
				if v := random.IntN(values); v%11 == 1 {
					fields[i] = `\N`
				} else {
					fields[i] = strings.Repeat("é", v%padding/2) + strconv.Itoa(v)[one(v%7 == 0):]
				}
			}
			content.WriteString(strings.Join(fields, "|") + "\n")
			var row []string
			for _, c := range tb.Select {
				if c >= len(fields) || fields[c] == `\N` {
					row = append(row, "null")
				} else {
					row = append(row, `"`+fields[c]+`"`)
				}
			}
			want = append(want, strings.Join(row, ","))
		}
		require.Equal(t, want, tb.read(t, content.String()).rows)
	})
}

func TestOnlyColumnsThatRepeatBecomeDictionaries(t *testing.T) {
	var content strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&content, "city %d|device %d|\\N\n", i%30, i)
	}
	for _, b := range lazyTable(t, "city string, device string, nothing string").chunked(100_000).read(t, content.String()).batches {
		city, nothing := column.TextOf(b.Columns[0]), column.TextOf(b.Columns[2])
		require.Equal(t, 30, city.Entries())
		require.Equal(t, arrow.STRING, b.Columns[1].DataType().ID())
		require.Equal(t, 1, nothing.Entries())
	}
}

func TestADictionarysEntriesAreSettled(t *testing.T) {
	got := lazyTable(t, "v varchar(2), s string").read(t, strings.Repeat("abc|\xff\nx|y\nabd|\xfe\n", 100))
	require.Equal(t, []string{"\"ab\",\"\ufffd\"", `"x","y"`, "\"ab\",\"\ufffd\""}, got.rows[:3])
	for _, c := range got.batches[0].Columns {
		require.Equal(t, arrow.DICTIONARY, c.DataType().ID())
	}
}

func TestChunksDecodeConcurrentlyAfterTheReaderIsClosed(t *testing.T) {
	r, err := lazyTable(t, "s string, n bigint").chunked(1000).open(strings.Repeat("a|3\n", 10_000))
	require.NoError(t, err)
	var chunks []format.Chunk
	for chunk, err := r.Next(); !errors.Is(err, io.EOF); chunk, err = r.Next() {
		require.NoError(t, err)
		chunks = append(chunks, chunk)
	}
	require.NoError(t, r.Close())
	var group errgroup.Group
	for _, chunk := range chunks {
		group.Go(func() error {
			batch, err := chunk.Decode()
			if err != nil {
				return err
			}
			defer batch.Release()
			text := column.TextOf(batch.Columns[0])
			for row, n := range column.Values[int64](batch.Columns[1].Data()) {
				if n != 3 || string(text.Row(row)) != "a" {
					return fmt.Errorf("row %d is wrong", row)
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	require.EqualValues(t, 10_000, chunks[len(chunks)-1].End.Row)
}

func TestLineRulesApplyBeforeTheSplit(t *testing.T) {
	tb := lazyTable(t, "a string, b string", "field.delim", " ")
	tb.Clean = format.LineRules{CollapseWhitespace: true, Fields: 2}
	got := tb.read(t, " a \t b \n one\n\na b c\n")
	require.Equal(t, []string{`"a","b"`, `"",null`, `"",null`, `"",null`}, got.rows, "a dropped line is empty")
	require.Equal(t, []format.DroppedLine{
		{Row: 1, Text: " one", Reason: "clean.fields is 2, and the line has 1"},
		{Row: 2, Text: "", Reason: "clean.fields is 2, and the line has 0"},
		{Row: 3, Text: "a b c", Reason: "clean.fields is 2, and the line has 3"},
	}, got.batches[0].Dropped)

	tb.Properties["field.delim"] = "\t"
	require.Equal(t, []string{`"a b","c"`}, tb.read(t, "\ta   b \t c\n").rows)

	tb = newTable(t, hive.OpenCSVSerDe, "a string, b string")
	tb.Clean.Fields = 2
	require.Empty(t, tb.read(t, `"a,b",c`).batches[0].Dropped)
}

func TestAnotherDelimiterIsNamedOnlyOnGoodEvidence(t *testing.T) {
	for content, want := range map[string]string{
		"1,a,b\n2,c,d\n":                 ",",
		"1;a;b\n\n2;c, d;e\n":            ";",
		strings.Repeat("1 a b\n", 5):     " ",
		"1,a,b\n2\tc\td\n":               "",
		"only one column\nsome, text\n":  "",
		"1\n2\n":                         "",
		"\n\n":                           "",
		"a,b,c,d,e,f,g\na,b,c,d,e,f,g\n": "",
	} {
		require.Equal(t, want, lazyTable(t, "n int, a string, b string", "field.delim", "\t").read(t, content).batches[0].LikelyDelimiter, "%q", content)
	}
	require.Empty(t, lazyTable(t, "line string").read(t, "1,a\n").batches[0].LikelyDelimiter)
}
