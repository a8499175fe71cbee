package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hivetail/hivetail/internal/node"
	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/status"
)

// visitor is the options of a node that looks at one pipeline.
func (g *globals) visitor(name string) (node.Options, error) {
	c, err := g.pipelineConfig()
	if err != nil {
		return node.Options{}, err
	}
	if name = cmp.Or(name, g.pipeline); name == "" && len(c.Pipelines) > 1 {
		return node.Options{}, fault.Usagef("%s has %d pipelines: name one", g.configFile, len(c.Pipelines))
	}
	return g.oneShot(c, name, node.Visitor), nil
}

// visit runs use on one pipeline's state, whether or not its services are running.
func (g *globals) visit(ctx context.Context, name string, use func(*node.Pipeline) error) error {
	options, err := g.visitor(name)
	if err != nil {
		return err
	}
	return connected(ctx, options, func(n *node.Node) error { return use(n.Pipelines[0]) })
}

func pauseCommand(g *globals, paused bool) *cobra.Command {
	use, short, done := "resume", "Let a paused pipeline go on", "resumed"
	if paused {
		use, short, done = "pause", "Stop one pipeline in every process, until it is resumed", "paused"
	}
	return &cobra.Command{
		Use: use + " PIPELINE", Short: short, Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return g.visit(cmd.Context(), argument(args, 0), func(p *node.Pipeline) error {
				if err := p.SetPaused(cmd.Context(), paused); err != nil {
					return err
				}
				return printLines(cmd.OutOrStdout(), p.Config.Name+": "+done)
			})
		},
	}
}

func resetCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use: "reset PIPELINE", Short: "Delete a stopped or paused pipeline's topics and state", Args: cobra.ExactArgs(1),
		Long: "Deletes the pipeline's topics, and with them its progress, keys, counts, rejected rows and all that replay could send. " +
			"ClickHouse is left alone. The next run goes on from what the table holds: it keeps the partitions that still match their files, and replaces the others.",
		RunE: func(cmd *cobra.Command, args []string) error {
			return g.visit(cmd.Context(), args[0], func(p *node.Pipeline) error {
				if err := p.Reset(cmd.Context()); err != nil {
					return err
				}
				return printLines(cmd.OutOrStdout(), p.Config.Name+": reset")
			})
		},
	}
}

func reloadCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use: "reload PIPELINE [PARTITION]", Short: "Replace a partition's rows with those now in its files; also releases a hold", Args: cobra.RangeArgs(1, 2),
		Long: "Replace a partition's rows with those now in its files; also releases a hold. Leave PARTITION out for a table that has none.",
		RunE: func(cmd *cobra.Command, args []string) error {
			return g.request(cmd, control.Reload, args, func(partitions []status.Partition) ([]status.Partition, error) {
				if len(args) == 1 && len(partitions) > 0 && partitions[0].Name != "" {
					return nil, fault.Usagef("name the partition to reload, such as %s; a range such as 'dt>=2023-06-01' selects many", partitions[0].Name)
				}
				return slices.DeleteFunc(partitions, func(p status.Partition) bool { return p.State == status.Dropped }), nil
			})
		},
	}
}

// request asks for an action on the partitions that choose keeps. If no process runs the pipeline,
// this one does, for those partitions.
func (g *globals) request(cmd *cobra.Command, action control.Action, args []string, choose func([]status.Partition) ([]status.Partition, error)) error {
	ctx := cmd.Context()
	var pipeline string
	var names []string
	var unattended bool
	err := g.visit(ctx, argument(args, 0), func(p *node.Pipeline) error {
		partitions, err := p.Partitions(ctx, argument(args, 1))
		if err != nil {
			return err
		}
		if partitions, err = choose(partitions); err != nil {
			return err
		}
		pipeline, names = p.Config.Name, status.Names(partitions)
		unattended, err = p.Request(ctx, action, partitions)
		return err
	})
	switch {
	case err != nil:
		return err
	case len(names) == 0:
		return printLines(cmd.OutOrStdout(), fmt.Sprintf("%s: there is nothing to %s", pipeline, action))
	case !unattended:
		return printLines(cmd.OutOrStdout(), fmt.Sprintf("%s: asked ingest to %s %s; `hivetail status` shows the outcome",
			pipeline, action, counted(int64(len(names)), "partition", "partitions")))
	}
	c, err := g.pipelineConfig()
	if err != nil {
		return err
	}
	return g.runOnce(cmd, c, pipeline, names)
}
