// Package embedded is the log of a single process, with no broker. Pebble holds the index, small
// values and positions; large values lie in append-only segment files.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
)

// Options are a log's limits. Zero means the default.
type Options struct {
	// Retention is how many bytes of consumed records are kept, over all topics. The default is
	// 1 GiB. A throwaway log keeps none.
	Retention int64
	// Backlog is how many unconsumed bytes a topic holds, split evenly among its shards, before
	// writers wait. The default is 4 GiB, or 128 MiB in a throwaway log. Only committed records
	// count, so a transaction never waits for itself.
	Backlog int64
	// Backlogs overrides Backlog for the topics that it names.
	Backlogs map[string]int64
	// Cap is how many bytes each shard of a capped topic keeps. The default is 256 MiB, or 16 MiB in
	// a throwaway log.
	Cap int64
	// RecordBytes replaces log.MaxRecordBytes in a throwaway log.
	RecordBytes int
	// Cache is how many bytes of unconsumed values stay in memory for readers. The default is 128 MiB.
	Cache int64
	// Logger hears of work that is tried again. The default is silence.
	Logger *slog.Logger
	// Abort, if set, ends the process when the index cannot be written, which Pebble cannot outlive.
	Abort func(error)
}

// LockedError says that the directory is in use.
type LockedError struct{ Dir string }

func (e *LockedError) Error() string {
	return fmt.Sprintf("another hivetail process is using %s: stop it, or choose another state directory", e.Dir)
}

// Log implements log.Log. It keeps these invariants:
//
//  1. A value is synced to its segment before the index names it.
//  2. A transaction is one index batch, synced before any reader can see it.
//  3. A segment is removed only once the synced index no longer names it.
type Log struct {
	options  Options
	index    *index
	segments *segments // nil in a throwaway log
	closed   chan struct{}

	stopServing func() // nil if nobody can attach

	// writing orders all changes to the index. It is taken before a shard's reading, and that before mu.
	writing sync.Mutex
	failure error // once set, nothing more is written

	// mu guards these and the shards' state. What the index also holds changes only under both
	// writing and mu, so either is enough to read it.
	mu      sync.Mutex
	topics  map[string]*topic
	shards  map[int64]*shard // by ID
	nextID  int64
	members map[string]int // by group
	cached  int64
}

var _ log.Log = (*Log)(nil)

// lockPatience covers a command that has attached for a moment, or a process that is ending.
const lockPatience = 2 * time.Second

// Open opens or creates the log in a directory, and locks it. If another process keeps it for two
// seconds, the error is a *LockedError. Other processes reach an open log with Attach.
func Open(dir string, options Options) (*Log, error) {
	return whileLocked(func() (*Log, error) { return openAndServe(dir, options) })
}

func whileLocked[L any](attempt func() (L, error)) (L, error) {
	for began := time.Now(); ; time.Sleep(lockPatience / 100) {
		l, err := attempt()
		if !errors.As(err, new(*LockedError)) || time.Since(began) > lockPatience {
			return l, err
		}
	}
}

func openAndServe(dir string, options Options) (*Log, error) {
	l, err := openOn(vfs.Default, dir, options)
	if err != nil {
		return nil, err
	}
	if l.stopServing, err = l.serve(dir); err != nil {
		l.options.Logger.Warn("other commands cannot reach the embedded log while this process runs", "error", err)
	}
	return l, nil
}

func openOn(disk vfs.FS, dir string, options Options) (*Log, error) {
	options.Retention = cmp.Or(options.Retention, 1<<30)
	options.Backlog = cmp.Or(options.Backlog, 4<<30)
	options.Cap = cmp.Or(options.Cap, 256<<20)
	options.Cache = cmp.Or(options.Cache, 128<<20)
	l, err := start(disk, dir, options)
	if errors.As(err, new(*LockedError)) {
		return nil, err
	}
	if err == nil {
		l.segments, err = openSegments(disk, filepath.Join(dir, "segments"), l.index)
		// A crash may have come between a commit and its tidying.
		for _, s := range l.shards {
			if err == nil {
				err = l.tidy(s)
			}
		}
		if err == nil {
			return l, nil
		}
		err = errors.Join(err, l.index.close())
	}
	if errors.As(err, new(*fs.PathError)) {
		return nil, fault.Usagef("cannot open the embedded log: %w; check state_dir", err)
	}
	return nil, fmt.Errorf("cannot open the embedded log in %s: %w", dir, err)
}

// Throwaway makes a log that lives in memory and drops records as soon as they are consumed.
func Throwaway(options Options) (*Log, error) {
	options.Retention = 0
	options.Backlog = cmp.Or(options.Backlog, 128<<20)
	options.Cap = cmp.Or(options.Cap, 16<<20)
	return start(vfs.NewMem(), "log", options)
}

func start(disk vfs.FS, dir string, options Options) (*Log, error) {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	index, err := openIndex(disk, dir, pebbleLogger{options.Logger, dir, options.Abort})
	if err != nil {
		return nil, err
	}
	l := &Log{options: options, index: index, closed: make(chan struct{}), topics: map[string]*topic{}, shards: map[int64]*shard{}, members: map[string]int{}}
	if err := l.load(); err != nil {
		return nil, errors.Join(err, index.close())
	}
	return l, nil
}

// Bounds implements log.Log.
func (l *Log) Bounds(_ context.Context, topic string, shard int) (log.Bounds, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, err := l.find(topic, shard)
	if err != nil {
		return log.Bounds{}, err
	}
	return s.bounds(), nil
}

// Position implements log.Log.
func (l *Log) Position(_ context.Context, group, topic string, shard int) (log.Position, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, err := l.find(topic, shard)
	if err != nil {
		return log.Position{}, err
	}
	return s.positions[group], nil
}

// Limits implements log.Log. Only a capped topic ever loses an unconsumed record, so only it has a limit.
func (l *Log) Limits(_ context.Context, topic string) (log.Limits, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, err := l.find(topic, 0)
	if err != nil || !s.capped() {
		return log.Limits{}, err
	}
	return log.Limits{Bytes: l.options.Cap}, nil
}

// Close unlocks the directory. Open transactions are lost.
func (l *Log) Close() error {
	if l.stopServing != nil {
		l.stopServing()
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.isClosed() {
		return nil
	}
	close(l.closed)
	l.failure = log.ErrClosed
	for _, s := range l.shards {
		s.reading.Lock()
		defer s.reading.Unlock()
		s.tail.retire()
	}
	return l.index.close()
}

func (l *Log) isClosed() bool {
	select {
	case <-l.closed:
		return true
	default:
		return false
	}
}

// await returns once ready, which is called under mu, holds for the shard.
func (l *Log) await(ctx context.Context, s *shard, ready func() bool) error {
	for {
		l.mu.Lock()
		done, changed := ready(), s.changed
		l.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-l.closed:
			return log.ErrClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
