package node

import (
	"context"
	"errors"
	"regexp"
	"sync"
	"time"

	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/topics"
)

const (
	// Work that has run this long, or has moved its position, is over its last error.
	provenAfter   = 15 * time.Second
	reportTimeout = 5 * time.Second
)

// trouble is what has gone wrong for a pipeline's workers in this process.
type trouble struct {
	mu       sync.Mutex
	failures map[control.Worker]*failure
	proven   bool // some stage has worked
}

// failure is an unbroken run of errors.
type failure struct {
	err   error
	since time.Time
	count int
}

var localPort = regexp.MustCompile(`:\d+->`)

// gist is a message without what differs each time the same thing goes wrong.
func gist(message string) string { return localPort.ReplaceAllString(message, "") }

// note records a worker's latest outcome, and reports whether that is news.
func (t *trouble) note(worker control.Worker, err error) (news bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.failures == nil {
		t.failures = map[control.Worker]*failure{}
	}
	f := t.failures[worker]
	if err == nil {
		delete(t.failures, worker)
		t.proven = true
		return f != nil
	}
	if f == nil {
		f = &failure{since: time.Now()}
		t.failures[worker] = f
	}
	news = f.err == nil || gist(f.err.Error()) != gist(err.Error())
	f.err = err
	f.count++
	return news
}

func (t *trouble) forget(worker control.Worker) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.failures, worker)
}

// find returns the first error that judge makes of a failure.
func (t *trouble) find(judge func(stage topics.Stage, proven bool, f failure) error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for worker, f := range t.failures {
		if err := judge(worker.Stage, t.proven, *f); err != nil {
			return err
		}
	}
	return nil
}

// report notes a worker's outcome, and tells the other processes if they do not know it.
func (p *Pipeline) report(ctx context.Context, view *control.View, worker control.Worker, err error) {
	health := control.Health{Worker: worker, Owner: p.node.url}
	switch news := p.trouble.note(worker, err); {
	case err != nil && news:
		p.logger.Warn("stalled", "stage", worker.Stage, "shard", worker.Shard, "error", err)
	case news:
		p.logger.Info("going on", "stage", worker.Stage, "shard", worker.Shard)
	}
	if err != nil {
		health.Error = err.Error()
	}
	p.publish(ctx, view, health)
}

func (p *Pipeline) publish(ctx context.Context, view *control.View, health control.Health) {
	known := view.State().Health[health.Worker]
	if known.Owner == health.Owner && gist(known.Error) == gist(health.Error) {
		return
	}
	if health.Since = time.Now(); known.Error != "" && health.Error != "" {
		health.Since = known.Since
	}
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	if err := p.node.log.Put(ctx, health.Record(p.Topics.Control)); err != nil {
		p.logger.Debug("cannot publish a worker's health", "error", err)
	}
}

// watched makes work report how it does.
func (p *Pipeline) watched(view *control.View, stage topics.Stage, do work) work {
	return func(ctx context.Context, shard log.Shard) error {
		worker := control.Worker{Stage: stage, Shard: shard.Index()}
		p.publish(ctx, view, control.Health{Worker: worker, Owner: p.node.url, Error: view.State().Health[worker].Error})
		fine := sync.OnceFunc(func() { p.report(ctx, view, worker, nil) })
		if stage != topics.Ingest { // which says for itself when it is fine
			defer time.AfterFunc(provenAfter, fine).Stop()
		}
		err := do(ctx, &watchedShard{Shard: shard, moved: fine})
		switch {
		case ctx.Err() != nil:
			p.trouble.forget(worker)
		case errors.Is(err, log.ErrFenced):
			p.trouble.note(worker, err) // the health is the new owner's to tell
		case err != nil:
			p.report(ctx, view, worker, err)
			return nil // it has been logged, and is started again all the same
		}
		return err
	}
}

type watchedShard struct {
	log.Shard
	moved func()
}

func (s *watchedShard) Commit(ctx context.Context, position log.Position) error {
	before := s.Position().Offset
	err := s.Shard.Commit(ctx, position)
	if err == nil && position.Offset > before {
		s.moved()
	}
	return err
}
