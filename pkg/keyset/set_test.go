package keyset_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/fingerprint"
	"github.com/hivetail/hivetail/pkg/keyset"
	"github.com/hivetail/hivetail/pkg/spill"
)

// sumOf gives distinct sums, of which the first few lie at the edges of a table.
func sumOf(n uint64) fingerprint.Sum {
	if n < 16 {
		return fingerprint.Sum{n - 8, 0}
	}
	var source rand.PCG
	source.Seed(n, math.MaxUint64-n)
	return fingerprint.Sum{source.Uint64(), n * 0xd6e8feb86659fd93}
}

func TestSetAgreesWithAMap(t *testing.T) {
	store := spill.Temporary(16 << 10) // so little that filters get few bits
	defer func() { require.NoError(t, store.Close()) }()
	rapid.Check(t, func(t *rapid.T) {
		space := store.Space("keys")
		require.NoError(t, space.Clear())
		set, model := keyset.New(space, nil), map[fingerprint.Sum]bool{}
		defer func() { set.Close() }()
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		distinct := rapid.SampledFrom([]uint64{1, 20, 3000, 50_000}).Draw(t, "distinct")
		for range rapid.IntRange(1, 12).Draw(t, "steps") {
			sums := make([]fingerprint.Sum, rapid.SampledFrom([]int{0, 1, 9, 700, 4000}).Draw(t, "batch"))
			want := []int32{}
			for i := range sums {
				if sums[i] = sumOf(random.Uint64N(distinct)); !model[sums[i]] {
					model[sums[i]], want = true, append(want, int32(i))
				}
			}
			fresh, err := set.Add(sums, []int32{})
			require.NoError(t, err)
			require.Equal(t, want, fresh)

			if step := rapid.SampledFrom([]string{"go on", "flush", "reopen"}).Draw(t, "step"); step != "go on" {
				require.NoError(t, space.Write(func(b *spill.Batch) ([]byte, error) { return nil, set.Flush(b) }))
				require.NoError(t, space.Prune(set.Runs()))
				if step == "reopen" {
					require.NoError(t, set.Wait())
					set.Close()
					set = keyset.New(space, set.Runs())
				}
			}
			require.EqualValues(t, len(model), set.Len())
		}
	})
}

func TestKeysThatCrowdTheLastBucketAreAllSpilled(t *testing.T) {
	store := spill.Temporary(1 << 20)
	defer func() { require.NoError(t, store.Close()) }()
	space := store.Space("keys")
	set := keyset.New(space, nil)
	defer set.Close()
	sums := make([]fingerprint.Sum, 2000)
	for i := range sums {
		sums[i] = fingerprint.Sum{math.MaxUint64 - uint64(i), 0}
	}
	fresh, err := set.Add(sums, nil)
	require.NoError(t, err)
	require.Len(t, fresh, len(sums))
	require.NoError(t, space.Write(func(b *spill.Batch) ([]byte, error) { return nil, set.Flush(b) }))
	fresh, err = set.Add(sums, nil)
	require.NoError(t, err)
	require.Empty(t, fresh)
}

// countFresh offers the sums 0 to distinct, and again every twentieth, and counts the fresh ones.
func countFresh(t testing.TB, set *keyset.Scratch, distinct uint64) (count uint64) {
	sums, fresh := make([]fingerprint.Sum, 0, 1<<15), []int32(nil)
	for n := uint64(0); n < distinct; {
		for sums = sums[:0]; len(sums) < cap(sums)-1 && n < distinct; n++ {
			if sums = append(sums, sumOf(n)); n%20 == 0 {
				sums = append(sums, sumOf(sumOf(n)[0]%(n+1)))
			}
		}
		var err error
		fresh, err = set.Add(sums, fresh[:0])
		require.NoError(t, err)
		count += uint64(len(fresh))
	}
	return count
}

func TestScratchSpillsToStayWithinItsBudget(t *testing.T) {
	store := spill.Temporary(3 << 20)
	set := keyset.NewScratch(store, "keys")
	require.EqualValues(t, 600_000, countFresh(t, set, 600_000))
	require.False(t, store.Over())
	set.Close()
	require.NoError(t, store.Close())
}

func BenchmarkFourMillionKeys(b *testing.B) {
	for b.Loop() {
		set := keyset.NewScratch(spill.Temporary(400<<20), "keys")
		require.EqualValues(b, 4_000_000, countFresh(b, set, 4_000_000))
		set.Close()
	}
}

func BenchmarkKeysTenTimesTheBudget(b *testing.B) {
	for b.Loop() {
		store := spill.Temporary(32 << 20)
		set := keyset.NewScratch(store, "keys")
		require.EqualValues(b, 20_000_000, countFresh(b, set, 20_000_000))
		set.Close()
		require.NoError(b, store.Close())
	}
}
