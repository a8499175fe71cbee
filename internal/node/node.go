// Package node wires one process: it connects to what the configuration names, and runs the chosen
// services of each pipeline on it.
package node

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/log/embedded"
	"github.com/hivetail/hivetail/pkg/log/kafka"
	"github.com/hivetail/hivetail/pkg/meter"
	"github.com/hivetail/hivetail/pkg/sequence"
	"github.com/hivetail/hivetail/pkg/spill"
	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/topics"
	"github.com/hivetail/hivetail/pkg/warehouse"
	"github.com/hivetail/hivetail/services/dedup"
	"github.com/hivetail/hivetail/services/ingest"
)

// Role is what a process is for.
type Role string

// The roles. The three that own shards are named as their stages are.
const (
	All     Role = "run"
	Ingest  Role = Role(topics.Ingest)
	Dedup   Role = Role(topics.Dedup)
	IDGen   Role = "idgen"
	Sink    Role = Role(topics.Sink)
	Loader  Role = "load"    // All, once, with nothing stored outside ClickHouse
	Visitor Role = "visitor" // runs no service, and looks at the state of those that do
)

// Runs reports whether a process in this role does a service's work.
func (r Role) Runs(service Role) bool { return r == service || r == All || r == Loader }

// Notice is the level of what even a one-shot run tells its user, though it keeps warnings to itself.
const Notice = slog.LevelWarn + 1

// Options say what a process does.
type Options struct {
	Config   *config.Config
	Pipeline string // the only one to work on; empty for all
	Role     Role
	// Patience, if set, makes this a one-shot run, which gives up on a server after so long.
	Patience time.Duration
	Logger   *slog.Logger
	// Started, if set, hears the URL of the status page once Serve has connected.
	Started func(url string)
	// Abort ends the process, after a failed write that Pebble cannot outlive.
	Abort func(error)
}

// Node is one process's connections and pipelines.
type Node struct {
	Options
	Pipelines []*Pipeline

	log        log.Log
	clickhouse *clickhouse.Client // nil if the role needs none
	nats       *sequence.NATS     // likewise
	leaser     sequence.Leaser
	env        warehouse.Env
	store      *spill.Store
	shared     *ingest.Shared
	allowance  *target.Allowance
	home       *home  // nil for a Loader or Visitor
	url        string // at which other processes reach this one's API

	closers []func() error
}

// New checks what it can without a server. The node must be closed.
func New(o Options) (*Node, error) {
	c := o.Config
	n := &Node{Options: o, shared: ingest.NewShared(int64(c.Memory) / 4)}
	held := c.Memory / 8
	if o.Role == Sink {
		held = c.Memory / 3
	}
	n.allowance = target.NewAllowance(int64(held))
	chosen := c.Pipelines
	if o.Pipeline != "" {
		only, err := c.Pipeline(o.Pipeline)
		if err != nil {
			return nil, err
		}
		chosen = []*config.Pipeline{only}
	}
	for _, p := range chosen {
		n.Pipelines = append(n.Pipelines, &Pipeline{
			Config: p, Topics: topics.Of(c.TopicPrefix(), p.Name),
			node: n, logger: o.Logger.With("pipeline", p.Name), tally: tally{next: meter.Discard{}},
		})
	}
	if err := n.checkRole(); err != nil {
		return nil, err
	}
	n.env = warehouse.Env{Resolver: storage.NewResolver(c.HDFS), Metastore: c.Metastore}
	n.closeLater(n.env.Resolver.Close)
	if err := n.openLocal(); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *Node) numbers() bool {
	return slices.ContainsFunc(n.Pipelines, func(p *Pipeline) bool { return p.Config.ID != nil })
}

func (n *Node) checkRole() error {
	c := n.Config
	alone := n.Role == Ingest || n.Role == Dedup || n.Role == Sink
	switch {
	case len(n.Pipelines) == 0 && n.Role != IDGen:
		return fault.Usagef("there are no pipelines: give a configuration file that has some with -c; `hivetail init` writes one")
	case alone && c.Kafka == nil:
		return fault.Usagef("%s on its own needs a broker between it and the other services: set kafka.brokers, or use `hivetail run`", n.Role)
	case c.NATS == nil && (n.Role == IDGen || n.Role == Dedup && n.numbers()):
		return fault.Usagef("%s on its own needs NATS for the ID counters: set nats.url, or use `hivetail run`", n.Role)
	case n.Role == IDGen || n.Role == Visitor:
		return nil
	default:
		return c.ClickHouse.Require()
	}
}

