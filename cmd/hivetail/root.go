package main

import (
	"slices"
	"time"

	"github.com/spf13/cobra"
)

// globals are the flags that every command takes.
type globals struct {
	configFile  string
	stateDir    string
	pipeline    string
	memory      string
	format      string
	verbose     bool
	giveUpAfter time.Duration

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
	flags.DurationVar(&g.giveUpAfter, "give-up-after", 20*time.Second, "how long a command that ends by itself waits for a server; services wait for ever")

	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Pipelines:", append([]*cobra.Command{demoCommand(g)}, serviceCommands(g)...)},
		{"Operating a pipeline:", []*cobra.Command{
			checkCommand(g), statusCommand(g), verifyCommand(g), replayCommand(g), reloadCommand(g),
			rejectsCommand(g), pauseCommand(g, true), pauseCommand(g, false), resetCommand(g),
		}},
		{"One-shot jobs:", slices.Concat([]*cobra.Command{loadCommand(g)}, tableCommands(g), tallyCommands(g), fileCommands(g), []*cobra.Command{queryCommand(g)})},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(versionCommand())
	addCompletions(root, g)
	return root
}
