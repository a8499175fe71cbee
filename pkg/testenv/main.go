// Package testenv gives tests real servers, and stops them afterwards. A package that uses a
// shared server or ClickHouse calls Main from its TestMain.
package testenv

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/devstack"
)

// binary holds what the tests of one binary share. Tests have no other way to pass it on.
var binary struct {
	dir   string
	names atomic.Int64

	clickHouse shared[*devstack.ClickHouse]
	hdfs       shared[*devstack.HDFS]
}

// Main runs the tests, stops the shared servers, and exits.
func Main(m *testing.M) { os.Exit(Run(m)) }

// Run is Main for a TestMain that has more to do: it returns the exit status.
func Run(m interface{ Run() int }) int {
	err := devstack.RunChild()
	if err == nil {
		binary.dir, err = os.MkdirTemp("", "hivetail-test-")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	status := m.Run()
	binary.clickHouse.close()
	binary.hdfs.close()
	if err := os.RemoveAll(binary.dir); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return status
}

// shared is a server that the first test to need it starts.
type shared[Server interface{ Close() }] struct {
	once    sync.Once
	server  Server
	err     error
	running bool
}

func (s *shared[Server]) get(t testing.TB, start func(dir string) (Server, error)) Server {
	t.Helper()
	requireMain(t)
	s.once.Do(func() {
		var dir string
		if dir, s.err = os.MkdirTemp(binary.dir, ""); s.err == nil {
			s.server, s.err = start(dir)
		}
		s.running = s.err == nil
	})
	requireStarted(t, s.err)
	return s.server
}

func (s *shared[Server]) close() {
	if s.running {
		s.server.Close()
	}
}

// own starts a server that lasts as long as the test.
func own[Server interface{ Close() }](t testing.TB, start func(dir string) (Server, error)) Server {
	t.Helper()
	server, err := start(t.TempDir())
	requireStarted(t, err)
	t.Cleanup(server.Close)
	return server
}

func requireMain(t testing.TB) {
	t.Helper()
	require.NotEmpty(t, binary.dir, "call testenv.Main from this package's TestMain")
}

func requireStarted(t testing.TB, err error) {
	t.Helper()
	if missing, ok := errors.AsType[*devstack.MissingToolError](err); ok {
		Skip(t, missing.Error())
	}
	require.NoError(t, err)
}

// Skip skips a test that cannot run on this machine. Under CI=true it fails the test instead.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal("no test may be skipped in CI: " + reason)
	}
	t.Skip(reason)
}

// freshName returns a name that no other test of this binary gets.
func freshName() string { return fmt.Sprint("test_", binary.names.Add(1)) }
