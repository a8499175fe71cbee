package columnartest

import (
	"io"
	"os"
	"path/filepath"
	"runtime/metrics"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/format/columnar"
)

// The tables of the files in ../testdata.
const (
	TypesTable = "id:int,flag:boolean,tiny:tinyint,small:smallint,spiky:int,falling:bigint,big:bigint,single:float," +
		"wide:double,price:decimal(7,2),amount:decimal(16,4),huge:decimal(38,10),color:string,name:string,raw:binary," +
		"day:date,at:timestamp,grid:array<array<int>>,tags:map<string,array<string>>," +
		"point:struct<x:int,inner:struct<label:string>>,items:array<struct<k:string,v:decimal(5,2)>>,nothing:string"
	ClocksTable = "day:date,at:timestamp"
	RareTable   = "u:uniontype<int,string>,at:timestamp with local time zone,day:date,c:char(4),m:map<int,int>"
	// changedTable reads the files of TypesTable through conversions.
	changedTable = "id:string,flag:int,tiny:boolean,big:decimal(5,1),wide:decimal(9,1),price:double,amount:string,huge:bigint," +
		"color:char(3),name:timestamp,day:varchar(8),at:date,tags:map<int,array<double>>,point:struct<y:int>,added:array<int>"
)

// Fixture reads a file of ../testdata, from a test of any package under pkg/format.
func Fixture(t require.TestingT, name string) []byte {
	data, err := os.ReadFile(filepath.Join("..", "columnar", "testdata", name))
	require.NoError(t, err)
	return data
}

// Fixtures lists the names in ../testdata that match pattern.
func Fixtures(t require.TestingT, pattern string) []string {
	names, err := filepath.Glob(filepath.Join("..", "columnar", "testdata", pattern))
	require.NoError(t, err)
	require.NotEmpty(t, names)
	for i := range names {
		names[i] = filepath.Base(names[i])
	}
	return names
}

// Allocated is the number of bytes that the process allocates while f runs.
func Allocated(f func()) uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	before := sample[0].Value.Uint64()
	f()
	metrics.Read(sample)
	return sample[0].Value.Uint64() - before
}

// Survive reads the start of any bytes as a file. They must give valid chunks or an error with the
// path, within the memory of the largest row. It returns the rows read, and that error.
func Survive(t require.TestingT, open Opener, data []byte, o format.Options) (rows int, err error) {
	const enoughRows = 2000 // a valid file of a few bytes can hold any number
	allocated := Allocated(func() {
		err = Scan(t, open, Input(data), o, func(batch *format.Batch) bool {
			Check(t, batch, o)
			if batch.Rows > 0 {
				spell(batch, batch.Rows-1)
			}
			rows += batch.Rows
			return rows < enoughRows
		})
	})
	require.Less(t, allocated, uint64(2*columnar.MaxRowBytes))
	if err != nil {
		require.True(t, strings.HasPrefix(err.Error(), Path+": "), err)
		require.NotErrorIs(t, err, io.EOF)
	}
	return rows, err
}

// Fuzz mutates the fixtures that match pattern, and gives each error to check.
func Fuzz(f *testing.F, open Opener, pattern string, check func(*testing.T, error)) {
	tables := []format.Options{Table(f, TypesTable), Table(f, changedTable), Table(f, RareTable)}
	for _, name := range Fixtures(f, pattern) {
		for table := range tables {
			f.Add(Fixture(f, name), uint8(table), uint16(1<<16-1))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, table uint8, chunkBytes uint16) {
		o := tables[int(table)%len(tables)]
		o.ChunkBytes = func() int { return 4000 + int(chunkBytes) }
		if _, err := Survive(t, open, data, o); err != nil {
			check(t, err)
		}
	})
}
