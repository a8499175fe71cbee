package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/internal/demo"
	"github.com/hivetail/hivetail/internal/node"
	"github.com/hivetail/hivetail/pkg/render"
)

func demoCommand(g *globals) *cobra.Command {
	var follow bool
	var listen string
	cmd := &cobra.Command{
		Use: "demo", Short: "Run a sample warehouse through throwaway Kafka, NATS and ClickHouse", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx, out := cmd.Context(), cmd.OutOrStdout()
			say := func(step string) { _ = printLines(cmd.ErrOrStderr(), step+" ...") } // as for a progress bar
			stack, err := demo.Start(ctx, say)
			if err != nil {
				return err
			}
			defer func() { err = cmp.Or(err, stack.Close()) }()
			g.configFile, g.stateDir, g.pipeline = stack.ConfigFile, "", ""
			c, err := g.config()
			if err != nil {
				return err
			}
			say("Loading them, without duplicates and with IDs")
			if err := g.runOnce(cmd, c, "", nil); err != nil {
				return err
			}
			if err := showDemo(ctx, out, stack); err != nil || !follow {
				return err
			}

			c.Listen = cmp.Or(listen, c.Listen)
			options := node.Options{Config: c, Role: node.All, Logger: g.logger(node.Notice), Started: func(url string) {
				_ = printLines(out, "", "Rows keep arriving in an open file. Ctrl-C ends the demo.",
					"  Status page:  "+url, "  ClickHouse:   "+stack.ClickHouse.URL(), "  Try:          hivetail status -c "+stack.ConfigFile)
			}}
			return withNode(options, func(n *node.Node) error {
				group, ctx := errgroup.WithContext(ctx)
				group.Go(func() error { return n.Serve(ctx) })
				group.Go(func() error { return stack.Feed(ctx) })
				return group.Wait()
			})
		},
	}
	cmd.Flags().BoolVar(&follow, "follow", false, "keep running with rows flowing, and serve the status page")
	cmd.Flags().StringVar(&listen, "listen", "", "with --follow, the `ADDRESS` of the status page (default 127.0.0.1:8080)")
	return cmd
}

// showDemo prints what ClickHouse has, as it says itself.
func showDemo(ctx context.Context, out io.Writer, stack *demo.Stack) error {
	for _, q := range []struct {
		title  string
		header []string
		sql    string
	}{
		{"Read back from ClickHouse:", []string{"partition", "rows", "distinct IDs", "first ID", "last ID"},
			"SELECT ifNull(dt, 'all') AS day, count(), uniqExact(id), min(id), max(id) FROM %s GROUP BY dt WITH ROLLUP ORDER BY day SETTINGS group_by_use_nulls = 1"},
		{"Top counts:", []string{"client_province", "rows"},
			"SELECT client_province, count() FROM %s GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5"},
	} {
		answer, err := stack.ClickHouse.Query(ctx, fmt.Sprintf(q.sql, demo.Table))
		if err != nil {
			return err
		}
		var rows [][]string
		for line := range strings.SplitSeq(strings.TrimSpace(answer), "\n") {
			rows = append(rows, strings.Split(line, "\t"))
		}
		if err := cmp.Or(printLines(out, "", q.title), render.Strings(out, q.header, rows)); err != nil {
			return err
		}
	}
	return nil
}
