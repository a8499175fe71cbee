package sequence

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/log"
)

func TestStoredSamplesOpen(t *testing.T) {
	read := func(name string) []byte {
		content, err := os.ReadFile(filepath.Join("testdata", "v1", name))
		require.NoError(t, err)
		return content
	}
	w := newWorld(1)
	w.store.values = map[string]revised{"pipeline.=E5=BA=93=2E=E8=A1=A8": {read("counter.json"), 1}, "named.orders": {read("named.json"), 1}}
	w.positions[0] = log.Position{Offset: 10, Note: string(read("note.json"))}
	o := joined(t, w, 0)
	require.EqualValues(t, 4, o.holder.epoch.Number)
	require.Equal(t, Range{6, 7}, number(t, o, 7))
	require.Equal(t, Range{13, 1}, number(t, o, 1))

	for key, want := range map[string]Range{"known": {101, 10}, "new": {111, 10}} {
		granted, err := NewDirect(w.store).Take(t.Context(), "orders", TakeRequest{Count: 10, Key: key})
		require.NoError(t, err)
		require.Equal(t, want, granted)
	}
}

func TestLaterVersionIsLeftAlone(t *testing.T) {
	later := revised{[]byte(`{"version":2,"value":{}}`), 1}
	store := &Memory{values: map[string]revised{"named.orders": later}}
	_, err := NewDirect(store).Start(t.Context(), "orders", StartRequest{Start: 1})
	require.ErrorContains(t, err, "format version 2")
	require.Equal(t, later, store.values["named.orders"])
}

func TestAnyNameIsOneToken(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := string(rapid.SliceOf(rapid.Byte()).Draw(t, "name"))
		require.Regexp(t, `^[A-Za-z0-9_=-]*$`, EncodeName(name))
		decoded, err := DecodeName(EncodeName(name))
		require.NoError(t, err)
		require.Equal(t, name, decoded)
	})
}
