package storage_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func BenchmarkHDFS(b *testing.B) {
	dir := testenv.OwnHDFS(b, devstack.HDFSOptions{})
	p := place{dir.FS(b), dir.Dir}
	piece := noise(4<<20 + 1)
	pieces := slices.Repeat([][]byte{piece}, 64)
	entry, small := p.write(b, "large", pieces...), p.write(b, "small", piece[:100])

	read := func(entry storage.Entry) func(*testing.B) {
		return func(b *testing.B) {
			b.SetBytes(entry.Size)
			for b.Loop() {
				file, err := p.Open(b.Context(), entry)
				require.NoError(b, err)
				buffer := piece[:min(int64(len(piece)), entry.Size)]
				for offset := int64(0); offset < entry.Size; offset += int64(len(buffer)) {
					_, err := file.ReadAt(buffer, offset)
					require.NoError(b, err)
				}
				require.NoError(b, file.Close())
			}
		}
	}
	b.Run("read", read(entry))
	b.Run("open", read(small))
	b.Run("write", func(b *testing.B) {
		b.SetBytes(entry.Size)
		for b.Loop() {
			require.NoError(b, p.RemoveAll(b.Context(), p.write(b, "copy", pieces...).Path))
		}
	})
}

func BenchmarkLocalList(b *testing.B) {
	p := place{storage.Local(), b.TempDir()}
	for i := range 5000 {
		p.write(b, fmt.Sprint(i))
	}
	for b.Loop() {
		_, err := p.List(b.Context(), p.dir)
		require.NoError(b, err)
	}
}
