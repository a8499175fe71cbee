package main

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
	"github.com/hivetail/hivetail/pkg/linejob"
	"github.com/hivetail/hivetail/pkg/render"
	"github.com/hivetail/hivetail/pkg/storage"
)

const outputHelp = `The output is a new or empty directory, local or on HDFS. It appears whole, with _SUCCESS, or not at all.`

// fileCommands are those that write files from files.
func fileCommands(g *globals) []*cobra.Command {
	return []*cobra.Command{cleanCommand(g), numberCommand(g)}
}

func cleanCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "clean INPUT OUTPUT",
		Short: "Tidy lines of text and write each distinct one once",
		Long: "Trim lines, collapse their white space to one blank, and write each distinct line once,\n" +
			"in the order of first appearance. INPUT is a file or a directory, local or on HDFS.\n" + outputHelp,
		Example: "  hivetail clean ./pairs ./pairs-clean --fields 2",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return fault.Usagef("usage: %s; see --help", cmd.UseLine())
			}
			return nil
		},
	}
	var job linejob.Clean
	cmd.Flags().IntVar(&job.Fields, "fields", 0, "drop lines that do not have exactly `N` fields")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if job.Fields < 1 && cmd.Flags().Changed("fields") {
			return fault.Usagef("--fields is %d; give 1 or more, or leave it out to keep every line", job.Fields)
		}
		c, err := g.config()
		if err != nil {
			return err
		}
		resolver := storage.NewResolver(c.HDFS)
		defer func() { _ = resolver.Close() }() // by then the outcome is settled
		for i, place := range []*linejob.Place{&job.Input, &job.Output} {
			if place.FS, place.Path, err = resolver.Resolve(args[i]); err != nil {
				return err
			}
		}
		bar := render.NewProgress(cmd.ErrOrStderr(), "clean")
		job.Memory, job.Progress = int64(c.Memory), bar.Set
		counts, err := job.Run(cmd.Context())
		if bar.Close(); err != nil {
			return err
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "lines: %s read, %s written, %s duplicate, %s dropped\n",
			humanize.Comma(counts.Read), humanize.Comma(counts.Written), humanize.Comma(counts.Duplicates), humanize.Comma(counts.Dropped))
		return err
	}
	return cmd
}

func numberCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "number TABLE [PARTITION] --output DIR",
		Short: "Copy a text table with a first column 1, 2, 3 and so on",
		Long: "Copy a text table with a new first column that counts its rows in order of file name and line.\n" +
			"Then check the copy and print its DDL.\n" + outputHelp + "\n\n" + tableHelp,
		Example: "  hivetail number users.sql --output hdfs://nn:8020/warehouse/users_numbered > users_numbered.sql",
	}
	var job linejob.Number
	table := addTableFlags(cmd)
	output := cmd.Flags().String("output", "", "the `DIR` to write")
	cmd.Flags().Int64Var(&job.Start, "start", 1, "the first `ID`")
	cmd.Flags().StringVar(&job.Column, "column", "", "the new column's `NAME` (default id)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *output == "" {
			return fault.Usagef("number needs --output DIR, a new or empty directory")
		}
		t, err := table.open(cmd.Context(), g, args)
		if err != nil {
			return err
		}
		defer t.Close()
		if job.Output.FS, job.Output.Path, err = t.Resolver.Resolve(*output); err != nil {
			return err
		}
		partitions, err := t.Selected(cmd.Context())
		if err != nil {
			return err
		}
		for _, p := range partitions {
			listing, err := t.Files(cmd.Context(), p)
			if err != nil {
				return err
			}
			job.Partitions = append(job.Partitions, linejob.Partition{Partition: p, FS: listing.FS, Files: listing.Files})
		}
		// The layout follows from what was asked for, not from how many partitions happen to exist.
		job.Flat = len(args) == 2 && len(partitions) == 1 && len(strings.Split(strings.Trim(args[1], "/"), "/")) == len(t.PartitionKeys)
		bar := render.NewProgress(cmd.ErrOrStderr(), t.FullName())
		job.Table, job.Memory, job.Progress = t.Table.Table, int64(t.Config.Memory), bar.Set
		result, err := job.Run(cmd.Context())
		if bar.Close(); err != nil {
			return err
		}
		return printNumbered(cmd, result)
	}
	return cmd
}

// printNumbered keeps standard output to one statement, so that it can be saved and read as TABLE.
func printNumbered(cmd *cobra.Command, result linejob.Numbered) error {
	notes := fmt.Sprintf("-- Checked: files %d, rows %d", result.Files, result.Rows)
	if result.Rows > 0 {
		notes += fmt.Sprintf(", highest ID %d", result.HighestID)
	}
	if len(result.Table.PartitionKeys) > 0 {
		notes += "\n-- Hive sees the partitions after MSCK REPAIR TABLE."
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), notes, "\n", ddl.Format(result.Table))
	return err
}
