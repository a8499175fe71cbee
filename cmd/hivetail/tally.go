package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/render"
	"github.com/hivetail/hivetail/pkg/spill"
	"github.com/hivetail/hivetail/pkg/tally"
	"github.com/hivetail/hivetail/pkg/warehouse"
	"github.com/hivetail/hivetail/services/dedup"
)

// liveHelp ends the long help of a command that a pipeline's state can answer.
const liveHelp = "\nA pipeline answers from its live state, without reading the files."

func tallyCommands(g *globals) []*cobra.Command {
	return []*cobra.Command{dupsCommand(g), collectCommand(g)}
}

// tallyRequest is one tally that a command prints.
type tallyRequest struct {
	key       []string
	collected string // empty for counts
	print     tally.Prepare
}

func (r *tallyRequest) columns() []string {
	if r.collected == "" {
		return r.key
	}
	return append(slices.Clip(r.key), r.collected)
}

func (r *tallyRequest) liveName() string {
	if r.collected == "" {
		return dedup.CountName(r.key)
	}
	return dedup.CollectName(r.key, r.collected)
}

// columnNames spells names as Hive keeps them.
func columnNames(names []string) []string {
	spelled := make([]string, len(names))
	for i, name := range names {
		spelled[i] = strings.ToLower(strings.TrimSpace(name))
	}
	return spelled
}

// answerTallies answers the requests in turn, from a pipeline's state or else from the table's files.
func answerTallies(cmd *cobra.Command, g *globals, table *tableFlags, args []string, q tally.Question, requests []tallyRequest) error {
	c, p, err := table.pipeline(g, args)
	if err != nil {
		return err
	}
	q.MaxBytes = int64(c.Memory) / 8
	if p.Name != "" {
		return answerLive(cmd, g, p, strings.Join(args[1:], ""), q, requests)
	}
	t, err := table.open(cmd.Context(), g, args)
	if err != nil {
		return err
	}
	defer t.Close()
	// A reader that leaves early, as head does, may end the process only once the spilled files are gone.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	store := spill.Temporary(spill.BudgetOf(int64(c.Memory)))
	store.Abort = abort
	err = errors.Join(answerFromFiles(cmd, t, store, q, requests), store.Close())
	if signal.Stop(brokenPipe); errors.Is(err, syscall.EPIPE) {
		_, _ = fmt.Fprintln(cmd.OutOrStdout())
	}
	return err
}

func answerFromFiles(cmd *cobra.Command, t *openTable, store *spill.Store, q tally.Question, requests []tallyRequest) error {
	scan := warehouse.Scan{Workers: runtime.GOMAXPROCS(0)}
	specs := make([]tally.Spec, len(requests))
	scanned := make([][]int, len(requests)) // where each request's columns lie in a batch
	all := t.AllColumns()
	for i, r := range requests {
		indexes, err := t.LookupAll(r.columns())
		if err != nil {
			return err
		}
		var types []hive.Type
		for _, index := range indexes {
			if !slices.Contains(scan.Columns, index) {
				scan.Columns = append(scan.Columns, index)
			}
			scanned[i], types = append(scanned[i], slices.Index(scan.Columns, index)), append(types, all[index].Type)
		}
		specs[i] = tally.SpecOf(types, r.collected != "")
	}
	tallies := tally.NewScratches(store, specs, scan.Workers)
	scan.Work = func(worker int, b *warehouse.Batch) error {
		for i, scratch := range tallies {
			columns := make([]arrow.Array, len(scanned[i]))
			for j, at := range scanned[i] {
				columns[j] = b.Columns[at]
			}
			// The upper half of Seq is the file's rank among those of all the partitions.
			if err := scratch.Add(worker, columns, tally.Place{File: b.Seq >> 32, Row: b.Start.Row}, q.Form); err != nil {
				return err
			}
		}
		return nil
	}
	if err := t.scan(cmd, scan); err != nil {
		return err
	}
	for i, r := range requests {
		if err := tallies[i].Answer(cmd.Context(), r.key, q, r.print); err != nil {
			return err
		}
	}
	return nil
}

func answerLive(cmd *cobra.Command, g *globals, p *config.Pipeline, partition string, q tally.Question, requests []tallyRequest) error {
	for _, flag := range []string{"metastore", "location", "discover", "include", "exclude", "timezone"} {
		if cmd.Flags().Changed(flag) {
			return fault.Usagef("--%s cannot change what pipeline %s has counted: leave it out, or name the table by its DDL file", flag, p.Name)
		}
	}
	httpClient, baseURL, closeAPI, err := g.pipelineAPI(cmd.Context(), p.Name)
	if err != nil {
		return err
	}
	defer closeAPI()
	client := dedup.Client{HTTP: httpClient, BaseURL: baseURL, Pipeline: p.Name}
	// All are opened first, so that a wrong column is refused before anything is printed.
	opened := make([]*dedup.Entries, len(requests))
	for i, r := range requests {
		opened[i], err = client.Entries(cmd.Context(), dedup.Selection{
			Name: r.liveName(), Partition: partition, Ranges: p.Source.Partitions, Filter: tally.Filter{MinCount: q.MinCount},
		})
		if err != nil {
			return err
		}
		defer func() { _ = opened[i].Close() }() // it was only read
	}
	if loading := opened[0].Loading(); len(loading) > 0 {
		warning := fmt.Sprintf("hivetail: warning: %d of %d partitions are still loading, such as %q, so the answer covers only part of them",
			len(loading), len(opened[0].Partitions), loading[0])
		if _, err := fmt.Fprintln(cmd.ErrOrStderr(), warning); err != nil {
			return err
		}
	}
	for i, r := range requests {
		if err := tally.Answer(opened[i].Stream, opened[i].Spec, r.key, q, r.print.Emit); err != nil {
			return err
		}
	}
	return nil
}

// printed spells rows on the cores that make them.
func printed(out *render.Writer) tally.Prepare {
	return func(columns []arrow.Array) func() error {
		prepared := out.Prepare(columns)
		return func() error {
			defer func() {
				for _, a := range columns {
					a.Release()
				}
			}()
			return out.WritePrepared(prepared)
		}
	}
}

// printTallies runs answer, and prints the rows that it writes under these names.
func printTallies(cmd *cobra.Command, g *globals, names []string, answer func(*render.Writer) error) error {
	format, err := render.ParseFormat(g.format, cmd.OutOrStdout())
	if err != nil {
		return err
	}
	out := render.NewWriter(cmd.OutOrStdout(), format, names)
	if err := answer(out); err != nil {
		return err
	}
	return out.Flush()
}
