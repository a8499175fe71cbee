package main

import (
	"github.com/spf13/cobra"
)

// globals are the flags that every command takes. Each is empty unless given.
type globals struct {
	configFile string
	stateDir   string
	pipeline   string
	memory     string
	format     string
	verbose    bool

	started bool // the command line was understood
}

func rootCommand(g *globals) *cobra.Command {
	root := &cobra.Command{
		Use:           "hivetail",
		Short:         "Keep ClickHouse equal to Hive, continuously and exactly once",
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := cmd.ValidateRequiredFlags(); err != nil {
				return err
			}
			if err := cmd.ValidateFlagGroups(); err != nil {
				return err
			}
			g.started = true
			return nil
		},
	}
	flags := root.PersistentFlags()
	flags.StringVarP(&g.configFile, "config", "c", "", "the configuration `FILE`")
	flags.StringVar(&g.stateDir, "state-dir", "", "the `DIR` for Pebble and whatever is embedded; overrides state_dir")
	flags.StringVar(&g.pipeline, "pipeline", "", "work on the pipeline of this `NAME` alone")
	flags.StringVar(&g.memory, "memory", "", "the most memory that the process may use, as a `SIZE` (default 1GiB)")
	flags.StringVar(&g.format, "format", "", "table, tsv or jsonl (default table on a terminal, else tsv)")
	flags.BoolVarP(&g.verbose, "verbose", "v", false, "log more")
	return root
}
