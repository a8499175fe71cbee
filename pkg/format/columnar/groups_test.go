package columnar_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/format"
	ct "github.com/hivetail/hivetail/pkg/format/columnar/columnartest"
	"github.com/hivetail/hivetail/pkg/testenv"
)

const uncompressed = "output_format_orc_compression_method=none&output_format_parquet_compression_method=none"

func TestThreeGroupsOverSeveralHDFSBlocks(t *testing.T) {
	const query = "SELECT toInt64(number) id, repeat(hex(sipHash128(number)), 8) s FROM numbers(6000)"
	ch, dir := testenv.ClickHouse(t), testenv.HDFS(t)
	want := slices.Repeat(strings.Split(ch.Query(t, fmt.Sprintf(`SELECT format('[{},"{}"]', id, s) FROM (%s)`, query)), "\n"), 3)
	for _, kind := range []string{"ORC", "Parquet"} {
		source, fs := repeated(t, kind, export(t, ch, kind, query, uncompressed), 3), dir.FS(t)
		require.Greater(t, source.Size, int64(4*testenv.BlockSize))
		w, err := fs.Create(t.Context(), dir.Path(kind))
		require.NoError(t, err)
		_, err = io.Copy(w, io.NewSectionReader(source, 0, source.Size))
		require.NoError(t, err)
		require.NoError(t, w.Close())

		entry, err := fs.Stat(t.Context(), dir.Path(kind))
		require.NoError(t, err)
		file, err := fs.Open(t.Context(), entry)
		require.NoError(t, err)
		in := format.Input{ReaderAt: file, Path: entry.Path, Size: file.Size()}
		got, err := ct.Read(t, opener(kind), in, ct.Table(t, "id:bigint,s:string"))
		require.NoError(t, err)
		requireRows(t, want, got)
		require.NoError(t, file.Close())
	}
}

func TestResumingPassesOverWholeGroups(t *testing.T) {
	o, rows := typesTable(t)
	for name, kind := range map[string]string{"types.none.orc": "ORC", "types.none.parquet": "Parquet"} {
		data := ct.Fixture(t, name)
		whole := repeated(t, kind, data, 40)
		for _, from := range []int{30 * len(rows), 31*len(rows) - 1} {
			in := whole
			in.ReaderAt = readerFunc(func(p []byte, offset int64) (int, error) {
				if offset < int64(30*len(data)) {
					return 0, fmt.Errorf("a read at %d, in a group that was done", offset)
				}
				return whole.ReadAt(p, offset)
			})
			o.From.Row = int64(from)
			got, err := ct.Read(t, opener(kind), in, o)
			require.NoError(t, err)
			requireRows(t, slices.Repeat(rows, 40)[from:], got)
		}
	}
}

func TestORCStripesMustAddUpToTheFooter(t *testing.T) {
	const rowsField = 6 << 3
	o, _ := typesTable(t)
	data := string(ct.Fixture(t, "types.none.orc"))
	count := strings.LastIndex(data, string([]byte{rowsField, 0x80 | 300&0x7f, 300 >> 7}))
	_, err := ct.Survive(t, opener("orc"), []byte(data[:count+2]+"\x03"+data[count+3:]), o)
	require.ErrorContains(t, err, "its stripes do not hold the 428 rows that its footer counts")
}
