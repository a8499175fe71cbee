package node

import (
	"context"
	"slices"
	"strings"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/status"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/services/sink"
)

// Replay sends again what the pipeline's table lacks or, if into names one, what that table lacks.
func (p *Pipeline) Replay(ctx context.Context, partition, into string, request sink.ReplayRequest) (sink.Replayed, error) {
	n := p.node
	view, err := p.started(ctx)
	if err != nil {
		return sink.Replayed{}, err
	}
	if partition != "" {
		partitions, err := p.Partitions(ctx, partition)
		if err != nil {
			return sink.Replayed{}, err
		}
		names := status.Names(partitions)
		request.Partitions = func(name string) bool {
			_, found := slices.BinarySearch(names, name)
			return found
		}
	}
	manifest := view.State().Manifest
	o := sink.Options{Log: n.log, Topics: p.Topics, Pipeline: p.Config, Incarnation: manifest.Incarnation}
	err = n.persist(ctx, func(ctx context.Context) (err error) {
		if o.Target, err = n.targetOf(ctx, p.Config, manifest); err != nil || into == "" {
			return err
		}
		request.Into, err = p.otherTarget(ctx, manifest, into, request.DryRun)
		return err
	})
	if err != nil {
		return sink.Replayed{}, err
	}
	return sink.New(o).Replay(ctx, request)
}

// otherTarget prepares a table that can take the records as they are: it has the target's types.
func (p *Pipeline) otherTarget(ctx context.Context, manifest *control.Manifest, name string, dryRun bool) (*target.Target, error) {
	source, err := manifest.Table()
	if err != nil {
		return nil, err
	}
	other := *p.Config
	other.Sink.Table, other.Sink.ExistingRows, other.Sink.Types = name, config.ExistingRowsKeep, map[string]string{}
	for _, c := range manifest.Target {
		if i := hive.IndexOf(source.AllColumns(), c.Name); i >= 0 && !c.Computed() && !slices.Contains(other.Sink.SkipColumns, strings.ToLower(c.Name)) {
			other.Sink.Types[strings.ToLower(c.Name)] = c.Type
		}
	}
	options := p.node.targetOptions(&other, source)
	report, err := target.Check(ctx, options)
	if err != nil {
		return nil, err
	}
	if dryRun && len(report.Statements) > 0 {
		return nil, fault.Usagef("%s has had no rows from hivetail, so all would be sent, and a dry run will not prepare it: count them with a dry run without --into, as sent plus already there", name)
	}
	// Rows were checked against the pipeline's own table. Any other type could change them silently.
	for _, c := range report.Columns {
		own := slices.IndexFunc(manifest.Target, func(t chtype.Column) bool { return t.Name == c.Name })
		if own >= 0 && manifest.Target[own].Type != c.Type && (p.Config.ID == nil || !strings.EqualFold(c.Name, p.Config.ID.Column)) {
			return nil, fault.Usagef("column %q is %s in %s but %s in %s, and the rows are known to fit only that: give it the same type", c.Name, c.Type, name, manifest.Target[own].Type, p.Config.Sink.Table)
		}
	}
	return target.Prepare(ctx, options)
}
