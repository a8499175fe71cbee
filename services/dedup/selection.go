package dedup

import (
	"net/url"
	"slices"
	"strings"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/tally"
)

// Selection says which entries of which tally are wanted.
type Selection struct {
	Name      string   // see CountName and CollectName
	Partition string   // spelled as a command's PARTITION argument; empty for all
	Ranges    []string // spelled as source.partitions
	Filter    tally.Filter
}

func selectionOf(name string, query url.Values) Selection {
	return Selection{Name: name, Partition: query.Get("partition"), Ranges: query["partitions"]}
}

func (s *Selection) all() bool { return s.Partition == "" && len(s.Ranges) == 0 }

// chooser tells whether a partition is selected. It learns the table's partition keys from the first
// name that it sees.
type chooser struct {
	selection *Selection
	columns   []hive.Column
	keys      []hive.Column
	selector  *hive.Selector
}

func (c *chooser) admits(name string, p *partition) (bool, error) {
	if c.selection.all() {
		return true, nil
	}
	if c.selector == nil {
		if err := c.learnKeys(name); err != nil {
			return false, err
		}
	}
	if p.values == nil {
		var err error
		if p.values, err = hive.ParsePartitionName(c.keys, name); err != nil {
			return false, err
		}
	}
	return c.selector.Admits(p.values), nil
}

func (c *chooser) learnKeys(name string) (err error) {
	// The partition keys come last among the columns, and a name has one level for each.
	if name != "" {
		c.keys = c.columns[max(len(c.columns)-strings.Count(name, "/")-1, 0):]
	}
	c.selector, err = hive.NewSelector(c.keys, c.selection.Partition, c.selection.Ranges)
	return err
}

// tallyNamed explains what there is if the pipeline keeps no such tally.
func (s *Service) tallyNamed(name string) (*tallied, error) {
	if t := s.find(name); t != nil {
		return t, nil
	}
	kept := []string{"no counts or sets"}
	if len(s.tallies) > 0 {
		kept = nil
		for _, t := range s.tallies {
			kept = append(kept, t.name)
		}
	}
	return nil, notFound{fault.Usagef("pipeline %s does not keep %q, only what its count and collect settings list: %s",
		s.options.Pipeline.Name, name, strings.Join(kept, ", "))}
}

// notFound is a usage error about something that does not exist.
type notFound struct{ error }

func (e notFound) Unwrap() error { return e.error }

func summarize(names []string) string {
	return fault.List(slices.Compact(slices.Sorted(slices.Values(names))))
}

func (s *Selection) spell() string {
	ranges := strings.Join(s.Ranges, " or ")
	if s.Partition == "" || ranges == "" {
		return s.Partition + ranges
	}
	return s.Partition + " within " + ranges
}
