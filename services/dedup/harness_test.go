package dedup_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/hivetail/hivetail/pkg/column/columntest"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fingerprint"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/log/embedded"
	"github.com/hivetail/hivetail/pkg/meter"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/sequence"
	"github.com/hivetail/hivetail/pkg/spill"
	"github.com/hivetail/hivetail/pkg/topics"
	"github.com/hivetail/hivetail/services/dedup"
)

// T is what testing.T and rapid.T share.
type T interface {
	require.TestingT
	Cleanup(func())
	Context() context.Context
}

func tempDir(t T) string {
	dir, err := os.MkdirTemp("", "dedup-test-")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	return dir
}

func embeddedLog(t T) log.Log {
	l, err := embedded.Open(tempDir(t), embedded.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, l.Close()) })
	return l
}

// visits keeps everything that a pipeline can.
func visits(shards int) *config.Pipeline {
	return &config.Pipeline{
		Name: "visits", Shards: shards, Dedup: &config.Dedup{Scope: config.ScopePartition}, ID: &config.ID{Column: "id"},
		Count: []string{"area", "area+city"}, Collect: []config.Collect{{By: []string{"area"}, Column: "city"}},
	}
}

// visit is a source row. User is its dedup key.
type visit struct {
	User int64
	Area *int32
	City *string
}

// rig is one pipeline's topics and ID counter.
type rig struct {
	t          T
	options    dedup.Options
	key        fingerprint.Key
	duplicates duplicateMeter
}

type duplicateMeter struct {
	meter.Discard
	n atomic.Int64
}

func (m *duplicateMeter) Rows(_ meter.Outcome, n int64) { m.n.Add(n) }

func newRig(t T, l log.Log, p *config.Pipeline) *rig {
	r := &rig{t: t, key: fingerprint.Key{1}}
	r.options = dedup.Options{
		Log: l, Topics: topics.Of("test", p.Name), Pipeline: p, Incarnation: "first", Meter: &r.duplicates,
		Columns: []hive.Column{
			{Name: "user", Type: hive.Type{Kind: hive.BigInt}}, {Name: "area", Type: hive.Type{Kind: hive.Int}},
			{Name: "city", Type: hive.Type{Kind: hive.String}}, {Name: "dt", Type: hive.Type{Kind: hive.String}},
		},
		IDs: dedup.IDs{Leaser: sequence.NewDirect(&sequence.Memory{}), Sequence: "ids", Survey: r.survey},
	}
	require.NoError(t, l.Ensure(t.Context(), r.options.Topics.Specs(p.Shards, true)...))
	return r
}

func (r *rig) position(ctx context.Context, shard int) (log.Position, error) {
	return r.options.Log.Position(ctx, r.options.Topics.Group(topics.Dedup), r.options.Topics.Raw, shard)
}

func (r *rig) survey(ctx context.Context) (survey sequence.Survey, _ error) {
	for shard := range r.options.Pipeline.Shards {
		position, err := r.position(ctx, shard)
		if err != nil {
			return survey, err
		}
		survey.Notes = append(survey.Notes, position.Note)
	}
	return survey, nil
}

func (r *rig) mark(kind record.Kind, partition, generation string, extends bool) {
	for shard := range r.options.Pipeline.Shards {
		r.put(shard, record.Header{Kind: kind, Partition: partition, Generation: generation, Extends: extends}, []byte(generation))
	}
}

func (r *rig) put(shard int, h record.Header, value []byte) {
	require.NoError(r.t, r.options.Log.Put(r.t.Context(), h.Record(r.options.Topics.Raw, shard, value)))
}

func columnOf[V any](t T, of arrow.DataType, values []V) arrow.Array {
	text, err := json.Marshal(values)
	require.NoError(t, err)
	return columntest.FromJSON(t, of, string(text))
}

// send routes a chunk of rows as ingest would. The target has Hive's own cities, but no areas.
func (r *rig) send(h record.Header, rows []visit) {
	for shard := range r.options.Pipeline.Shards {
		var users []int64
		var areas []*int32
		var cities []*string
		var places []int
		for place, v := range rows {
			if int(v.User)%r.options.Pipeline.Shards == shard {
				users, areas, cities, places = append(users, v.User), append(areas, v.Area), append(cities, v.City), append(places, place)
			}
		}
		if h.Rows = len(users); h.Rows == 0 {
			continue
		}
		user := columnOf(r.t, arrow.PrimitiveTypes.Int64, users)
		r.put(shard, h, record.Body{
			record.Pack("User", user),
			record.Pack("CITY", columnOf(r.t, arrow.BinaryTypes.String, cities)),
			record.Pack(record.HivePrefix+"area", columnOf(r.t, arrow.PrimitiveTypes.Int32, areas)),
			record.Pack(record.PlaceColumn, columnOf(r.t, arrow.PrimitiveTypes.Int32, places)),
			record.Pack(record.FingerprintColumn, r.key.Column([]arrow.Array{user}, h.Rows)),
		}.Bytes())
	}
}

// load sends a whole generation.
func (r *rig) load(partition, generation string, rows ...visit) {
	r.mark(record.Begin, partition, generation, false)
	r.send(record.Header{Kind: record.Data, Partition: partition, Generation: generation}, rows)
	r.mark(record.Seal, partition, generation, false)
}

// replica is a process with a disk.
type replica struct {
	*rig
	dir     string
	memory  int64
	store   *spill.Store
	service *dedup.Service
}

func (r *rig) replica(memory int64) *replica {
	p := &replica{rig: r, dir: filepath.Join(tempDir(r.t), "state"), memory: memory}
	p.start()
	r.t.Cleanup(p.stop)
	return p
}

