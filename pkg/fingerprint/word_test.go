package fingerprint

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAWordsHashIsTheLibrarys(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seed, word := Seed(rapid.Uint64().Draw(t, "seed")), rapid.Uint64().Draw(t, "word")
		require.Equal(t, seed.Of(binary.LittleEndian.AppendUint64(nil, word)), seed.forWords().of(word))
	})
}
