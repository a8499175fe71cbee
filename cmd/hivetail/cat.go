package main

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"

	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/render"
	"github.com/hivetail/hivetail/pkg/warehouse"
)

func catCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cat TABLE [PARTITION]",
		Short:   "Print a table's rows as Hive reads them",
		Long:    "Print a table's rows as Hive reads them, in order of partition, file and line.\n\n" + tableHelp,
		Example: "  hivetail cat orders.sql dt=2023-06-07 --location ./warehouse/orders --limit 10",
	}
	table := addTableFlags(cmd)
	names := cmd.Flags().StringSlice("columns", nil, "print only the columns of these `NAMES`")
	limit := cmd.Flags().Uint64("limit", 0, "stop after `N` rows")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		format, err := render.ParseFormat(g.format, cmd.OutOrStdout())
		if err != nil {
			return err
		}
		t, err := table.open(cmd.Context(), g, args)
		if err != nil {
			return err
		}
		defer t.Close()
		if len(*names) == 0 {
			*names = hive.Names(t.AllColumns())
		}
		return cat(cmd, t, format, *names, *limit)
	}
	return cmd
}

// cat prints at most limit rows, or all if that is 0.
func cat(cmd *cobra.Command, t *openTable, format render.Format, names []string, limit uint64) (err error) {
	var scan warehouse.Scan
	if scan.Columns, err = t.LookupAll(names); err != nil {
		return err
	}
	all := t.AllColumns()
	for i, c := range scan.Columns {
		names[i] = all[c].Name
	}
	if render.IsTerminal(cmd.OutOrStdout()) {
		scan.Progress = func(_, _ int64) {} // a bar would be drawn among the rows
	}
	out := render.NewWriter(cmd.OutOrStdout(), format, names)
	printed := uint64(0)
	if limit == 0 {
		scan.Work = func(_ int, b *warehouse.Batch) error {
			b.Result = out.Prepare(b.Columns)
			return nil
		}
	}
	scan.InOrder = func(b *warehouse.Batch) error {
		rows := uint64(b.Rows)
		if printed += rows; limit == 0 {
			return out.WritePrepared(b.Result.(render.Prepared))
		}
		if printed < limit {
			return out.Write(b.Columns)
		}
		first := make([]arrow.Array, len(b.Columns))
		for i, c := range b.Columns {
			first[i] = array.NewSlice(c, 0, int64(rows-(printed-limit)))
		}
		if err := out.Write(first); err != nil {
			return err
		}
		return warehouse.ErrEnough
	}
	if err = t.scan(cmd, scan); err != nil && printed == 0 {
		return err // without a header
	}
	return errors.Join(err, out.Flush())
}
