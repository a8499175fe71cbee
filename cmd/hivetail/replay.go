package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hivetail/hivetail/internal/node"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/services/sink"
)

func replayCommand(g *globals) *cobra.Command {
	var request sink.ReplayRequest
	var into string
	cmd := &cobra.Command{
		Use: "replay PIPELINE [PARTITION]", Short: "Send again what the table lacks, from the rows topic", Args: cobra.MaximumNArgs(2),
	}
	flags := cmd.Flags()
	shard := flags.Int("shard", 0, "only shard `N`, which is a Kafka partition")
	first := flags.Int64("first-offset", 0, "from this `OFFSET` of the shard")
	last := flags.Int64("last-offset", 0, "up to and including this `OFFSET` of the shard")
	flags.StringVar(&into, "into", "", "send to this `DB.TABLE`, created if missing, and not to the pipeline's own")
	flags.BoolVar(&request.DryRun, "dry-run", false, "count the rows that would be sent, and send none")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if flags.Changed("first-offset") {
			request.First = first
		}
		if flags.Changed("last-offset") {
			request.Last = last
		}
		return g.visit(cmd.Context(), argument(args, 0), func(p *node.Pipeline) error {
			if ranged := request.First != nil || request.Last != nil; flags.Changed("shard") || ranged && p.Config.Shards == 1 {
				request.Shard = shard
			} else if ranged {
				return fault.Usagef("offsets belong to one of the %d shards: name it with --shard", p.Config.Shards)
			}
			done, err := p.Replay(cmd.Context(), argument(args, 1), into, request)
			if err != nil && done == (sink.Replayed{}) {
				return err
			}
			if g.format == "jsonl" {
				return cmp.Or(err, printJSON(cmd.OutOrStdout(), map[string]any{
					"pipeline": p.Config.Name, "sent": done.Sent, "present": done.Present, "skipped": done.Skipped, "dry_run": request.DryRun,
				}))
			}
			line := fmt.Sprintf("%s: %s sent, %d already there", p.Config.Name, counted(done.Sent, "row", "rows"), done.Present)
			if request.DryRun {
				line = fmt.Sprintf("%s: %s would be sent, %d already there", p.Config.Name, counted(done.Sent, "row", "rows"), done.Present)
			}
			if done.Skipped > 0 {
				line += fmt.Sprintf(", %d skipped because their partition has been or is being replaced", done.Skipped)
			}
			return cmp.Or(err, printLines(cmd.OutOrStdout(), line))
		})
	}
	return cmd
}
