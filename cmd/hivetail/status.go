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
	"golang.org/x/sync/errgroup"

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
			if i := slices.IndexFunc(pipelines, func(p *status.Pipeline) bool { return p.Verdict == status.Unknown }); i >= 0 {
				return fmt.Errorf("pipeline %s: %s", pipelines[i].Name, pipelines[i].Error)
			}
			if i := slices.IndexFunc(pipelines, func(p *status.Pipeline) bool { return p.Held > 0 }); i >= 0 {
				return &exitError{exitHeld, fmt.Sprintf("%s: %s held", pipelines[i].Name, counted(int64(pipelines[i].Held), "partition is", "partitions are"))}
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print everything as JSON")
	cmd.Flags().BoolVar(&all, "all", false, fmt.Sprintf("list every partition, not the first %d", shownPartitions))
	cmd.Flags().StringVar(&server, "server", "", "ask the running process at this `URL`, and need no configuration; sends $HIVETAIL_API_TOKEN")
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
		pipelines = make([]*status.Pipeline, len(n.Pipelines))
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(32)
		for i, p := range n.Pipelines {
			group.Go(func() (err error) {
				if pipelines[i], err = readTrend(ctx, p.Status); err != nil {
					return fmt.Errorf("pipeline %s: %w", p.Config.Name, err)
				}
				return nil
			})
		}
		return group.Wait()
	})
	return pipelines, err
}

// trendPause lies between the two readings of a pipeline that is behind.
const trendPause = 2 * time.Second

func readTrend(ctx context.Context, tracker *status.Tracker) (*status.Pipeline, error) {
	first, err := tracker.Status(ctx)
	if err != nil || first.Verdict != status.FallingBehind {
		return first, err
	}
	select {
	case <-time.After(trendPause):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	second, err := tracker.Status(ctx)
	if err == nil {
		second.Judge([]status.Mark{first.Mark()})
	}
	return second, err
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

func describeState(p *status.Pipeline) string {
	state, behind := "", "behind by "+seconds(p.LagSeconds)
	switch {
	case p.Verdict == status.Unknown:
		return "unknown"
	case p.Paused:
		state = "paused"
	case p.Blocked != "":
		if state = fmt.Sprintf("stalled at %s", p.Blocked); p.LagSeconds >= 1 {
			state += ", " + behind
		}
	case p.Error != "":
		state = "stalled"
	case !p.Started:
		return "has never run"
	case p.Verdict == status.CatchingUp:
		state = behind + ", catching up"
	case p.Verdict == status.FallingBehind:
		state = behind + ", falling behind"
	case p.Held > 0: // it is not up to date, however well the rest does
	case p.LagSeconds > 0:
		state = "caught up to within " + seconds(max(p.LagSeconds, 0.1))
	default:
		state = "up to date"
	}
	if p.Held > 0 {
		state = strings.TrimPrefix(state+"; "+counted(int64(p.Held), "partition held", "partitions held"), "; ")
	}
	return state
}

func headlines(p *status.Pipeline) []string {
	lines := []string{p.Name + ": " + describeState(p)}
	if p.Started {
		lines = append(lines,
			fmt.Sprintf("  from %s into %s", p.Source, p.Target),
			fmt.Sprintf("  %d rows read, %d loaded, %d duplicates, %d rejected", p.Rows.Read, p.Rows.Loaded, p.Rows.Duplicate, p.Rows.Rejected))
	}
	if p.Error != "" && p.Blocked == "" {
		lines = append(lines, "  "+p.Error)
	}
	for _, stage := range slices.Backward(p.Stages) {
		for _, s := range stage.Shards {
			if s.Error != "" {
				lines = append(lines, fmt.Sprintf("  %s shard %d: %s", stage.Stage, s.Shard, s.Error))
			} else if s.Stalled && stage.Stage == p.Blocked {
				lines = append(lines, fmt.Sprintf("  %s shard %d: makes no progress and reports no error; check that a process runs it", stage.Stage, s.Shard))
			}
		}
	}
	for _, partition := range p.Partitions[:min(len(p.Partitions), shownPartitions)] {
		if partition.Hold != nil {
			lines = append(lines, "  "+describeHold(partition.Name, *partition.Hold))
		}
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
