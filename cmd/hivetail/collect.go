package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/render"
	"github.com/hivetail/hivetail/pkg/tally"
)

func collectCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "collect TABLE [PARTITION] --by COLS --column COL",
		Short: "Gather a column's values by group, as a set, a list or the first",
		Long: "Give Hive's collect_set, collect_list or collect_list(x)[0] of a column for each group.\n" +
			"Groups come in their order. Values come in order of partition, file and line, without NULLs.\n\n" + tableHelp + liveHelp,
		Example: "  hivetail collect visits.sql --by username --column video_name --as list",
	}
	table := addTableFlags(cmd)
	by := cmd.Flags().StringSlice("by", nil, "group by the columns of these `NAMES`")
	collected := cmd.Flags().String("column", "", "gather the column of this `NAME`")
	as := cmd.Flags().String("as", string(tally.Set), "the `FORM` of a group's values: set, list or first")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		key, form := columnNames(*by), tally.Form(strings.ToLower(*as))
		request := tallyRequest{key: key, collected: columnNames([]string{*collected})[0]}
		switch {
		case len(key) == 0 || request.collected == "":
			return fault.Usagef("name the group and the column to gather, as in --by username --column video_name")
		case len(slices.Compact(slices.Sorted(slices.Values(key)))) < len(key):
			return fault.Usagef("--by %s names a column twice", strings.Join(key, ","))
		case !form.Valid():
			return fault.Usagef("unknown --as %q; use set, list or first", *as)
		}
		field := form.Field()
		for slices.Contains(key, field) {
			field += "_"
		}
		return printTallies(cmd, g, append(slices.Clip(key), field), func(out *render.Writer) error {
			request.print = printed(out)
			return answerTallies(cmd, g, table, args, tally.Question{Form: form}, []tallyRequest{request})
		})
	}
	return cmd
}
