package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/hivetail/hivetail/internal/node"
	"github.com/hivetail/hivetail/pkg/render"
	"github.com/hivetail/hivetail/pkg/status"
)

func statusCommand(g *globals) *cobra.Command {
	var asJSON, all bool
	var server string
	cmd := &cobra.Command{
		Use: "status [PIPELINE]", Short: "Show each pipeline's rows, offsets, lag and holds, worst first", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := cmp.Or(argument(args, 0), g.pipeline)
			read := g.readStatus
			if server != "" {
				read = func(ctx context.Context, name string) ([]*status.Pipeline, error) {
					return g.fetchStatus(ctx, server, name)
				}
			}
			pipelines, err := read(cmd.Context(), name)
			if err != nil {
				return err
			}
			status.Sort(pipelines)
			if err := printStatus(cmd.OutOrStdout(), pipelines, asJSON || g.format == "jsonl", all); err != nil {
				return err
			}
			if i := slices.IndexFunc(pipelines, func(p *status.Pipeline) bool { return p.Held > 0 }); i >= 0 {
				return &exitError{exitHeld, fmt.Sprintf("%s: %s held", pipelines[i].Name, counted(int64(pipelines[i].Held), "partition is", "partitions are"))}
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print everything as JSON")
	cmd.Flags().BoolVar(&all, "all", false, fmt.Sprintf("list every partition, not the first %d", shownPartitions))
	cmd.Flags().StringVar(&server, "server", "", "ask the running process at this `URL`, and need no configuration")
	return cmd
}

func argument(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

func (g *globals) readStatus(ctx context.Context, name string) (pipelines []*status.Pipeline, err error) {
	c, err := g.pipelineConfig()
	if err != nil {
		return nil, err
	}
	err = connected(ctx, g.oneShot(c, name, node.Visitor), func(n *node.Node) error {
		for _, p := range n.Pipelines {
			now, err := p.Status.Status(ctx)
			if err != nil {
				return fmt.Errorf("pipeline %s: %w", p.Config.Name, err)
			}
			pipelines = append(pipelines, now)
		}
		return nil
	})
	return pipelines, err
}

const shownPartitions = 50

func printStatus(out io.Writer, pipelines []*status.Pipeline, asJSON, all bool) error {
	if asJSON {
		return printJSON(out, status.Deployment{Pipelines: pipelines})
	}
	for i, p := range pipelines {
		if i > 0 {
			if err := printLines(out, ""); err != nil {
				return err
			}
		}
		if err := printLines(out, headlines(p)...); err != nil {
			return err
		}
		if !p.Started {
			continue
		}
		if err := cmp.Or(printLines(out, ""), printStages(out, p), printLines(out, ""), printPartitions(out, p, all)); err != nil {
			return err
		}
	}
	return nil
}

func headlines(p *status.Pipeline) []string {
	state := "up to date"
	switch {
	case p.Blocked != "":
		state = fmt.Sprintf("stalled at %s", p.Blocked)
	case !p.Started:
		return []string{p.Name + ": has never run"}
	case p.Paused:
		state = "paused"
	case p.Held > 0:
		state = counted(int64(p.Held), "partition held", "partitions held")
	case p.LagSeconds > 0:
		state = "behind by " + seconds(p.LagSeconds)
	}
	lines := []string{p.Name + ": " + state}
	if p.Started {
		lines = append(lines,
			fmt.Sprintf("  from %s into %s", p.Source, p.Target),
			fmt.Sprintf("  %d rows read, %d loaded, %d duplicates, %d rejected", p.Rows.Read, p.Rows.Loaded, p.Rows.Duplicate, p.Rows.Rejected))
	}
	for _, stage := range slices.Backward(p.Stages) {
		for _, s := range stage.Shards {
			if s.Error != "" {
				lines = append(lines, fmt.Sprintf("  %s shard %d: %s", stage.Stage, s.Shard, s.Error))
			}
		}
	}
	for _, partition := range p.Partitions[:min(p.Held, shownPartitions)] {
		lines = append(lines, "  "+describeHold(partition.Name, *partition.Hold))
	}
	return lines
}

func seconds(s float64) string {
	d := time.Duration(s * float64(time.Second))
	if d < time.Minute {
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

func printStages(out io.Writer, p *status.Pipeline) error {
	var rows [][]string
	for i, stage := range p.Stages {
		for _, s := range stage.Shards {
			waiting, offsets, retention := humanize.IBytes(uint64(s.BacklogBytes)), "", ""
			if i > 0 {
				waiting, offsets = counted(s.Records, "record", "records"), fmt.Sprintf("%d of %d", s.Committed, s.End)
			}
			if s.RetentionSeconds != nil {
				retention = seconds(*s.RetentionSeconds)
			}
			rows = append(rows, []string{string(stage.Stage), fmt.Sprint(s.Shard), waiting, seconds(s.Seconds), offsets, retention})
		}
	}
	return render.Strings(out, []string{"stage", "shard", "waiting", "lag", "offset", "retention left"}, rows)
}

func printPartitions(out io.Writer, p *status.Pipeline, all bool) error {
	shown := p.Partitions
	if !all {
		shown = shown[:min(len(shown), shownPartitions)]
	}
	var rows [][]string
	for _, partition := range shown {
		var offsets []string
		for _, o := range partition.Offsets {
			offsets = append(offsets, fmt.Sprintf("%d:%d-%d", o.Shard, o.First, o.Last))
		}
		r := partition.Rows
		rows = append(rows, []string{
			cmp.Or(partition.Name, "(whole table)"), string(partition.State),
			fmt.Sprint(r.Read), fmt.Sprint(r.Loaded), fmt.Sprint(r.Duplicate), fmt.Sprint(r.Rejected), strings.Join(offsets, " "),
		})
	}
	if err := render.Strings(out, []string{"partition", "state", "read", "loaded", "duplicate", "rejected", "shard:offsets"}, rows); err != nil {
		return err
	}
	if more := len(p.Partitions) - len(shown); more > 0 {
		return printLines(out, fmt.Sprintf("and %d more; --all lists them", more))
	}
	return nil
}