func (n *Node) openLocal() (err error) {
	c := n.Config
	if c.ClickHouse.URL != "" && n.Role != IDGen {
		if n.clickhouse, err = clickhouse.Open(c.ClickHouse); err != nil {
			return err
		}
		n.closeLater(n.clickhouse.Close)
	}
	budget := spill.BudgetOf(int64(c.Memory))
	if n.Role == Loader || n.Role == Visitor {
		n.store = spill.Temporary(budget)
	} else {
		if n.home, err = takeHome(c.StateDir, n.Role); err != nil {
			return err
		}
		n.closeLater(n.home.release)
		n.store = spill.Open(filepath.Join(n.home.dir, "dedup"), budget)
	}
	n.store.Abort = n.Abort
	n.closeLater(n.store.Close)
	if n.home != nil {
		if err := dedup.ForgetOthers(n.store, c.Pipelines); err != nil {
			n.Logger.Warn("cannot delete the state of removed pipelines", "error", err)
		}
	}
	return nil
}

func (n *Node) closeLater(closer func() error) { n.closers = append(n.closers, closer) }

// Close ends every connection. It comes after Run has returned.
func (n *Node) Close() error {
	var err error
	for _, closer := range slices.Backward(n.closers) {
		err = errors.Join(err, closer())
	}
	n.closers = nil
	return err
}

// Connect opens the log and NATS, as far as the role needs them. A service waits for them.
func (n *Node) Connect(ctx context.Context) error {
	var logErr, natsErr error
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var opening sync.WaitGroup
	if n.Role != IDGen {
		opening.Go(func() {
			if logErr = n.persist(ctx, n.openLog); logErr != nil {
				cancel()
			}
		})
	}
	// A service that has NATS at hand also offers named sequences.
	if n.Role.Runs(IDGen) && (n.Patience == 0 || n.numbers()) || n.Role == Dedup && n.numbers() {
		if natsErr = n.persist(ctx, n.openNATS); natsErr != nil && n.Config.NATS != nil {
			cancel()
		}
	}
	opening.Wait()
	if n.log != nil {
		n.closeLater(n.log.Close)
	}
	if n.nats != nil {
		n.closeLater(n.nats.Close)
	}
	if logErr != nil && (natsErr == nil || !errors.Is(logErr, context.Canceled)) {
		return logErr
	}
	if natsErr != nil {
		return natsErr
	}
	for _, p := range n.Pipelines {
		p.connected()
	}
	return nil
}

// storedBacklog is how many bytes may wait in a topic on disk before its writers do.
const storedBacklog = 4 << 30

func (n *Node) openLog(ctx context.Context) error {
	c := n.Config
	memory, dir := int64(c.Memory), filepath.Join(c.StateDir, "log")
	local := embedded.Options{Retention: int64(c.Embedded.Retention), Backlog: storedBacklog, Cache: memory / 8, Logger: n.Logger, Abort: n.Abort}
	var opened log.Log
	var err error
	switch {
	case n.Role == Loader:
		opened, err = embedded.Throwaway(embedded.Options{
			Backlog: memory / 32, Backlogs: map[string]int64{n.Pipelines[0].Topics.Rows: n.loadBacklog()},
			RecordBytes: n.loadRecordBytes(), Logger: n.Logger,
		})
	case c.Kafka != nil:
		options := kafka.Options{Memory: memory / 8, Logger: n.Logger}
		if n.home != nil {
			options.Instance = n.home.name
		}
		opened, err = kafka.Open(ctx, *c.Kafka, options)
	case n.Role == Visitor:
		opened, err = embedded.Attach(dir, local)
	default:
		opened, err = embedded.Open(dir, local)
	}
	if err == nil {
		n.log = opened
	}
	return err
}

func (n *Node) openNATS(context.Context) (err error) {
	switch c := n.Config; {
	case n.Role == Loader:
		n.leaser = sequence.NewDirect(new(sequence.Memory))
		return nil
	case c.NATS == nil:
		n.nats, err = sequence.Embed(filepath.Join(n.home.dir, "nats"))
	default:
		n.nats, err = sequence.Connect(*c.NATS)
	}
	switch {
	case err != nil:
	case n.Role == Dedup:
		n.leaser = n.nats.Remote()
	default:
		n.leaser = n.nats.Direct()
	}
	return err
}
