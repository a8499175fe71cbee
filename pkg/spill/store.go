// Package spill is where state goes when it outgrows memory: one budget that all of a process's
// state shares, and one Pebble that holds sorted runs.
package spill

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

// Store is safe for concurrent use. It touches the disk only once something is written.
type Store struct {
	// Abort hears of a failed write that Pebble cannot outlive, on any goroutine. It must end the
	// process, and is set before the store is used. Without it such a failure is a panic.
	Abort func(error)

	temporary bool
	limit     int64
	used      atomic.Int64
	inFlight  atomic.Int64
	filtered  atomic.Int64
	files     atomic.Int64 // numbers the tables being written

	accountsMu sync.Mutex
	accounts   map[*Account]struct{}

	mu     sync.Mutex
	dir    string
	db     *pebble.DB
	closed bool
}

// cacheShare is the part of the budget that goes to Pebble's block cache.
const cacheShare = 16

// Open returns the store kept in dir, whose users share that many bytes of memory.
func Open(dir string, memory int64) *Store {
	return &Store{dir: dir, limit: memory - memory/cacheShare, accounts: map[*Account]struct{}{}}
}

// Temporary returns a store in the system's temporary directory, which Close removes.
func Temporary(memory int64) *Store {
	s := Open("", memory)
	s.temporary = true
	return s
}

// BudgetOf is the part of a process's memory that its store should get. The rest is for the rows in
// flight and the garbage collector.
func BudgetOf(processMemory int64) int64 { return processMemory * 2 / 5 }

// Close comes after every View has been closed and every Batch has ended.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	if s.db != nil {
		err = s.db.Close()
	}
	s.db, s.closed = nil, true
	if s.temporary && s.dir != "" {
		err = errors.Join(err, os.RemoveAll(s.dir))
	}
	return err
}

// existing returns the database, or nil if nothing was ever written.
func (s *Store) existing() (*pebble.DB, error) {
	s.mu.Lock()
	_, err := os.Stat(s.dir)
	missing := s.db == nil && errors.Is(err, fs.ErrNotExist)
	s.mu.Unlock()
	if missing {
		return nil, nil
	}
	return s.open()
}

func (s *Store) open() (*pebble.DB, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.New("the state store is closed")
	}
	if s.db != nil {
		return s.db, nil
	}
	if s.dir == "" {
		dir, err := os.MkdirTemp("", "hivetail-spill-")
		if err != nil {
			return nil, fmt.Errorf("no place to spill to (set TMPDIR, or raise --memory): %w", err)
		}
		s.dir = dir
	}
	options := &pebble.Options{
		CacheSize:          s.limit / (cacheShare - 1),
		DisableWAL:         true, // everything arrives as whole tables
		FormatMajorVersion: pebble.FormatVirtualSSTables,
		Logger:             logger{s},
		EventListener: &pebble.EventListener{
			// The read that found it fails, and Pebble's default would end the process as well.
			DataCorruption: func(pebble.DataCorruptionInfo) {},
		},
	}
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	db, err := pebble.Open(s.dir, options)
	if err != nil {
		return nil, fmt.Errorf("cannot open the state in %s (it needs room, and one process may use it at a time): %w", s.dir, err)
	}
	// Tables that a killed process was writing are of no use.
	if err := errors.Join(os.RemoveAll(s.incoming()), os.Mkdir(s.incoming(), 0o700)); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s.db = db
	return db, nil
}

func (s *Store) incoming() string { return filepath.Join(s.dir, "incoming") }

// failure explains an error of the disk.
func (s *Store) failure(err error) error {
	switch {
	case err == nil:
		return nil
	case s.temporary:
		return fmt.Errorf("cannot spill to %s (make room there, set TMPDIR, or raise --memory): %w", s.dir, err)
	default:
		return fmt.Errorf("cannot use the state in %s (make room there, or delete it to have it restored from the log): %w", s.dir, err)
	}
}

type logger struct{ store *Store }

func (logger) Infof(string, ...any) {}

func (logger) Errorf(format string, args ...any) {
	slog.Error("state store", "error", fmt.Sprintf(format, args...))
}

// Fatalf must not return: Pebble calls it when it cannot write its own manifest.
func (l logger) Fatalf(format string, args ...any) {
	s := l.store
	err := s.failure(fmt.Errorf(format, args...))
	if s.temporary {
		_ = os.RemoveAll(s.dir) // Close will never come
	}
	if s.Abort != nil {
		s.Abort(err)
	}
	panic(err)
}
