package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hivetail/hivetail/internal/node"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/rejects"
	"github.com/hivetail/hivetail/pkg/render"
)

// loadFlags are those of load that stand for no setting of source or sink.
type loadFlags struct {
	clickhouse, id, rejects string
	dedup, reload           bool
	dedupKey                []string
}

func loadCommand(g *globals) *cobra.Command {
	var f loadFlags
	cmd := &cobra.Command{
		Use:   "load TABLE [PARTITION] --clickhouse URL --into DB.TABLE",
		Short: "Load a table or partition into ClickHouse; safe to run again, from any machine",
		Long: "Loads the files that ClickHouse does not have yet. All that it must remember is kept in ClickHouse, " +
			"so it can be run twice, killed and run again, or run beside other loads.\n\n" + tableHelp,
	}
	table := addTableFlags(cmd, "source", "sink")
	cmd.Flags().StringVar(&f.clickhouse, "clickhouse", "", "ClickHouse's HTTP `URL` (default $HIVETAIL_CLICKHOUSE_URL)")
	cmd.Flags().BoolVar(&f.dedup, "dedup", false, "drop rows that repeat, whole, within a partition")
	cmd.Flags().StringSliceVar(&f.dedupKey, "dedup-key", nil, "drop rows that repeat these `COLUMNS` within a partition; the first stays")
	cmd.Flags().StringVar(&f.id, "id", "", "number the rows in this `COLUMN`")
	cmd.Flags().StringVar(&f.rejects, "rejects", "", "write the rejected rows to this `FILE`, as JSON lines")
	cmd.Flags().BoolVar(&f.reload, "reload", false, "replace the rows loaded earlier even if the files are unchanged, as after widening a column for rejected rows")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, p, err := table.pipeline(g, args)
		if err != nil {
			return err
		}
		if err := f.apply(c, p, argument(args, 1)); err != nil {
			return err
		}
		return g.load(cmd, c, argument(args, 1), f.reload, f.rejects)
	}
	return cmd
}

// apply makes p the configuration's one pipeline.
func (f *loadFlags) apply(c *config.Config, p *config.Pipeline, partition string) error {
	if p.Sink.Table == "" {
		return fault.Usagef("name the ClickHouse table with --into DB.TABLE")
	}
	p.Name = cmp.Or(p.Name, config.NameFor(p.Sink.Table))
	if f.dedup || f.dedupKey != nil {
		p.Dedup = &config.Dedup{Key: f.dedupKey}
	}
	if p.TableScoped() {
		return fault.Usagef("a load keeps no keys from one run to the next, so it cannot have dedup.scope: table; use `hivetail run --once`")
	}
	if f.id != "" {
		p.ID = &config.ID{Column: f.id}
	}
	if partition != "" {
		p.Sink.ExistingRows = config.ExistingRowsKeep
	}
	// One shard numbers rows in the order of the files, and nobody could ask a load for its counts.
	p.Shards, p.Count, p.Collect = 1, nil, nil
	if f.clickhouse != "" {
		c.ClickHouse.URL = f.clickhouse
	}
	c.Pipelines = []*config.Pipeline{p}
	return c.Complete()
}

func (g *globals) load(cmd *cobra.Command, c *config.Config, partition string, reload bool, rejectsFile string) (err error) {
	kept := io.Discard
	if rejectsFile != "" {
		// A second run reads nothing, and must not wipe what the first rejected.
		file, failure := os.OpenFile(rejectsFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666) //nolint:gosec // as a shell would make it
		if failure != nil {
			return fault.Usagef("--rejects: %w", failure)
		}
		defer func() { err = cmp.Or(file.Close(), err) }()
		kept = file
	}
	out := newRejectWriter(kept, render.JSONL)
	var first *rejects.Entry
	ctx := cmd.Context()
	return connected(ctx, g.oneShot(c, "", node.Loader), func(n *node.Node) error {
		return g.runAndSummarize(cmd, n, func(p *node.Pipeline) error {
			return errors.Join(p.Load(ctx, partition, reload, func(e rejects.Entry) error {
				if first == nil && !e.Cleaned {
					first = &e
				}
				return out.write(e)
			}), out.flush())
		}, func(*node.Pipeline) string {
			where := "--rejects FILE keeps them all"
			if rejectsFile != "" {
				where = "all are in " + rejectsFile
			}
			return fmt.Sprintf("the first is %s; %s, and --reload tries them again", describeReject(first), where)
		})
	})
}

func describeReject(e *rejects.Entry) string {
	place := []string{fmt.Sprintf("row %d of %s", e.Row.Row, e.File)}
	if e.Column != "" {
		place = append(place, "column "+e.Column)
	}
	return strings.Join(place, ", ") + ": " + e.Reason
}