func (p *replica) start() {
	p.store = spill.Open(p.dir, p.memory)
	options := p.options
	options.Store = p.store
	var err error
	p.service, err = dedup.New(options)
	require.NoError(p.t, err)
}

func (p *replica) stop() {
	p.service.Close()
	require.NoError(p.t, p.store.Close())
}

var errInjected = errors.New("injected")

// mishap is what happens to a replica's next commit of rows.
type mishap string

const (
	noMishap     mishap = "none"
	lostCommit   mishap = "the commit is lost"
	lostResponse mishap = "the commit's answer is lost"
)

// watchedShard says when it has caught up, and may fail.
type watchedShard struct {
	log.Shard
	mishap  mishap
	end     int64
	outcome chan<- error
}

func (s *watchedShard) Commit(ctx context.Context, position log.Position) error {
	moves := position.Offset > s.Position().Offset
	if moves && s.mishap == lostCommit {
		return errInjected
	}
	if err := s.Shard.Commit(ctx, position); err != nil {
		return err
	}
	if moves && s.mishap == lostResponse {
		return errInjected
	}
	if moves && position.Offset >= s.end {
		s.outcome <- nil
	}
	return nil
}

// work owns every shard until all have caught up, and then calls whileOwned; or until one fails.
func (p *replica) work(m mishap, whileOwned func()) error {
	o := &p.options
	ctx, cancel := context.WithCancel(p.t.Context())
	outcome, left := make(chan error, 64), make(chan error)
	go func() {
		left <- o.Log.Own(ctx, o.Topics.Group(topics.Dedup), o.Topics.Raw, func(ctx context.Context, s log.Shard) error {
			bounds, err := o.Log.Bounds(ctx, o.Topics.Raw, s.Index())
			if err == nil {
				if s.Position().Offset >= bounds.End {
					outcome <- nil
				}
				err = p.service.Work(ctx, &watchedShard{s, m, bounds.End, outcome})
			}
			outcome <- err
			<-ctx.Done()
			return err
		})
	}()
	defer func() {
		cancel()
		require.NoError(p.t, <-left)
	}()
	for range o.Pipeline.Shards {
		if err := <-outcome; err != nil {
			return err
		}
	}
	whileOwned()
	return nil
}

func (p *replica) catchUp() { require.NoError(p.t, p.work(noMishap, func() {})) }

func (p *replica) request(path string) (int, []byte) {
	response := httptest.NewRecorder()
	p.service.Handler().ServeHTTP(response, httptest.NewRequestWithContext(p.t.Context(), http.MethodGet, "/api/v1/pipelines/visits/"+path, nil))
	return response.Code, response.Body.Bytes()
}

func (p *replica) get(path string) map[string]json.RawMessage {
	status, body := p.request(path)
	require.Equal(p.t, http.StatusOK, status, "%s: %s", path, body)
	var answer map[string]json.RawMessage
	require.NoError(p.t, json.Unmarshal(body, &answer))
	return answer
}

// pages follows next, and joins the lists of that name.
func (p *replica) pages(path, list string, limit int) []string {
	all := []string{}
	for after := ""; ; {
		answer := p.get(fmt.Sprintf("%s&limit=%d%s", path, limit, after))
		var page []json.RawMessage
		var next *string
		require.NoError(p.t, errors.Join(json.Unmarshal(answer[list], &page), json.Unmarshal(answer["next"], &next)))
		require.LessOrEqual(p.t, len(page), limit)
		for _, row := range page {
			all = append(all, string(row))
		}
		if next == nil {
			return all
		}
		after = "&after=" + *next
	}
}

// output is what the rows topic holds.
type output struct {
	lines [][]string // by shard: each marker, and each kept row as generation and user
	ids   []uint64
}

func (r *rig) output() output {
	out := output{lines: make([][]string, r.options.Pipeline.Shards)}
	for shard := range out.lines {
		_, err := log.Scan(r.t.Context(), r.options.Log, r.options.Topics.Rows, shard, log.Oldest, func(rec log.Record) error {
			h, err := record.HeaderOf(rec)
			require.NoError(r.t, err)
			if !h.Kind.HasRows() {
				require.Equal(r.t, h.Generation, string(rec.Value))
				out.lines[shard] = append(out.lines[shard], fmt.Sprint(h.Kind, " ", h.Generation))
				return nil
			}
			columns, before := r.columns(rec, h), len(out.lines[shard])
			for i, user := range columns["User"] {
				if keep := columns[record.KeepColumn]; keep != nil && keep[i] == "false" {
					continue
				}
				out.lines[shard] = append(out.lines[shard], fmt.Sprint(h.Generation, " ", user, " ", columns["CITY"][i]))
				if columns["id"] != nil {
					id, err := strconv.ParseUint(columns["id"][i], 10, 64)
					require.NoError(r.t, err)
					out.ids = append(out.ids, id)
				}
			}
			require.Greater(r.t, len(out.lines[shard]), before, "a record with no survivor")
			return nil
		})
		require.NoError(r.t, err)
	}
	return out
}

func (r *rig) columns(rec log.Record, h record.Header) map[string][]string {
	body, err := record.Parse(rec.Value)
	require.NoError(r.t, err)
	require.Equal(r.t, h.Rows, body.Rows())
	columns := map[string][]string{}
	for _, c := range body {
		require.Contains(r.t, []string{"User", "CITY", "id", record.KeepColumn}, c.Field.Name)
		a, err := c.Unpack()
		require.NoError(r.t, err)
		columns[c.Field.Name] = columntest.Spell(a)
	}
	return columns
}

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }
