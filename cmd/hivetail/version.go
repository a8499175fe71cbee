package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by the linker in the release archives and the image. Any other build has the
// version that Go takes from the module or from git.
var release string

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			version := release
			if build, ok := debug.ReadBuildInfo(); ok {
				version = cmp.Or(version, build.Main.Version)
			}
			return printLines(cmd.OutOrStdout(), fmt.Sprintf("hivetail %s (%s, %s/%s)", version, runtime.Version(), runtime.GOOS, runtime.GOARCH))
		},
	}
}
