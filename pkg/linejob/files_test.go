package linejob

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func localPlace(t *testing.T) Place { return Place{storage.Local(), t.TempDir()} }

// eachFS runs a test in an empty directory of each kind of storage.
func eachFS(t *testing.T, test func(t *testing.T, root Place)) {
	t.Run("local", func(t *testing.T) { test(t, localPlace(t)) })
	t.Run("HDFS", func(t *testing.T) {
		dir := testenv.HDFS(t)
		test(t, Place{dir.FS(t), dir.Path()})
	})
}

func (p Place) below(name string) Place { return Place{p.FS, path.Join(p.Path, name)} }

// put writes a file, compressed if its name ends in .gz.
func (p Place) put(t *testing.T, name, content string) storage.Entry {
	if strings.HasSuffix(name, ".gz") {
		var out bytes.Buffer
		w := gzip.NewWriter(&out)
		_, err := io.WriteString(w, content)
		require.NoError(t, errors.Join(err, w.Close()))
		content = out.String()
	}
	w, err := p.FS.Create(t.Context(), p.below(name).Path)
	require.NoError(t, err)
	_, err = io.WriteString(w, content)
	require.NoError(t, errors.Join(err, w.Close()))
	entry, err := p.FS.Stat(t.Context(), p.below(name).Path)
	require.NoError(t, err)
	return entry
}

// contents maps the paths of all files beneath a directory to their text.
func (p Place) contents(t *testing.T) map[string]string {
	entries, err := p.FS.List(t.Context(), p.Path)
	require.NoError(t, err)
	all := map[string]string{}
	for _, e := range entries {
		name := path.Base(e.Path)
		if e.Dir {
			for inner, content := range p.below(name).contents(t) {
				all[name+"/"+inner] = content
			}
			continue
		}
		file, err := p.FS.Open(t.Context(), e)
		require.NoError(t, err)
		content, err := io.ReadAll(io.NewSectionReader(file, 0, file.Size()))
		require.NoError(t, errors.Join(err, file.Close()))
		all[name] = string(content)
	}
	return all
}

func (p Place) requireOnly(t *testing.T, name string) {
	entries, err := p.FS.List(t.Context(), p.Path)
	require.NoError(t, err)
	require.Len(t, entries, 1)
	require.Equal(t, p.below(name).Path, entries[0].Path)
}

func TestAnInterruptedJobLeavesNoOutput(t *testing.T) {
	eachFS(t, func(t *testing.T, root Place) {
		file := root.put(t, "in", strings.Repeat("a line of some length\n", 300_000))
		for _, job := range []func(context.Context, Progress) error{
			func(ctx context.Context, progress Progress) error {
				_, err := Clean{Input: root.below("in"), Output: root.below("out"), Memory: 64 << 20, Progress: progress}.Run(ctx)
				return err
			},
			func(ctx context.Context, progress Progress) error {
				job := numberJob(t, "(s string)", root, file)
				job.Progress = progress
				_, err := job.Run(ctx)
				return err
			},
		} {
			ctx, interrupt := context.WithCancel(t.Context())
			err := job(ctx, func(done, total int64) {
				if done > total*2/3 {
					interrupt()
				}
			})
			interrupt()
			require.ErrorIs(t, err, context.Canceled)
			root.requireOnly(t, "in")
		}
	})
}
