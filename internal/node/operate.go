package node

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/rejects"
	"github.com/hivetail/hivetail/pkg/status"
	"github.com/hivetail/hivetail/pkg/topics"
)

// started reads the control topic of a pipeline that has run.
func (p *Pipeline) started(ctx context.Context) (*control.View, error) {
	view, err := control.Open(ctx, p.node.log, p.Topics.Control)
	if errors.Is(err, log.ErrNoTopic) || err == nil && view.State().Manifest == nil {
		place := "state directory " + p.node.Config.StateDir
		if p.node.Config.Kafka != nil {
			place = "Kafka topic " + p.Topics.Control
		}
		return nil, fault.Usagef("pipeline %s has never run, going by %s: run it first, or check that setting", p.Config.Name, place)
	}
	if err != nil {
		return nil, err
	}
	return view, view.State().Manifest.Check(p.Config)
}

// Partitions lists those that the pipeline has read and a PARTITION argument selects, in order of name.
func (p *Pipeline) Partitions(ctx context.Context, argument string) ([]status.Partition, error) {
	view, err := p.started(ctx)
	if err != nil {
		return nil, err
	}
	source, err := view.State().Manifest.Table()
	if err != nil {
		return nil, err
	}
	selector, err := hive.NewSelector(source.PartitionKeys, argument, nil)
	if err != nil {
		return nil, err
	}
	now, err := p.Status.Status(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(now.Partitions, func(a, b status.Partition) int { return strings.Compare(a.Name, b.Name) })
	all := status.Names(now.Partitions)
	chosen := slices.DeleteFunc(now.Partitions, func(partition status.Partition) bool {
		values, err := hive.ParsePartitionName(source.PartitionKeys, partition.Name)
		return err != nil || !selector.Admits(values)
	})
	if len(chosen) == 0 && argument != "" {
		return nil, fault.Usagef("pipeline %s has read no partition %s; it has read %s", p.Config.Name, selector, fault.List(all))
	}
	return chosen, nil
}

// Rejects visits the rejected rows of the partitions' present rows, oldest first.
func (p *Pipeline) Rejects(ctx context.Context, partitions []status.Partition, visit func(rejects.Entry) error) error {
	live := map[string]bool{}
	for _, partition := range partitions {
		for _, generation := range partition.Generations {
			live[generation] = true
		}
	}
	return rejects.Each(ctx, p.node.log, p.Topics.Rejects, func(o rejects.Origin) bool { return live[o.Generation] }, visit)
}

// SetPaused stops or restarts the pipeline in every process.
func (p *Pipeline) SetPaused(ctx context.Context, paused bool) error {
	if _, err := p.node.log.Bounds(ctx, p.Topics.Control, 0); errors.Is(err, log.ErrNoTopic) {
		_, err = p.started(ctx)
		return err
	}
	return p.node.log.Put(ctx, control.PausedRecord(p.Topics.Control, paused))
}

// Request asks ingest for an action on partitions. It reports whether the caller has to run the
// pipeline for that, because no process runs it and it is not paused.
func (p *Pipeline) Request(ctx context.Context, action control.Action, partitions []status.Partition) (unattended bool, err error) {
	view, err := p.started(ctx)
	if err != nil {
		return false, err
	}
	if action == control.Reload && p.Config.TableScoped() {
		return false, fault.Usagef("under dedup.scope: table a partition's keys cannot be taken back, so reloading it would drop all its rows: stop the pipeline and run `hivetail reset %s` to load the whole table again", p.Config.Name)
	}
	if err := p.ask(ctx, action, status.Names(partitions)); err != nil {
		return false, err
	}
	active, err := p.node.log.Active(ctx, p.Topics.Group(topics.Ingest))
	return !active && !view.State().Paused, err
}

func (p *Pipeline) ask(ctx context.Context, action control.Action, partitions []string) error {
	for _, name := range partitions {
		request := control.Request{Task: control.Task{Action: action, Partition: name}, ID: control.NewToken()}
		if err := p.node.log.Put(ctx, request.Record(p.Topics.Control)); err != nil {
			return err
		}
	}
	return nil
}

// Reset deletes the pipeline's topics. The next run goes on from what ClickHouse holds.
func (p *Pipeline) Reset(ctx context.Context) error {
	var names []string
	for _, topic := range p.Topics.Specs(1, true) {
		names = append(names, topic.Name)
	}
	groups := []string{p.Topics.Group(topics.Ingest), p.Topics.Group(topics.Dedup), p.Topics.Group(topics.Sink)}
	if err := p.node.log.Delete(ctx, names, groups); err != nil {
		return fmt.Errorf("pipeline %s: %w", p.Config.Name, err)
	}
	return nil
}

// Questions is the dedup service's API for a Visitor. It asks the shards' owners, and restores from
// the log those that have none.
func (p *Pipeline) Questions(ctx context.Context) (http.Handler, error) {
	view, err := p.started(ctx)
	if err != nil {
		return nil, err
	}
	service, err := p.newDedup(view)
	if err != nil {
		return nil, err
	}
	p.node.closeLater(func() error {
		service.Close()
		return nil
	})
	return service.Handler(), nil
}
