package devstack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// startTimeout allows for a Java server on a busy machine.
const startTimeout = 4 * time.Minute

// process is a server's running process. It shares a process group with a watchdog shell, which
// kills the group when its standard input closes. Only we hold the other end of that pipe, so the
// server dies with us however we die.
type process struct {
	name     string
	log      string
	lifeline io.Closer
	watchdog *exec.Cmd
	exited   chan struct{}
	killed   sync.Once
}

// startProcess starts cmd with its output, unless redirected, appended to the file log.
func startProcess(name string, cmd *exec.Cmd, log string) (_ *process, err error) {
	output, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, output.Close()) }()

	watchdog := exec.Command("/bin/sh", "-c", "read -r line; kill -9 0")
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := watchdog.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := watchdog.Start(); err != nil {
		return nil, err
	}
	p := &process{name: name, log: log, lifeline: lifeline, watchdog: watchdog, exited: make(chan struct{})}

	if cmd.Stdout == nil {
		cmd.Stdout = output
	}
	cmd.Stderr = output
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pgid = true, watchdog.Process.Pid
	if err := cmd.Start(); err != nil {
		close(p.exited)
		p.kill()
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // a server only ever ends by a signal or a failure, which its log explains
	}()
	return p, nil
}

// kill sends SIGKILL and waits for the end. It does nothing to a nil or killed process.
func (p *process) kill() {
	if p == nil {
		return
	}
	p.killed.Do(func() {
		_ = p.lifeline.Close() // closing a pipe cannot fail
		_ = p.watchdog.Wait()  // it reports its own SIGKILL
		<-p.exited
	})
}

// await calls ready until it succeeds. If it never does, the process is killed.
func (p *process) await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	tick := time.NewTicker(50 * time.Millisecond)
	defer tick.Stop()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-tick.C:
		case <-p.exited:
			return p.abandon(errors.New("it exited"))
		case <-ctx.Done():
			return p.abandon(fmt.Errorf("%w: %w", ctx.Err(), err))
		}
	}
}

func (p *process) abandon(cause error) error {
	p.kill()
	output, err := os.ReadFile(p.log)
	return errors.Join(fmt.Errorf("starting %s: %w; its log ends: %s", p.name, cause, lastWords(output)), err)
}

// listening is a readiness check that passes once addr accepts connections.
func listening(addr string) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}
