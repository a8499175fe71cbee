package main

import (
	"cmp"
	"errors"
	"fmt"
	"path"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
	"github.com/hivetail/hivetail/pkg/query"
	"github.com/hivetail/hivetail/pkg/render"
	"github.com/hivetail/hivetail/pkg/storage"
)

func queryCommand(g *globals) *cobra.Command {
	var (
		q           query.Query
		output      query.Output
		url, folder string
	)
	cmd := &cobra.Command{
		Use:   "query SQL",
		Short: "Run SQL in ClickHouse; print the result, or write it as Hive text files",
		Long: "Run one statement in ClickHouse's SQL, and print the result. With --output, write it as Hive text\n" +
			"files, and print the definition of a table that reads them. The four orderings name columns of\n" +
			"the result and combine as in Hive, where NULL is less than any value.",
		Example: "  hivetail query 'SELECT year, temper FROM weather' --clickhouse http://localhost:8123/db \\\n" +
			"    --output by_year --files 2 --distribute-by year --sort-by 'temper desc'",
		Args: cobra.ExactArgs(1),
	}
	flags := cmd.Flags()
	flags.StringVar(&url, "clickhouse", "", "the server's `URL` (default $"+config.ClickHouseURLVariable+")")
	flags.StringVar(&folder, "output", "", "write files into this new or empty `DIR`, local or on HDFS")
	flags.IntVar(&output.Files, "files", 1, "write `N` files")
	flags.StringVar(&output.Delimiter, "delimiter", "", "the `CHARACTER` between columns in the files (default \\001)")
	flags.BoolVar(&output.Escape, "escape", false, `write files for a table that is ESCAPED BY '\\', so that values may hold line ends`)
	flags.StringVar(&q.OrderBy, "order-by", "", "one total order by `COLS`, in one file")
	flags.StringVar(&q.SortBy, "sort-by", "", "sort each file by `COLS`")
	flags.StringVar(&q.DistributeBy, "distribute-by", "", "keep rows with the same `COLS` in one file")
	flags.StringVar(&q.ClusterBy, "cluster-by", "", "distribute and sort by `COLS`")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		q.SQL = args[0]
		for _, name := range []string{"files", "delimiter", "escape"} {
			if flags.Changed(name) && folder == "" {
				return fault.Usagef("--%s is about files; add --output DIR, or leave it out", name)
			}
		}
		format, err := render.ParseFormat(g.format, cmd.OutOrStdout())
		if err != nil {
			return err
		}
		c, err := g.config()
		if err != nil {
			return err
		}
		c.ClickHouse.URL = cmp.Or(url, c.ClickHouse.URL)
		if err := c.ClickHouse.Require(); err != nil {
			return err
		}
		client, err := clickhouse.Open(c.ClickHouse)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, client.Close()) }()
		if folder == "" {
			return query.Print(cmd.Context(), client, q, cmd.OutOrStdout(), format)
		}

		resolver := storage.NewResolver(c.HDFS)
		defer func() { err = errors.Join(err, resolver.Close()) }()
		if output.FS, output.Dir, err = resolver.Resolve(folder); err != nil {
			return err
		}
		written, err := query.Write(cmd.Context(), client, q, output)
		if err != nil {
			return err
		}
		cmd.PrintErrf("wrote %s in %s\n", english.Plural(int(written.Rows), "row", ""), english.Plural(written.Files, "file", ""))
		written.Table.Name, written.Table.Storage.Location = "query_result", output.FS.URL(output.Dir)
		if path.IsAbs(written.Table.Storage.Location) { // Hive would look for a bare path on HDFS
			written.Table.Storage.Location = "file://" + written.Table.Storage.Location
		}
		_, err = fmt.Fprint(cmd.OutOrStdout(), ddl.Format(written.Table))
		return err
	}
	return cmd
}
