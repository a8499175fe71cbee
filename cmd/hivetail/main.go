// Command hivetail keeps ClickHouse tables equal to Hive tables.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/fault"
)

// The exit statuses.
const (
	exitFailed   = 1
	exitUsage    = 2
	exitRejected = 3
	exitHeld     = 4 // or verify found a difference
)

// exitError ends a command that did its work with a status other than 0.
type exitError struct {
	status  int
	message string
}

func (e *exitError) Error() string { return e.message }

func main() { os.Exit(run()) }

// abort ends the process from any goroutine. What is stored survives that as it does a kill.
func abort(err error) {
	printError(os.Stderr, err)
	os.Exit(exitFailed)
}

func run() int {
	// The demo's ClickHouse runs in a copy of this program.
	if err := devstack.RunChild(); err != nil {
		printError(os.Stderr, err)
		return exitFailed
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	g := new(globals)
	err := profile(func() error { return rootCommand(g).ExecuteContext(ctx) })
	if err == nil {
		return 0
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	printError(os.Stderr, err)
	if exit := new(exitError); errors.As(err, &exit) {
		return exit.status
	}
	// An error from before the command started is cobra's, about a flag or an argument.
	if fault.IsUsage(err) || !g.started {
		return exitUsage
	}
	return exitFailed
}
