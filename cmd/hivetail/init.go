package main

import (
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/warehouse"
)

func initCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "init TABLE",
		Short:   "Print a commented configuration for a table",
		Long:    "Print a commented configuration for a table: a file with a Hive CREATE TABLE, or db.table with --metastore.",
		Example: "  hivetail init orders.sql > hivetail.yaml",
	}
	table := addTableFlags(cmd, "sink.table")
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, p, err := table.pipeline(g, args)
		if err != nil {
			return err
		}
		t, err := warehouse.Describe(cmd.Context(), p.Source, c.Metastore)
		if err != nil {
			return err
		}
		if _, err := hive.NewSelector(t.PartitionKeys, "", p.Source.Partitions); err != nil {
			return err
		}
		dir, err := filepath.Abs(".")
		if err != nil {
			return err
		}
		text, err := config.Starter(t, *p, c.Metastore, dir)
		if err != nil {
			return err
		}
		_, err = io.WriteString(cmd.OutOrStdout(), text)
		return err
	}
	return cmd
}
