package dedup

import (
	"slices"

	"github.com/hivetail/hivetail/pkg/record"
)

// generation is one that a partition still knows of. A partition has at most two: the newest that is
// sealed, and one after it that is loading.
type generation struct {
	Token   string `json:"token"`
	Sealed  bool   `json:"sealed,omitempty"`
	Expired bool   `json:"expired,omitempty"` // its state is gone
}

// The keys of dedup.scope: table are kept as if under a generation that never ends. No partition has
// this name, and no generation this token.
const (
	tablePartition = "*"
	tableToken     = "*"
)

// afterMarker returns a partition's generations after a marker of the one with that token.
func afterMarker(before []generation, kind record.Kind, token string) []generation {
	i := slices.IndexFunc(before, func(g generation) bool { return g.Token == token })
	after := slices.Clone(before)
	switch {
	case kind == record.Begin && i < 0:
		after = slices.DeleteFunc(after, func(g generation) bool { return !g.Sealed || g.Expired })
		return append(after, generation{Token: token})
	case kind == record.Seal && i >= 0:
		after[i].Sealed = true
		return after[i:]
	case kind == record.Expire && i >= 0:
		after[i].Expired = true
	}
	return after
}

// hasState reports whether a generation's state is to be kept.
func hasState(generations []generation, token string) bool {
	return slices.ContainsFunc(generations, func(g generation) bool { return g.Token == token && !g.Expired })
}
