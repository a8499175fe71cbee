// Package rig runs the real binary as users do, for the end-to-end, chaos and benchmark suites.
package rig

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/testenv"
)

// binaries holds what Main's tests have built, by build tags.
var binaries struct {
	sync.Mutex
	dir   string
	paths map[string]string
}

// Main is the TestMain of a package that uses a Site.
func Main(m *testing.M) {
	status := testenv.Run(m)
	if binaries.dir != "" {
		_ = os.RemoveAll(binaries.dir) // it lies in the temporary directory
	}
	os.Exit(status)
}

// Binary builds hivetail once, with the race detector if the test has it. HIVETAIL_TEST_BINARY
// names one to test in its place, such as a release's.
func Binary(t testing.TB, tags ...string) string {
	t.Helper()
	binaries.Lock()
	defer binaries.Unlock()
	if binaries.dir == "" {
		dir, err := os.MkdirTemp("", "hivetail-bin-")
		require.NoError(t, err)
		binaries.dir, binaries.paths = dir, map[string]string{}
	}
	key := strings.Join(tags, ",")
	if given := os.Getenv("HIVETAIL_TEST_BINARY"); given != "" && key == "" {
		return given
	}
	if binaries.paths[key] == "" {
		path := filepath.Join(binaries.dir, "with-"+key, "hivetail")
		build := exec.Command("go", "build", fmt.Sprint("-race=", withRace), "-tags="+key, "-o", path, "github.com/hivetail/hivetail/cmd/hivetail")
		output, err := build.CombinedOutput()
		require.NoError(t, err, "%s", output)
		binaries.paths[key] = path
	}
	return binaries.paths[key]
}

// Site is one user's working directory.
type Site struct {
	Dir    string
	Binary string
	Env    []string // beside the test's own

	t testing.TB
}

// New makes an empty site.
func New(t testing.TB) *Site { return &Site{Dir: t.TempDir(), Binary: Binary(t), t: t} }

// Path is that of a file in the site.
func (s *Site) Path(name string) string { return filepath.Join(s.Dir, name) }

// Write writes a file whole, as a careful writer does: it gets its name at the end.
func (s *Site) Write(name, content string) {
	s.t.Helper()
	path := s.Path(name)
	require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	hidden := filepath.Join(filepath.Dir(path), ".writing")
	require.NoError(s.t, os.WriteFile(hidden, []byte(content), 0o644))
	require.NoError(s.t, os.Rename(hidden, path))
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Status         int // -1 after a signal
}

func (r Result) String() string {
	return fmt.Sprintf("exit status %d\n%s%s", r.Status, r.Stdout, r.Stderr)
}

const commandTimeout = 5 * time.Minute

// Run runs a command to its end.
func (s *Site) Run(args ...string) Result {
	s.t.Helper()
	return s.Start(args...).Wait()
}

// Expect runs a command that must end with this status.
func (s *Site) Expect(status int, args ...string) Result {
	s.t.Helper()
	result := s.Run(args...)
	require.Equal(s.t, status, result.Status, "hivetail %s: %s", strings.Join(args, " "), result)
	return result
}

// OK runs a command that must succeed, and returns its output.
func (s *Site) OK(args ...string) string {
	s.t.Helper()
	return s.Expect(0, args...).Stdout
}

// Process is a running command. It is killed at the end of the test.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr lockedBuffer
	done           chan struct{}
}

// Start starts a command. A data race that it reports fails the test.
func (s *Site) Start(args ...string) *Process {
	s.t.Helper()
	p := &Process{t: s.t, cmd: exec.Command(s.Binary, args...), done: make(chan struct{})}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = s.Dir, &p.stdout, &p.stderr
	// Without the pause, a binary with the race detector lingers for a second.
	p.cmd.Env = append(append(os.Environ(), "GORACE=atexit_sleep_ms=0"), s.Env...)
	require.NoError(s.t, p.cmd.Start())
	go func() {
		defer close(p.done)
		_ = p.cmd.Wait() // the state has the outcome
	}()
	s.t.Cleanup(func() {
		p.Kill()
		log := p.stderr.String()
		if strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic: ") {
			s.t.Errorf("hivetail %s crashed or raced", strings.Join(args, " "))
		}
		if s.t.Failed() && log != "" {
			s.t.Logf("hivetail %s:\n%s", strings.Join(args, " "), log[max(len(log)-6000, 0):])
		}
	})
	return p
}

// PID is the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal os.Signal) {
	if err := p.cmd.Process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		require.NoError(p.t, err)
	}
}

// Kill ends the process with SIGKILL.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.done
}

// Stop ends the process with SIGTERM, which it must take well.
func (p *Process) Stop() Result {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	result := p.Wait()
	require.Equal(p.t, 0, result.Status, "%s", result)
	return result
}

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Log is the standard error so far.
func (p *Process) Log() string { return p.stderr.String() }

// Output is the standard output so far.
func (p *Process) Output() string { return p.stdout.String() }

// Wait waits for the process to end.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(commandTimeout):
		p.Signal(syscall.SIGQUIT)
		<-p.done
		p.t.Fatalf("%s did not end:\n%s", p.cmd, p.Log())
	}
	return Result{p.Output(), p.Log(), p.cmd.ProcessState.ExitCode()}
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// patience is generous, since it decides only how soon a failing test ends.
const patience = 90 * time.Second

// Await waits until get gives the wanted value.
func Await[T comparable](t testing.TB, want T, get func() T) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for got := get(); got != want; got = get() {
		if time.Now().After(deadline) {
			require.Equal(t, want, got, "after %s", patience)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// RowInsert is in every request that inserts rows into a target or staging table, and in no other.
const RowInsert = "(_hivetail_source, _hivetail_row, "
