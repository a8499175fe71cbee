package text

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
	"github.com/hivetail/hivetail/pkg/sample"
)

// cpuTime is steadier than the clock on a busy machine.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func benchmarkReading(b *testing.B, tb table, content string, textBytes int) {
	b.SetBytes(int64(textBytes))
	b.ReportAllocs()
	before := cpuTime(b)
	defer func() { b.ReportMetric(float64(b.N*textBytes)/1e6/(cpuTime(b)-before).Seconds(), "MB/cpu-s") }()
	for b.Loop() {
		r, err := tb.open(content)
		require.NoError(b, err)
		for chunk, err := r.Next(); !errors.Is(err, io.EOF); chunk, err = r.Next() {
			require.NoError(b, err)
			batch, err := chunk.Decode()
			require.NoError(b, err)
			batch.Release()
		}
		require.NoError(b, r.Close())
	}
}

func BenchmarkSamples(b *testing.B) {
	for _, c := range []struct {
		name    string
		table   sample.Table
		rows    int64
		columns []string
	}{
		{"ad events", sample.AdEvents(), 200_000, nil},
		{"ad events gzip", sample.AdEvents(), 200_000, nil},
		{"orders two columns", sample.Orders(), 1_000_000, []string{"area", "type"}},
		{"orders unique column", sample.Orders(), 1_000_000, []string{"order_id"}},
		{"orders", sample.Orders(), 1_000_000, nil},
		{"user values", sample.UserValues(), 2_000_000, nil},
	} {
		b.Run(c.name, func(b *testing.B) {
			parsed, err := ddl.Parse([]byte(c.table.DDL("/t")))
			require.NoError(b, err)
			tb := tableOf(parsed).chunked(2 << 20)
			if c.columns != nil {
				tb.Select = nil
			}
			for _, name := range c.columns {
				tb.Select = append(tb.Select, hive.IndexOf(parsed.Columns, name))
			}
			text := c.table.AppendLines(nil, sample.Rows{Count: c.rows})
			content := string(text)
			if strings.HasSuffix(c.name, "gzip") {
				var out bytes.Buffer
				w := gzip.NewWriter(&out)
				_, err := w.Write(text)
				require.NoError(b, errors.Join(err, w.Close()))
				tb.path, content = "/t/file.gz", out.String()
			}
			benchmarkReading(b, tb, content, len(text))
		})
	}
}

func BenchmarkShapes(b *testing.B) {
	var wide []string
	for i := range 150 {
		wide = append(wide, fmt.Sprintf("n%d int, s%d string", i, i))
	}
	for _, c := range []struct{ name, serde, columns, line string }{
		{"300 columns", hive.LazySimpleSerDe, strings.Join(wide, ","), strings.Repeat("%[1]d|s%[2]d|", 150) + "\n"},
		{"long strings", hive.LazySimpleSerDe, "n int, s string", "%[2]d|%[1]d" + strings.Repeat("文 text", 500) + "\n"},
		{"CRLF", hive.LazySimpleSerDe, "n int, s string", "%d|a value of %d\r\n"},
		{"times", hive.LazySimpleSerDe, "t timestamp, d date, f double, m decimal(9,2)", "2024-03-04 05:06:07|2024-03-04|%[1]d.%[2]d|%[1]d.%[2]d\n"},
		{"nested", hive.LazySimpleSerDe, "a array<int>, m map<string,string>", "%[1]d\x02%[2]d\x027|first\x03%[1]d\x02second\x03%[2]d\n"},
		{"CSV", hive.OpenCSVSerDe, "a string, b string, c string", `"%d","a value of %d","北京市, 中国"` + "\n"},
		{"JSON", hive.JSONSerDe, "id bigint, name string, tags array<string>", `{"id":%d,"name":"a value of %d","tags":["red","green"]}` + "\n"},
	} {
		b.Run(c.name, func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 2))
			var text []byte
			for len(text) < 32<<20 {
				text = fmt.Appendf(text, c.line, random.IntN(1e6), random.IntN(100))
			}
			benchmarkReading(b, newTable(b, c.serde, c.columns).chunked(2<<20), string(text), len(text))
		})
	}
}
