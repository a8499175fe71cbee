package main

import (
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/hivetail/hivetail/internal/node"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
)

// config is the configuration file, or the defaults without one, under the global flags. It also
// holds the process to the memory setting.
func (g *globals) config() (*config.Config, error) {
	c := config.Default()
	var err error
	if g.configFile != "" {
		if c, err = config.Load(g.configFile); err != nil {
			return nil, err
		}
	}
	if g.stateDir != "" {
		if c.StateDir, err = filepath.Abs(g.stateDir); err != nil {
			return nil, err
		}
	}
	if g.memory != "" {
		if c.Memory, err = config.ParseBytes(g.memory); err != nil {
			return nil, fault.Usagef("--memory: %w", err)
		}
	}
	if err := c.Complete(); err != nil {
		return nil, err
	}
	limitMemory(int64(c.Memory))
	return c, nil
}

// limitMemory leaves a share of the setting for what the Go runtime does not count: the program
// itself and Pebble's cache. A small heap is collected lazily; see paceCollector.
func limitMemory(memory int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		// Under the floors the collector would run without a pause, and save next to nothing.
		const program, least = 96 << 20, 64 << 20
		debug.SetMemoryLimit(max(min(memory*3/4, memory-program), memory*3/5, least))
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
}

// paceCollector suits the services, whose heap is mostly records in flight. A sink holds many, and
// collecting those costs less than touching new memory for them. The other services' heaps are so
// small that they would be collected all the time.
func paceCollector(role node.Role) {
	if os.Getenv("GOGC") == "" && role.Runs(node.Sink) {
		debug.SetGCPercent(60)
	}
}

// logger writes to standard error, from the given level or, with --verbose, everything.
func (g *globals) logger(level slog.Level) *slog.Logger {
	if g.verbose {
		level = slog.LevelDebug
	}
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}
