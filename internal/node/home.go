package node

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/fault"
)

// home is a process's own directory below state_dir, such as dedup-0. Processes that share a
// configuration each take the first that is free, so one that restarts finds its state again.
type home struct {
	dir  string
	name string // never that of another directory, anywhere
	lock *os.File
}

func takeHome(stateDir string, role Role) (*home, error) {
	for i := 0; ; i++ {
		h := &home{dir: filepath.Join(stateDir, fmt.Sprintf("%s-%d", role, i))}
		switch err := h.take(role); {
		case err == nil:
			return h, nil
		case errors.As(err, new(*fs.PathError)):
			return nil, fault.Usagef("cannot use the state directory: %w; check state_dir", err)
		case !errors.Is(err, syscall.EWOULDBLOCK):
			return nil, err
		}
	}
}

func (h *home) take(role Role) (err error) {
	if err := os.MkdirAll(h.dir, 0o700); err != nil {
		return err
	}
	if h.lock, err = os.OpenFile(filepath.Join(h.dir, "name"), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = h.lock.Close() // nothing in it is needed
		}
	}()
	if err := syscall.Flock(int(h.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return err
	}
	name, err := io.ReadAll(h.lock)
	if h.name = string(name); err == nil && h.name == "" {
		h.name = string(role) + "-" + control.NewToken()
		_, err = h.lock.WriteString(h.name)
	}
	return err
}

func (h *home) release() error { return h.lock.Close() }
