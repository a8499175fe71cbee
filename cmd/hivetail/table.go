package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/render"
	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/warehouse"
)

// tableHelp ends the long help of a command that takes TABLE [PARTITION].
const tableHelp = `TABLE is a file with a Hive CREATE TABLE, db.table with --metastore, or a pipeline with -c.
PARTITION is dt=2023-06-07, year=2017/month=07, or the values alone, as in 2017/07/11.
A prefix selects all beneath it, and none selects the whole table.`

func tableCommands(g *globals) []*cobra.Command {
	return []*cobra.Command{catCommand(g), initCommand(g)}
}

// tableFlags reads the arguments TABLE [PARTITION] and the flags that go with them.
type tableFlags struct {
	metastore string
	settings  *config.Flags
}

// addTableFlags gives cmd those arguments and flags, and flags for the further settings or
// sections of a pipeline that more names, such as "source" and "sink".
func addTableFlags(cmd *cobra.Command, more ...string) *tableFlags {
	a := &tableFlags{}
	cmd.Flags().StringVar(&a.metastore, "metastore", "", "the Hive Metastore's `URI`, as thrift://host:9083")
	a.settings = config.AddFlags(cmd.Flags(), append(more,
		"source.location", "source.partitions", "source.discover", "source.include", "source.exclude", "source.timezone")...)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) < 1 || len(args) > 2 {
			return fault.Usagef("usage: %s; see --help", cmd.UseLine())
		}
		return nil
	}
	return a
}

// pipeline returns the configuration and the pipeline that TABLE stands for, with the flags
// applied. Unless TABLE names one of the configuration's, it is new and has no name.
func (a *tableFlags) pipeline(g *globals, args []string) (*config.Config, *config.Pipeline, error) {
	c, err := g.config()
	if err != nil {
		return nil, nil, err
	}
	if a.metastore != "" {
		c.Metastore = cmp.Or(c.Metastore, &config.Metastore{})
		c.Metastore.URI = a.metastore
	}
	name := args[0]
	p := config.NewPipeline("")
	named, unknown := c.Pipeline(name)
	switch {
	case unknown == nil:
		p = new(*named)
	case isDDLFile(name):
		p.Source.DDL = name
	case a.metastore != "" || c.Metastore != nil && strings.Contains(name, "."):
		p.Source.Table = name
	case g.configFile != "":
		return nil, nil, unknown
	default:
		return nil, nil, fault.Usagef("there is no file %q; TABLE is a file with a CREATE TABLE, db.table with --metastore, or a pipeline with -c", name)
	}
	return c, p, a.settings.Apply(p)
}

func isDDLFile(name string) bool {
	info, err := os.Stat(name)
	// A table may be called sql too, but a mistyped file name is far more likely.
	return err == nil && !info.IsDir() || slices.Contains([]string{".sql", ".hql"}, strings.ToLower(filepath.Ext(name)))
}

// openTable is what TABLE [PARTITION] stands for.
type openTable struct {
	*warehouse.Table
	Config   *config.Config
	Pipeline *config.Pipeline // nil unless TABLE names one
	Selector *hive.Selector
	Resolver *storage.Resolver
}

// open reads the table's definition. It reaches no file system yet.
func (a *tableFlags) open(ctx context.Context, g *globals, args []string) (*openTable, error) {
	c, p, err := a.pipeline(g, args)
	if err != nil {
		return nil, err
	}
	t := &openTable{Config: c, Resolver: storage.NewResolver(c.HDFS)}
	if p.Name != "" {
		t.Pipeline = p
	}
	if t.Table, err = warehouse.Open(ctx, p.Source, warehouse.Env{Resolver: t.Resolver, Metastore: c.Metastore}); err == nil {
		t.Selector, err = t.Select(strings.Join(args[1:], ""))
	}
	if err != nil {
		return nil, errors.Join(err, t.Resolver.Close())
	}
	return t, nil
}

// Close ends the table's connections. By then the command's outcome is settled.
func (t *openTable) Close() { _ = t.Resolver.Close() }

// Selected lists the partitions that PARTITION and the ranges choose.
func (t *openTable) Selected(ctx context.Context) ([]hive.Partition, error) {
	return t.Partitions(ctx, t.Selector)
}

// scan reads the selected partitions, unless scan names its own, with a progress bar unless it has
// its own Progress. It ends with warnings about text that did not fit the table.
func (t *openTable) scan(cmd *cobra.Command, scan warehouse.Scan) (err error) {
	if scan.Partitions == nil {
		if scan.Partitions, err = t.Selected(cmd.Context()); err != nil {
			return err
		}
	}
	var bar *render.Progress
	if scan.Progress == nil {
		bar = render.NewProgress(cmd.ErrOrStderr(), t.FullName())
		scan.Progress = bar.Set
	}
	scan.Memory = cmp.Or(scan.Memory, int64(t.Config.Memory)/4)
	scan.Report = cmp.Or(scan.Report, &warehouse.Report{})
	err = t.Scan(cmd.Context(), scan)
	if bar.Close(); err != nil {
		return err
	}
	return t.warn(cmd, scan)
}

func (t *openTable) warn(cmd *cobra.Command, scan warehouse.Scan) error {
	var warnings, counts []string
	if r := scan.Report; r.LikelyDelimiter != "" {
		warnings = append(warnings, fmt.Sprintf("%s seems to be delimited by %q, which is not the table's delimiter; check FIELDS TERMINATED BY",
			r.SuspectFile, r.LikelyDelimiter))
	}
	for i, n := range scan.Report.Unparsed {
		if n > 0 && slices.Index(scan.Columns, scan.Columns[i]) == i {
			c := t.Columns[scan.Columns[i]]
			counts = append(counts, fmt.Sprintf("%s in %s (%s)", humanize.Comma(n), c.Name, c.Type))
		}
	}
	if counts != nil {
		warnings = append(warnings, "text that does not parse was read as NULL, as Hive does: "+strings.Join(counts, ", "))
	}
	for _, warning := range warnings {
		if _, err := fmt.Fprintln(cmd.ErrOrStderr(), "hivetail: warning:", render.Harmless(warning)); err != nil {
			return err
		}
	}
	return nil
}
