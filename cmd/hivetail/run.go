package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/hivetail/hivetail/internal/node"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
)

func serviceCommands(g *globals) []*cobra.Command {
	var once bool
	run := serviceCommand(g, node.All, "Run all four services in one process")
	run.Flags().BoolVar(&once, "once", false, "load what is there now, print a summary and exit")
	serve := run.RunE
	run.RunE = func(cmd *cobra.Command, args []string) error {
		if !once {
			return serve(cmd, args)
		}
		c, err := g.pipelineConfig()
		if err != nil {
			return err
		}
		return g.runOnce(cmd, c, g.pipeline, nil)
	}
	return []*cobra.Command{
		run,
		serviceCommand(g, node.Ingest, "Run the service that reads Hive's files into Kafka"),
		serviceCommand(g, node.Dedup, "Run the service that counts, de-duplicates and numbers rows"),
		serviceCommand(g, node.IDGen, "Run the service that grants ID ranges from NATS"),
		serviceCommand(g, node.Sink, "Run the service that writes ClickHouse"),
	}
}

func serviceCommand(g *globals, role node.Role, short string) *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use: string(role), Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := g.pipelineConfig()
			if err != nil {
				return err
			}
			if listen != "" {
				c.Listen = listen
				if err := c.Complete(); err != nil {
					return err
				}
			}
			return withNode(node.Options{Config: c, Pipeline: g.pipeline, Role: role, Logger: g.logger(slog.LevelInfo)},
				func(n *node.Node) error { return n.Serve(cmd.Context()) })
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "", "the `ADDRESS` of the status page, API and metrics; overrides listen")
	return cmd
}

// pipelineConfig is config for a command that cannot do without a file.
func (g *globals) pipelineConfig() (*config.Config, error) {
	if g.configFile == "" {
		return nil, fault.Usagef("give the configuration with -c FILE; `hivetail init TABLE` writes one")
	}
	return g.config()
}

func withNode(o node.Options, use func(*node.Node) error) error {
	o.Abort = abort
	paceCollector(o.Role)
	n, err := node.New(o)
	if err != nil {
		return err
	}
	err = use(n)
	if closing := n.Close(); err == nil {
		return closing
	}
	return err
}

// oneShot is the options of a command that ends by itself.
func (g *globals) oneShot(c *config.Config, pipeline string, role node.Role) node.Options {
	return node.Options{Config: c, Pipeline: pipeline, Role: role, Patience: max(g.giveUpAfter, time.Millisecond), Logger: g.logger(node.Notice)}
}

// connected runs use on a one-shot node that has connected.
func connected(ctx context.Context, o node.Options, use func(*node.Node) error) error {
	return withNode(o, func(n *node.Node) error {
		if err := n.Connect(ctx); err != nil {
			return err
		}
		return use(n)
	})
}

// runOnce runs the pipelines side by side to their end. only, unless nil, names the partitions to read.
func (g *globals) runOnce(cmd *cobra.Command, c *config.Config, pipeline string, only []string) error {
	ctx := cmd.Context()
	return connected(ctx, g.oneShot(c, pipeline, node.All), func(n *node.Node) error {
		return g.runAndSummarize(cmd, n, func(p *node.Pipeline) error {
			err := p.RunOnce(ctx, only)
			if err != nil && !errors.Is(err, context.Canceled) {
				err = fmt.Errorf("pipeline %s: %w", p.Config.Name, err)
			}
			return err
		}, func(p *node.Pipeline) string { return fmt.Sprintf("`hivetail rejects %s` lists them", p.Config.Name) })
	})
}
