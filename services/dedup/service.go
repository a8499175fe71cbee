// Package dedup is the stage between the raw and rows topics. It counts and collects rows, drops
// duplicates, numbers what is left, and answers questions about the counts and sets.
package dedup

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/meter"
	"github.com/hivetail/hivetail/pkg/spill"
	"github.com/hivetail/hivetail/pkg/tally"
	"github.com/hivetail/hivetail/pkg/topics"
)

// Options is what one pipeline's dedup stage works with.
type Options struct {
	Log      log.Log
	Topics   topics.Set
	Pipeline *config.Pipeline
	// Incarnation names this life of the topics. Local state of another is discarded.
	Incarnation string
	Columns     []hive.Column // the source's columns and partition keys
	// Store holds at most one open Service for each pipeline.
	Store *spill.Store
	IDs   IDs // needed by Work if the pipeline numbers its rows
	Meter meter.Meter
	// Throwaway writes nothing to the state topic, for a log that ends with the process.
	Throwaway bool

	// Peer gives the root URL of the other process that owns a shard. It may be nil.
	Peer func(ctx context.Context, shard int) (baseURL string, ok bool)
	// Client asks peers, and adds the credentials that they want. It is needed with Peer.
	Client *http.Client
}

// Service is one pipeline's dedup stage in one process. It is safe for concurrent use.
type Service struct {
	options Options
	tallies []tallied
	shards  []*shard
	scans   *semaphore.Weighted
}

// tallied is one entry of a pipeline's count or collect setting.
type tallied struct {
	name    string   // see CountName and CollectName
	columns []string // those of the key, then the collected one
	spec    tally.Spec
	// id is what the state is kept under, so that values of different types are never mixed.
	id string
}

// CountName names the counts of a key's columns.
func CountName(columns []string) string { return strings.ToLower(strings.Join(columns, "+")) }

// CollectName names a column's values by group.
func CollectName(by []string, column string) string {
	return strings.ToLower(column) + " by " + CountName(by)
}

// New does no I/O. The service must be closed.
func New(options Options) (*Service, error) {
	if options.Meter == nil {
		options.Meter = meter.Discard{}
	}
	s := &Service{options: options, scans: semaphore.NewWeighted(maxScans)}
	for _, key := range options.Pipeline.Count {
		columns := strings.Split(key, "+")
		if err := s.addTally(CountName(columns), columns, ""); err != nil {
			return nil, fmt.Errorf("count: %w", err)
		}
	}
	for _, c := range options.Pipeline.Collect {
		if err := s.addTally(CollectName(c.By, c.Column), c.By, c.Column); err != nil {
			return nil, fmt.Errorf("collect: %w", err)
		}
	}
	for index := range options.Pipeline.Shards {
		s.shards = append(s.shards, newShard(s, index))
	}
	return s, nil
}

func (s *Service) addTally(name string, key []string, collected string) error {
	if s.find(name) != nil {
		return nil
	}
	t := tallied{name: name, columns: append([]string(nil), key...)}
	if collected != "" {
		t.columns = append(t.columns, collected)
	}
	indexes, err := (&hive.Table{Columns: s.options.Columns}).LookupAll(t.columns)
	if err != nil {
		return err
	}
	types := make([]hive.Type, len(indexes))
	for i, index := range indexes {
		t.columns[i], types[i] = s.options.Columns[index].Name, s.options.Columns[index].Type
	}
	t.spec = tally.SpecOf(types, collected != "")
	t.id = name + idSeparator + t.spec.Layout()
	s.tallies = append(s.tallies, t)
	return nil
}

const idSeparator = "\t"

func (s *Service) find(name string) *tallied {
	for i := range s.tallies {
		if s.tallies[i].name == name {
			return &s.tallies[i]
		}
	}
	return nil
}

// Close frees the service's memory. It comes after every Work has returned. Questions asked later
// are refused.
func (s *Service) Close() {
	for _, sh := range s.shards {
		sh.close()
	}
}
