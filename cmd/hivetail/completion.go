package main

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/tally"
)

// addCompletions tells shells what each flag and argument may be. It comes after the commands
// have been added. Arguments are known by their names in a command's usage line.
func addCompletions(root *cobra.Command, g *globals) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	files := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	dirs := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	flags := map[string]cobra.CompletionFunc{
		"config": filesEndingIn("yaml", "yml"), "rejects": files,
		"state-dir": dirs, "location": dirs, "output": dirs,
		"pipeline": g.completePipeline,
		"format":   oneOf("table", "tsv", "jsonl"),
		"as":       oneOf(string(tally.Set), string(tally.List), string(tally.First)),
	}
	maps.Copy(flags, settingChoices())
	arguments := map[string]cobra.CompletionFunc{"PIPELINE": g.completePipeline, "TABLE": g.completeTable, "INPUT": files, "OUTPUT": dirs}

	for _, cmd := range append(slices.Clone(root.Commands()), root) {
		for name, complete := range flags {
			if cmd.LocalFlags().Lookup(name) != nil {
				_ = cmd.RegisterFlagCompletionFunc(name, complete) // fails only for a flag that has one already
			}
		}
		usage, _, _ := strings.Cut(cmd.Use, " -")
		names := strings.Fields(usage)[1:]
		if len(names) == 0 {
			continue
		}
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if complete := arguments[strings.Trim(argument(names, len(args)), "[]")]; complete != nil {
				return complete(cmd, args, typed)
			}
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
	}
}

func oneOf(choices ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
}

func filesEndingIn(extensions ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(extensions, cobra.ShellCompDirectiveFilterFileExt)
}

// settingChoices completes the flags of those settings that have a fixed set of values.
func settingChoices() map[string]cobra.CompletionFunc {
	flags := map[string]cobra.CompletionFunc{}
	for _, section := range []reflect.Type{reflect.TypeFor[config.Source](), reflect.TypeFor[config.Sink]()} {
		for field := range section.Fields() {
			if choices, ok := field.Tag.Lookup("enum"); ok {
				flags[strings.ReplaceAll(field.Tag.Get("yaml"), "_", "-")] = oneOf(strings.Split(choices, ",")...)
			}
		}
	}
	return flags
}

// completePipeline offers nothing without a sound configuration; the command itself will say why.
func (g *globals) completePipeline(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if c, err := config.Load(g.configFile); err == nil {
		for _, p := range c.Pipelines {
			names = append(names, p.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (g *globals) completeTable(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	names, directive := g.completePipeline(cmd, args, typed)
	if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, typed) }) {
		return names, directive
	}
	return filesEndingIn("sql", "hql")(cmd, args, typed)
}
