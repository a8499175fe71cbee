package fault

import (
	"fmt"
	"slices"
	"strings"
)

// List spells names for a message: of many, only the first and the last few.
func List(names []string) string {
	const each = 6
	if len(names) == 0 {
		return "none"
	}
	if more := len(names) - 2*each; more > 1 {
		names = slices.Replace(slices.Clone(names), each, each+more, fmt.Sprintf("(%d more)", more))
	}
	return strings.Join(names, ", ")
}
