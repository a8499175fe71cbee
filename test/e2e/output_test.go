package e2e

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

// namesOnHDFS lists a directory, hidden names included.
func namesOnHDFS(t *testing.T, hdfs *testenv.Directory, beneath ...string) (names []string) {
	entries, err := hdfs.Client.ReadDir(hdfs.Path(beneath...))
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestQueryAndCleanWriteToHDFS(t *testing.T) {
	t.Parallel()
	w, hdfs := newWorld(t, ""), testenv.HDFS(t)
	args := []string{"query", "SELECT concat(' a  ', toString(number % 2)) AS line FROM numbers(4)", "--output", hdfs.URL("result"), "--files", "2", "--cluster-by", "line"}
	w.Write("result.sql", w.ok(args...))
	require.Equal(t, []string{"000000_0", "000001_0", "_SUCCESS"}, namesOnHDFS(t, hdfs, "result"))
	require.Equal(t, "line\t a  0\t2\nline\t a  1\t2\n", w.OK("dups", "result.sql", "--columns", "line"))
	oneLine(t, w.expect(2, args...), "empty")

	w.OK("clean", hdfs.URL("result"), hdfs.URL("cleaned"), "--fields", "2")
	cleaned, err := hdfs.Client.Open(hdfs.Path("cleaned", "part-00000"))
	require.NoError(t, err)
	content, err := io.ReadAll(cleaned)
	require.NoError(t, err)
	require.NoError(t, cleaned.Close())
	require.Contains(t, []string{"a 0\na 1\n", "a 1\na 0\n"}, string(content))
	require.Equal(t, []string{"cleaned", "result"}, namesOnHDFS(t, hdfs))
}

func TestAnInterruptedQueryLeavesNoOutput(t *testing.T) {
	t.Parallel()
	interrupt := func(t *testing.T, output string, files func(pattern string) int) {
		w := newWorld(t, "")
		query := w.start("query", "SELECT repeat('x', 1000) AS wide, sleep(0.1) AS pause FROM system.numbers SETTINGS max_block_size = 1000", "--output", output)
		rig.Await(t, 1, func() int { return files(".hivetail-*/*_0") })
		query.Signal(os.Interrupt)
		result := query.Wait()
		require.Positive(t, result.Status)
		require.Empty(t, result.Stdout)
		oneLine(t, result, "interrupted")
		require.Zero(t, files("*"))
	}
	t.Run("local", func(t *testing.T) {
		dir := t.TempDir()
		interrupt(t, filepath.Join(dir, "result"), func(pattern string) int {
			found, err := filepath.Glob(filepath.Join(dir, pattern))
			require.NoError(t, err)
			return len(found)
		})
	})
	t.Run("HDFS", func(t *testing.T) {
		hdfs := testenv.HDFS(t)
		interrupt(t, hdfs.URL("result"), func(pattern string) int {
			names := namesOnHDFS(t, hdfs)
			if pattern != "*" && len(names) > 0 {
				names = namesOnHDFS(t, hdfs, names[0])
			}
			return len(names)
		})
	})
}

func TestTotalsNeverPassForRows(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	const grouped = "SELECT toString(count()) AS c FROM numbers(3) GROUP BY number > 5 with totals"
	for _, more := range [][]string{nil, {"--order-by", "c"}, {"--output", "out"}} {
		result := w.expect(2, append([]string{"query", grouped}, more...)...)
		oneLine(t, result, "WITH TOTALS", "WITH ROLLUP")
		require.Empty(t, result.Stdout)
	}
	require.NoDirExists(t, w.Path("out"))
	w.ok("query", "CREATE VIEW v AS "+grouped)
	require.Equal(t, "3\n", w.ok("query", "SELECT c FROM v"))
	require.Equal(t, "a\n", w.ok("query", "SELECT 'a' SETTINGS extremes = 1"))
	require.Equal(t, "\\n WITH TOTALS\n", w.ok("query", "SELECT '\n WITH TOTALS'"))
}
