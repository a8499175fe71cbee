package ingest

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/record"
)

// judgeOverwrite takes the worker to where it has accepted an overwrite, and read none of it.
func (b *bench) judgeOverwrite() {
	for !b.byName["dt=1"].Replaces {
		b.notice()
		require.NoError(b.t, b.look(b.t.Context()))
	}
}

func TestAReplacementIsNotSealedWithoutAFileThatIsStillOpen(t *testing.T) {
	b := newBench(t, "")
	b.load()
	b.remove("dt=1/old")
	b.write("dt=1/new.gz", b.gzipped("2\n"))
	b.judgeOverwrite()
	b.step()
	b.date("dt=1/new.gz", -time.Hour)
	b.until(func() bool { return len(b.records()) == 6 })
	require.Equal(t, []record.Kind{record.Begin, record.Data, record.Seal}, b.records()[3:])
}

func TestASecondOverwriteMustSettleThoughNothingOfTheFirstWasRead(t *testing.T) {
	b := newBench(t, "")
	b.load()
	b.remove("dt=1/old")
	b.put("dt=1/first", "2\n")
	b.judgeOverwrite()
	require.NoError(t, os.Mkdir(b.path("dt=1/_temporary"), 0o755))
	b.remove("dt=1/first")
	for range 3 {
		b.step()
	}
	require.Len(t, b.records(), 3, "the old rows stay")
	b.put("dt=1/second", "3\n")
	b.remove("dt=1/_temporary")
	b.until(func() bool { return len(b.records()) == 6 })
	require.Equal(t, []record.Kind{record.Begin, record.Data, record.Seal}, b.records()[3:])
}

func TestAPartitionThatMayHaveAPastWaitsForTheTarget(t *testing.T) {
	b := newBench(t, "")
	down := fault.Unavailablef("down")
	b.put("dt=1/old", "1\n")
	b.pastErr = down
	b.notice()
	require.ErrorIs(t, b.turn(t.Context()), down)
	require.Empty(t, b.records())

	b.pastErr = nil
	b.restart()
	b.until(func() bool { return b.stored().Sealed })
	b.pastErr = down
	b.restart()
	b.put("dt=2/new", "2\n")
	b.until(func() bool { return len(b.records()) == 6 })
}
