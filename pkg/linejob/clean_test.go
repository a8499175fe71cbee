package linejob

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/fault"
)

func TestCleanWritesEachTidiedLineOnce(t *testing.T) {
	eachFS(t, func(t *testing.T, root Place) {
		root.put(t, "in/a", "\xef\xbb\xbf b \t 1 \r\nb 1\n\none\nx y z\n北\u3000京 \xff")
		root.put(t, "in/deeper/b.gz", "a 2\nb\t1\n")
		root.put(t, "in/_hidden", "not read\n")
		counts, err := Clean{Input: root.below("in"), Output: root.below("out"), Fields: 2, Memory: 1 << 30}.Run(t.Context())
		require.NoError(t, err)
		require.Equal(t, Cleaned{Read: 8, Written: 3, Duplicates: 2, Dropped: 3}, counts)
		require.Equal(t, map[string]string{"_SUCCESS": "", "part-00000": "b 1\n北\u3000京 \xff\na 2\n"}, root.below("out").contents(t))
	})
}

func TestCleanAgreesWithAMapAlsoWhenItSpills(t *testing.T) {
	root, random := localPlace(t), rand.New(rand.NewPCG(1, 2))
	var in, want strings.Builder
	seen := map[string]bool{}
	gap := func() string { return []string{"", " ", " ", "\t", " \f "}[random.IntN(5)] }
	for range 150_000 {
		n := random.IntN(100_000)
		line := fmt.Sprint(gap(), strings.Repeat("key", n%7), gap(), n, gap())
		in.WriteString(line + "\n")
		if tidy := strings.Join(strings.Fields(line), " "); !seen[tidy] {
			seen[tidy] = true
			want.WriteString(tidy + "\n")
		}
	}
	root.put(t, "in", in.String())
	for _, memory := range []int64{1 << 16, 1 << 20, 1 << 30} {
		out := root.below(fmt.Sprint(memory))
		counts, err := Clean{Input: root.below("in"), Output: out, Memory: memory}.Run(t.Context())
		require.NoError(t, err)
		require.Equal(t, Cleaned{Read: 150_000, Written: int64(len(seen)), Duplicates: int64(150_000 - len(seen))}, counts)
		require.True(t, want.String() == out.contents(t)["part-00000"])
	}

	t.Setenv("TMPDIR", root.Path+"/missing")
	_, err := Clean{Input: root.below("in"), Output: root.below("out"), Memory: 1 << 20}.Run(t.Context())
	require.ErrorContains(t, err, "cannot spill to "+root.Path+"/missing")
	require.NoDirExists(t, root.Path+"/out")
}

func TestCleanNamesAMissingInput(t *testing.T) {
	root := localPlace(t)
	_, err := Clean{Input: root.below("in"), Output: root.below("out")}.Run(t.Context())
	require.True(t, fault.IsUsage(err))
	require.ErrorContains(t, err, root.Path+"/in does not exist")
}
