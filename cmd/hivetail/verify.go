package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hivetail/hivetail/internal/node"
	"github.com/hivetail/hivetail/pkg/render"
	"github.com/hivetail/hivetail/pkg/verify"
)

func verifyCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use: "verify PIPELINE [PARTITION]", Short: "Read the source again and compare it with ClickHouse, by count and checksum", Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := g.visitor(argument(args, 0))
			if err != nil {
				return err
			}
			return withNode(options, func(n *node.Node) error {
				bar := render.NewProgress(cmd.ErrOrStderr(), "verifying")
				results, err := n.Pipelines[0].Verify(cmd.Context(), argument(args, 1), bar.Set)
				if bar.Close(); err != nil {
					return err
				}
				return printVerified(cmd.OutOrStdout(), results, g.format == "jsonl")
			})
		},
	}
}

func printVerified(out io.Writer, results []verify.Result, asJSON bool) error {
	var differing []verify.Result
	var printing error
	for _, r := range results {
		if !r.Equal() {
			differing = append(differing, r)
		}
		if asJSON {
			printing = cmp.Or(printing, printJSON(out, map[string]any{
				"partition": r.Partition, "equal": r.Equal(), "source_rows": r.Source.Rows, "table_rows": r.Table.Rows, "verdict": verdict(r),
			}))
		} else {
			printing = cmp.Or(printing, printLines(out, describePartition(r.Partition)+": "+verdict(r)))
		}
	}
	if printing != nil || len(differing) == 0 {
		return printing
	}
	return &exitError{exitHeld, fmt.Sprintf("%d of %d partitions differ, the first being %s; unless rows are still on their way, `hivetail replay` restores missing rows and `hivetail reload` replaces them all",
		len(differing), len(results), describePartition(differing[0].Partition))}
}

func verdict(r verify.Result) string {
	missing := r.Source.Rows - r.Table.Rows
	switch counts := fmt.Sprintf("%d in Hive, %d in ClickHouse", r.Source.Rows, r.Table.Rows); {
	case r.Source == r.Table:
		return "equal, " + counted(r.Table.Rows, "row", "rows")
	case r.Equal():
		return "not comparable, since the table's TTL may have removed rows: " + counts
	case missing > 0:
		return fmt.Sprintf("DIFFERENT, %s missing: %s", counted(missing, "row", "rows"), counts)
	case missing < 0:
		return fmt.Sprintf("DIFFERENT, %s too many: %s", counted(-missing, "row", "rows"), counts)
	default:
		return "DIFFERENT, the checksums do not match: " + counts
	}
}
