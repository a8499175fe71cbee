// Package devstack installs and starts real servers on the loopback interface, for tests, the
// demo and development. It needs no containers. Each server is installed once, at a pinned
// version, into the user's cache directory, and none outlives the process that started it.
package devstack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// MissingToolError says that a server cannot be installed, because its installer is not on PATH.
type MissingToolError struct {
	Tool    string // npm or micromamba
	Package string
}

func (e *MissingToolError) Error() string {
	return fmt.Sprintf("installing %s needs %s: install %[2]s and put it on PATH", e.Package, e.Tool)
}

// distribution is a package at a pinned version.
type distribution struct {
	name string // of its directory in the cache
	tool string
	args func(dir string) []string
}

func fromNPM(name, spec string) distribution {
	return distribution{name, "npm", func(dir string) []string {
		return []string{"install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", spec}
	}}
}

func fromCondaForge(name string, specs ...string) distribution {
	return distribution{name, "micromamba", func(dir string) []string {
		return append([]string{"create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}, specs...)
	}}
}

// install returns the package's directory, filling it first if need be. Conda writes the
// directory's name into files, so it cannot be renamed into place: a marker written last, under
// a lock, tells a whole installation from one that was cut short.
func (d distribution) install(ctx context.Context) (_ string, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "hivetail", d.name)
	marker := filepath.Join(dir, ".installed")
	if exists(marker) {
		return dir, nil
	}
	if _, err := exec.LookPath(d.tool); err != nil {
		return "", &MissingToolError{Tool: d.tool, Package: d.name}
	}
	lock, err := lockFile(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	if exists(marker) {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := run(exec.CommandContext(ctx, d.tool, d.args(dir)...)); err != nil {
		return "", fmt.Errorf("installing %s: %w", d.name, err)
	}
	return dir, os.WriteFile(marker, nil, 0o644)
}

func lockFile(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// run runs a command to its end, and quotes its last words if it fails.
func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", filepath.Base(cmd.Path), err, lastWords(output))
	}
	return nil
}

func lastWords(output []byte) string {
	const most = 2000
	return strings.TrimSpace(string(output[max(0, len(output)-most):]))
}

// writeFiles writes files by their names relative to dir.
func writeFiles(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}
