package dedup_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/spill"
	"github.com/hivetail/hivetail/services/dedup"
)

func TestARemovedPipelineLeavesNoLocalState(t *testing.T) {
	store := spill.Open(t.TempDir(), 1<<20)
	defer func() { require.NoError(t, store.Close()) }()
	stays := map[string]bool{"dedup/a/0": false, "dedup/ab/0": true, "dedup/ab/1": true, "dedup/ab/10": false, "dedup/abc/0": false}
	for name := range stays {
		require.NoError(t, store.Space(name).Write(func(b *spill.Batch) ([]byte, error) {
			run := b.NewRun()
			return []byte(name), b.Add(&run, []byte("key"), []byte("page"))
		}))
	}
	require.NoError(t, dedup.ForgetOthers(store, []*config.Pipeline{{Name: "ab", Shards: 2}}))

	var left []string
	require.NoError(t, store.Retain(func(name string) bool {
		left = append(left, name)
		return true
	}))
	require.Equal(t, []string{"dedup/ab/0", "dedup/ab/1"}, left)
	for name, want := range stays {
		manifest, err := store.Space(name).Manifest()
		require.NoError(t, err)
		require.Equal(t, want, manifest != nil, name)
	}
}
