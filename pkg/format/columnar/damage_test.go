package columnar_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/format/columnar"
	ct "github.com/hivetail/hivetail/pkg/format/columnar/columnartest"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestCutShortFileIsAnError(t *testing.T) {
	o, _ := typesTable(t)
	for _, name := range []string{"types.none.orc", "types.zlib.orc", "types.none.parquet"} {
		data := ct.Fixture(t, name)
		for size := len(data) - 1; size > 4; size -= 1 + (len(data)-size)/500 {
			_, err := ct.Survive(t, opener(name), data[:size], o)
			require.ErrorIs(t, err, columnar.ErrDamaged, "%s cut to %d", name, size)
		}
	}
}

func TestChangedBytesNeverLoseRows(t *testing.T) {
	o, want := typesTable(t)
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range typesFiles(t) {
		sound := ct.Fixture(t, name)
		for i := range 30 {
			data := bytes.Clone(sound)
			at := random.IntN(len(data))
			if i%2 == 0 {
				at = len(data) - 1 - at/8 // the metadata
			}
			data[at] ^= byte(1 + random.IntN(255))
			rows, err := ct.Survive(t, opener(name), data, o)
			if err == nil {
				require.Len(t, want, rows, "%s at %d", name, at)
			} else if strings.HasSuffix(name, "orc") {
				require.NotErrorAs(t, err, new(runtime.Error), "%s at %d", name, at)
			}
		}
	}
}

func TestParquetChecksumsAreVerified(t *testing.T) {
	o, _ := typesTable(t)
	data := bytes.Replace(ct.Fixture(t, "types.snappy.parquet"), []byte("thirty"), []byte("THIRTY"), 1)
	_, err := ct.Survive(t, opener("parquet"), data, o)
	require.ErrorContains(t, err, "checksum")
}

func TestResumingPastTheEndIsAnError(t *testing.T) {
	o, rows := typesTable(t)
	o.From.Row = int64(len(rows) + 1)
	_, err := ct.Survive(t, opener("orc"), ct.Fixture(t, "types.zlib.orc"), o)
	require.ErrorContains(t, err, "the file has changed")
}

type readerFunc func(p []byte, offset int64) (int, error)

func (f readerFunc) ReadAt(p []byte, offset int64) (int, error) { return f(p, offset) }

func TestFailedReadIsAnOutageAndNotDamage(t *testing.T) {
	ch := testenv.ClickHouse(t)
	for _, kind := range []string{"ORC", "Parquet"} {
		data := export(t, ch, kind, "SELECT randomString(10000) s FROM numbers(3500)", "") // too long for one read
		for _, cause := range []error{fault.Unavailablef("the datanode is down: %w", io.EOF), io.EOF} {
			for sound := 0; ; sound++ {
				reads := 0
				in := ct.Input(data)
				in.ReaderAt = readerFunc(func(p []byte, offset int64) (int, error) {
					if reads++; reads > sound {
						return 0, cause
					}
					return copy(p, data[offset:]), nil
				})
				err := ct.Scan(t, opener(kind), in, ct.Table(t, "s:binary"), func(*format.Batch) bool { return true })
				if reads <= sound {
					require.NoError(t, err)
					require.Greater(t, reads, 2)
					break
				}
				require.NotErrorIs(t, err, io.EOF)
				require.Equal(t, fault.IsUnavailable(cause), fault.IsUnavailable(err), err)
				require.NotEqual(t, fault.IsUnavailable(cause), errors.Is(err, columnar.ErrDamaged), err)
			}
		}
	}
}
