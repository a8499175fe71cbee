package dedup

import (
	"context"
	"slices"
	"strings"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/spill"
	"github.com/hivetail/hivetail/pkg/tally"
)

// source is sorted runs, fixed at one moment, and what they cover. It must be closed.
type source struct {
	Coverage
	runs  []tally.Pages
	close func()
}

// Coverage says which generations an answer is from.
type Coverage struct {
	Partitions []Covered `json:"partitions"`
	// Others names the partitions that were not selected, if none was.
	Others []string `json:"others,omitempty"`
}

// Covered is a selected partition.
type Covered struct {
	Name       string `json:"name"`
	Generation string `json:"generation"`
	// Sealed is false while files that the generation began with are still to come.
	Sealed  bool `json:"sealed"`
	Expired bool `json:"expired,omitempty"` // so the answer has nothing of it
}

// snapshot reads the shard's committed state, restoring it first unless this process owns it.
func (sh *shard) snapshot(ctx context.Context, t *tallied, selection *Selection) (*source, error) {
	if err := sh.lock(ctx); err != nil {
		return nil, err
	}
	defer sh.unlock()
	if err := sh.refresh(ctx); err != nil {
		return nil, err
	}
	found := &source{close: func() {}}
	choose := chooser{selection: selection, columns: sh.service.options.Columns}
	var snapshots []tally.Snapshot
	for name, p := range sh.state.partitions {
		if len(p.generations) == 0 {
			continue
		}
		if chosen, err := choose.admits(name, p); err != nil {
			return nil, err
		} else if !chosen {
			continue
		}
		g := p.generations[0] // the sealed one, if there is one
		found.Partitions = append(found.Partitions, Covered{name, g.Token, g.Sealed, g.Expired})
		if p.parts[g.Token] == nil {
			continue
		}
		for id, kept := range p.parts[g.Token].tallies {
			if id == t.id {
				snapshots = append(snapshots, kept.Snapshot())
			} else if strings.HasPrefix(id, t.name+idSeparator) {
				return nil, fault.Usagef("%s had another type when partition %q was loaded: reload that partition, or leave it out", t.name, name)
			}
		}
	}
	if len(found.Partitions) == 0 {
		for name, p := range sh.state.partitions {
			if len(p.generations) > 0 && !p.generations[0].Expired {
				found.Others = append(found.Others, name)
			}
		}
	}
	var view *spill.View
	if slices.ContainsFunc(snapshots, tally.Snapshot.OnDisk) {
		var err error
		if view, err = sh.state.space.View(); err != nil {
			return nil, err
		}
		found.close = view.Close
	}
	for _, snapshot := range snapshots {
		found.runs = append(found.runs, snapshot.Pages(view, selection.Filter.From)...)
	}
	return found, nil
}

// Loading names the partitions of which only some files have been counted so far.
func (c *Coverage) Loading() []string {
	names := []string{}
	for _, p := range c.Partitions {
		if !p.Sealed {
			names = append(names, p.Name)
		}
	}
	return names
}
