package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "write docs/commands.md anew")

const (
	referenceFile = "../../docs/commands.md"
	// The page is written by hand above this line, and from the commands below it.
	referenceMark = "<!-- The rest is generated from cmd/hivetail: go test ./cmd/hivetail -run Reference -update -->\n"
)

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	page, err := os.ReadFile(referenceFile)
	require.NoError(t, err)
	introduction, _, found := strings.Cut(string(page), referenceMark)
	require.True(t, found)
	for _, status := range []int{0, exitFailed, exitUsage, exitRejected, exitHeld} {
		require.Contains(t, introduction, fmt.Sprintf("\n| %d | ", status))
	}

	root := rootCommand(new(globals))
	var index, sections strings.Builder
	for _, group := range append(root.Groups(), &cobra.Group{Title: "Other commands"}) {
		title := strings.TrimSuffix(group.Title, ":")
		sections.WriteString("\n## " + title + "\n")
		var links []string
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID && !cmd.Hidden {
				links = append(links, fmt.Sprintf("[`%s`](#%[1]s)", cmd.Name()))
				sections.WriteString(commandSection(cmd))
			}
		}
		index.WriteString("| " + title + " | " + strings.Join(links, ", ") + " |\n")
	}
	want := introduction + referenceMark + "\n## Index\n\n| Kind | Commands |\n|---|---|\n" + index.String() +
		"\n## Flags of every command\n" + flagTable(root.PersistentFlags()) + sections.String()
	if *update {
		require.NoError(t, os.WriteFile(referenceFile, []byte(want), 0o600))
		return
	}
	require.Equal(t, want, string(page), "run: go test ./cmd/hivetail -run Reference -update")
}

func commandSection(cmd *cobra.Command) string {
	// The introduction explains TABLE and PARTITION once.
	description := strings.TrimSpace(strings.Replace(cmp.Or(cmd.Long, cmd.Short+"."), "\n"+tableHelp, "", 1))
	section := fmt.Sprintf("\n### %s\n\n`hivetail %s`\n\n%s\n", cmd.Name(), cmd.Use, markdown(description))
	if cmd.Example != "" {
		section += "\n```sh\n" + strings.TrimPrefix(strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"), "\n") + "\n```\n"
	}
	return section + flagTable(cmd.LocalFlags())
}

func flagTable(flags *pflag.FlagSet) string {
	if !flags.HasAvailableFlags() {
		return ""
	}
	table := "\n| Flag | Meaning |\n|---|---|\n"
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(f)
		spelling := strings.TrimSpace("--" + f.Name + " " + strings.ToUpper(value))
		if f.Shorthand != "" {
			spelling = "-" + f.Shorthand + ", " + spelling
		}
		if usage = markdown(usage); !slices.Contains([]string{"0", "0s", "false", "[]"}, cmp.Or(f.DefValue, "0")) {
			usage += " (default `" + f.DefValue + "`)"
		}
		table += "| `" + spelling + "` | " + strings.ReplaceAll(usage, "|", `\|`) + " |\n"
	})
	return table
}

// markdown keeps help text as it is typed, but for what stands in backquotes, which is code.
func markdown(text string) string {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "$", `\$`)
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = escape.Replace(parts[i])
	}
	return strings.Join(parts, "`")
}

func TestUsageRequiresTheArgumentsThatTheCommandDoes(t *testing.T) {
	for _, cmd := range rootCommand(new(globals)).Commands() {
		positional, _, _ := strings.Cut(cmd.Use, " --")
		required := slices.DeleteFunc(strings.Fields(positional)[1:], func(word string) bool { return word[0] == '[' })
		require.NoError(t, cmd.ValidateArgs(required), cmd.Use)
		if len(required) > 1 { // a lone PIPELINE may also come from the configuration
			require.Error(t, cmd.ValidateArgs(required[1:]), cmd.Use)
		}
	}
}
