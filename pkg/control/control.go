// Package control is a pipeline's control topic: its manifest, what operators have asked of it,
// and how its stages are doing.
package control

import (
	"crypto/rand"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/stored"
	"github.com/hivetail/hivetail/pkg/topics"
)

const version = 1

// The records' keys, or how they start.
const (
	keyManifest = "manifest"
	keyPaused   = "paused"
	keyCounter  = "counter"
	keyRequest  = "request/"
	keyHealth   = "health/"
)

// NewToken returns a name that is never drawn twice, even after all state is lost. Later tokens
// usually sort later.
func NewToken() string {
	return fmt.Sprintf("%011x%s", time.Now().UnixMilli(), strings.ToLower(rand.Text()[:13]))
}

// Action is something that an operator can ask ingest to do with a partition.
type Action string

// The kinds of Action.
const (
	Reload Action = "reload" // start a new generation from the files
	Retry  Action = "retry"  // send in the rejected rows that fit now
)

// Task is an action on one partition.
type Task struct {
	Action    Action `json:"action"`
	Partition string `json:"partition"`
}

// Request asks for a task. Ingest keeps the ID in the partition's progress once it has taken it up.
type Request struct {
	Task
	ID string `json:"id"`
}

// Worker is a stage's work on one shard.
type Worker struct {
	Stage topics.Stage `json:"stage"`
	Shard int          `json:"shard"`
}

// Health is what a worker last said of itself.
type Health struct {
	Worker
	Owner string    `json:"owner,omitempty"` // the URL of its process's API
	Error string    `json:"error,omitempty"` // why it cannot go on
	Since time.Time `json:"since"`
}

// State is the content of a control topic. Its maps are never changed once it has been shared.
type State struct {
	Manifest *Manifest // nil until ingest has started once
	Paused   bool
	// Counter names the embedded NATS that last took over the numbering, if one has.
	Counter  string
	Requests map[Task]string // to the latest request's ID
	Health   map[Worker]Health
}

func put(topic, key string, value any) log.Record {
	return log.Record{Topic: topic, Key: []byte(key), Value: stored.Encode(version, value)}
}

// Record stores the manifest.
func (m *Manifest) Record(topic string) log.Record { return put(topic, keyManifest, m) }

// Record stores the request.
func (r Request) Record(topic string) log.Record {
	return put(topic, keyRequest+string(r.Action)+"/"+r.Partition, r)
}

// Record stores the health.
func (h Health) Record(topic string) log.Record {
	return put(topic, fmt.Sprintf("%s%s/%d", keyHealth, h.Stage, h.Shard), h)
}

// PausedRecord stores whether the pipeline is paused.
func PausedRecord(topic string, paused bool) log.Record { return put(topic, keyPaused, paused) }

// CounterRecord stores State.Counter.
func CounterRecord(topic, counter string) log.Record { return put(topic, keyCounter, counter) }

// with returns the state after these records.
func (s State) with(records []log.Record) (State, error) {
	requests, health := map[Task]string{}, map[Worker]Health{}
	maps.Copy(requests, s.Requests)
	maps.Copy(health, s.Health)
	s.Requests, s.Health = requests, health
	for _, r := range records {
		var err error
		switch key := string(r.Key); {
		case key == keyManifest:
			s.Manifest = new(Manifest)
			err = stored.Decode(version, r.Value, s.Manifest)
		case key == keyPaused:
			err = stored.Decode(version, r.Value, &s.Paused)
		case key == keyCounter:
			err = stored.Decode(version, r.Value, &s.Counter)
		case strings.HasPrefix(key, keyRequest):
			var request Request
			err = stored.Decode(version, r.Value, &request)
			requests[request.Task] = request.ID
		case strings.HasPrefix(key, keyHealth):
			var h Health
			err = stored.Decode(version, r.Value, &h)
			health[h.Worker] = h
		}
		if err != nil {
			return s, fmt.Errorf("topic %s offset %d: %w", r.Topic, r.Offset, err)
		}
	}
	return s, nil
}
