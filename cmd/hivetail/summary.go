package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/hivetail/hivetail/internal/node"
	"github.com/hivetail/hivetail/pkg/progress"
	"github.com/hivetail/hivetail/pkg/render"
)

// runSummary is what a one-shot run did for one pipeline.
type runSummary struct {
	Pipeline  string                      `json:"pipeline"`
	Read      int64                       `json:"read"`
	Loaded    int64                       `json:"loaded"`
	Duplicate int64                       `json:"duplicate"`
	Rejected  int64                       `json:"rejected"`
	Cleaned   int64                       `json:"cleaned,omitempty"`
	Retried   int64                       `json:"retried,omitempty"`
	Seconds   float64                     `json:"seconds"`
	Notes     map[string]map[string]int64 `json:"notes,omitempty"`
	Holds     map[string]progress.Hold    `json:"holds,omitempty"`
}

// runAndSummarize runs each pipeline under a progress bar, prints what they did, and returns the
// worst outcome. whereRejects says where a pipeline's rejected rows are to be found.
func (g *globals) runAndSummarize(cmd *cobra.Command, n *node.Node, run func(*node.Pipeline) error, whereRejects func(*node.Pipeline) string) error {
	format, err := render.ParseFormat(g.format, cmd.OutOrStdout())
	if err != nil {
		return err
	}
	began := time.Now()
	failures, took := make([]error, len(n.Pipelines)), make([]time.Duration, len(n.Pipelines))
	withProgress(cmd.ErrOrStderr(), n, func() {
		var running sync.WaitGroup
		for i, p := range n.Pipelines {
			running.Go(func() { failures[i], took[i] = run(p), time.Since(began) })
		}
		running.Wait()
	})

	var failed, held, rejected error
	for i, p := range n.Pipelines {
		if failures[i] != nil {
			if failed != nil {
				printError(cmd.ErrOrStderr(), failed)
			}
			failed = failures[i]
			continue
		}
		s := p.Summary()
		summary := runSummary{
			p.Config.Name, s.Read, s.Loaded, s.Duplicate, s.Rejected, s.Cleaned, s.Retried,
			took[i].Round(time.Millisecond).Seconds(), s.Notes, s.Holds,
		}
		if err := summary.print(cmd.OutOrStdout(), format); err != nil {
			return err
		}
		if names := slices.Sorted(maps.Keys(s.Holds)); len(names) > 0 {
			held = &exitError{exitHeld, fmt.Sprintf("%s: %s", p.Config.Name, describeHold(names[0], s.Holds[names[0]]))}
		}
		if s.Rejected > s.Cleaned {
			rejected = &exitError{exitRejected, fmt.Sprintf("%s rejected; %s", counted(s.Rejected-s.Cleaned, "row was", "rows were"), whereRejects(p))}
		} else if s.Lacking != nil {
			// Or a scheduler's retry would turn the task green with the rows still missing.
			rejected = &exitError{exitRejected, describePartition(*s.Lacking) + " still lacks rows that an earlier load rejected; --reload tries them again"}
		}
	}
	return cmp.Or(failed, held, rejected)
}

func withProgress(out io.Writer, n *node.Node, work func()) {
	bar := render.NewProgress(out, "loading")
	defer bar.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for {
		select {
		case <-done:
			return
		case <-time.After(100 * time.Millisecond):
		}
		var read, left int64
		for _, p := range n.Pipelines {
			s := p.Summary()
			read, left = read+s.Bytes, left+s.Backlog
		}
		if read+left > 0 {
			bar.Set(read, read+left)
		}
	}
}

func (s *runSummary) print(out io.Writer, format render.Format) error {
	if format == render.JSONL {
		return printJSON(out, s)
	}
	lines := []string{fmt.Sprintf("%s: %d rows read, %d loaded, %d duplicates, %d rejected, in %.1f s",
		s.Pipeline, s.Read, s.Loaded, s.Duplicate, s.Rejected, s.Seconds)}
	if s.Cleaned > 0 {
		lines = append(lines, fmt.Sprintf("  %d of the rejected rows were dropped by a clean rule", s.Cleaned))
	}
	if s.Retried > 0 {
		lines = append(lines, fmt.Sprintf("  %s sent in", counted(s.Retried, "row rejected earlier was", "rows rejected earlier were")))
	}
	for _, what := range slices.Sorted(maps.Keys(s.Notes)) {
		for _, column := range slices.Sorted(maps.Keys(s.Notes[what])) {
			lines = append(lines, fmt.Sprintf("  column %s: %d %s", column, s.Notes[what][column], what))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Holds)) {
		lines = append(lines, "  "+describeHold(name, s.Holds[name]))
	}
	return printLines(out, lines...)
}

func describeHold(partition string, hold progress.Hold) string {
	return fmt.Sprintf("%s is held: %s; %s", describePartition(partition), hold.Reason, hold.Remedy)
}

func describePartition(name string) string {
	if name == "" {
		return "the table"
	}
	return "partition " + name
}

func counted(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return strconv.FormatInt(n, 10) + " " + many
}
