package warehouse

import (
	"fmt"
	"slices"
	"strings"
)

// summarize lists a few names. The deepest come first, as they are the nearest misses.
func summarize(names []string) string {
	const each = 6
	names = slices.Clone(names)
	slices.SortStableFunc(names, func(a, b string) int { return strings.Count(b, "/") - strings.Count(a, "/") })
	if more := len(names) - 2*each; more > 1 {
		names = slices.Replace(names, each, each+more, fmt.Sprintf("(%d more)", more))
	}
	return strings.Join(names, ", ")
}
