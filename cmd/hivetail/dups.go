package main

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/render"
	"github.com/hivetail/hivetail/pkg/tally"
)

func dupsCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dups TABLE [PARTITION] --columns A,B",
		Short: "List the values that repeat in each column, with their counts",
		Long: "List the values that repeat in each column, with their exact counts. NULL is a value of its own.\n" +
			"Values come in their order, or with --top the most frequent first.\n\n" + tableHelp + liveHelp,
		Example: "  hivetail dups orders.sql 2017/07/11 --columns area,type\n" +
			"  hivetail dups -c hivetail.yaml orders --columns area+type --top 10",
	}
	table := addTableFlags(cmd)
	keys := cmd.Flags().StringSlice("columns", nil, "count the columns of these `NAMES`, each on its own; A+B counts pairs")
	var q tally.Question
	cmd.Flags().Int64Var(&q.MinCount, "min-count", 2, "list values that occur at least `N` times; 1 lists the distinct set")
	cmd.Flags().IntVar(&q.Top, "top", 0, "list only the `N` most frequent values of each column")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(*keys) == 0:
			return fault.Usagef("name the columns to count, as in --columns area,type")
		case q.MinCount < 1:
			return fault.Usagef("--min-count is %d; give 1 or more", q.MinCount)
		case cmd.Flags().Changed("top") && (q.Top < 1 || q.Top > tally.MaxTop):
			return fault.Usagef("--top is %d; give 1 to %d, or leave it out to list every value", q.Top, tally.MaxTop)
		}
		return printTallies(cmd, g, []string{"column", "value", "count"}, func(out *render.Writer) error {
			var requests []tallyRequest
			for _, text := range *keys {
				key := columnNames(strings.Split(text, "+"))
				if len(slices.Compact(slices.Sorted(slices.Values(key)))) < len(key) {
					return fault.Usagef("--columns %s names a column twice", text)
				}
				if !slices.ContainsFunc(requests, func(r tallyRequest) bool { return slices.Equal(r.key, key) }) {
					requests = append(requests, tallyRequest{key: key, print: labelled(out, strings.Join(key, "+"))})
				}
			}
			return answerTallies(cmd, g, table, args, q, requests)
		})
	}
	return cmd
}

// labelled prints counts after the name of their column.
func labelled(out *render.Writer, name string) tally.Prepare {
	return func(counts []arrow.Array) func() error {
		label := hive.Constant(hive.Type{Kind: hive.String}, name, counts[0].Len())
		return printed(out)(append([]arrow.Array{label}, counts...))
	}
}
