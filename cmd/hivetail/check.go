package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hivetail/hivetail/internal/node"
)

func checkCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use: "check [PIPELINE]", Short: "Try every connection, privilege and column mapping, and change nothing", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := g.pipelineConfig()
			if err != nil {
				return err
			}
			return withNode(g.oneShot(c, cmp.Or(argument(args, 0), g.pipeline), node.Visitor), func(n *node.Node) error {
				var failed, printing error
				n.Check(cmd.Context(), func(f node.Finding) {
					verdict, subject, detail := "ok", strings.TrimSpace(f.Pipeline+" "+f.Subject), f.Detail
					if f.Err != nil {
						verdict, detail = "FAILED", f.Err.Error()
						failed = cmp.Or(failed, fmt.Errorf("%s: %w", subject, f.Err))
					}
					printing = cmp.Or(printing, printLines(cmd.OutOrStdout(), fmt.Sprintf("%-6s  %s: %s", verdict, subject, detail)))
				})
				return cmp.Or(failed, printing)
			})
		},
	}
}
