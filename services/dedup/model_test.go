package dedup_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/ledger"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/topics"
)

// model does with maps what the service should.
type model struct {
	*rig
	partitions  map[string][]*modelGeneration // those that the ledger should have, oldest first
	generations int
	tableKeys   map[int64]bool
	lines       [][]string
	survivors   int
	duplicates  int64
}

type modelGeneration struct {
	token                    string
	extends, sealed, expired bool
	keys                     map[int64]bool
	rows                     []visit // in source order
	passed, dropped          int64
}

func newModel(r *rig) *model {
	return &model{rig: r, partitions: map[string][]*modelGeneration{}, tableKeys: map[int64]bool{}, lines: make([][]string, r.options.Pipeline.Shards)}
}

func (m *model) current(partition string) *modelGeneration {
	if all := m.partitions[partition]; len(all) > 0 && !all[len(all)-1].expired {
		return all[len(all)-1]
	}
	return nil
}

func (m *model) marker(kind record.Kind, partition string, g *modelGeneration) {
	m.mark(kind, partition, g.token, g.extends)
	for shard := range m.lines {
		if kind != record.Expire {
			m.lines[shard] = append(m.lines[shard], fmt.Sprint(kind, " ", g.token))
		}
	}
}

func (m *model) begin(partition string, extends bool) *modelGeneration {
	m.generations++
	g := &modelGeneration{token: fmt.Sprint("g", m.generations), extends: extends, keys: map[int64]bool{}}
	m.partitions[partition] = append(m.partitions[partition], g)
	m.marker(record.Begin, partition, g)
	return g
}

// step sends one thing that ingest might send next for a partition.
func (m *model) step(t *rapid.T, random *rand.Rand) {
	partition := rapid.SampledFrom([]string{"dt=1", "dt=2"}).Draw(t, "partition")
	g := m.current(partition)
	switch action := rapid.IntRange(0, 9).Draw(t, "action"); {
	case g == nil || action == 9:
		m.begin(partition, random.IntN(3) == 0)
	case action >= 6 && !g.sealed:
		if g.sealed = true; !g.extends {
			m.partitions[partition] = []*modelGeneration{g}
		}
		m.marker(record.Seal, partition, g)
	case action == 8:
		g.expired = true
		m.marker(record.Expire, partition, g)
	default:
		kind := record.Data
		if g.extends && action == 5 {
			kind = record.Known
		}
		m.chunk(kind, partition, g, randomVisits(random, rapid.SampledFrom([]int{1, 8, 150}).Draw(t, "rows"), 300))
	}
}

func randomVisits(random *rand.Rand, n int, users int64) []visit {
	visits := make([]visit, n)
	for i := range visits {
		v := &visits[i]
		if v.User = random.Int64N(users); random.IntN(8) > 0 {
			v.Area = new(random.Int32N(9))
		}
		if random.IntN(4) > 0 {
			v.City = new([]string{"", "Oslo", "北京", "Lima"}[random.IntN(4)])
		}
	}
	return visits
}

func (m *model) chunk(kind record.Kind, partition string, g *modelGeneration, rows []visit) {
	m.send(record.Header{Kind: kind, Partition: partition, Generation: g.token, FileOrder: int64(len(g.rows) / 100), FirstRow: int64(len(g.rows))}, rows)
	g.rows = append(g.rows, rows...)
	settings, keys := m.options.Pipeline.Dedup, g.keys
	if settings != nil && settings.Scope == config.ScopeTable {
		keys = m.tableKeys
	}
	for _, v := range rows {
		seen := keys[v.User]
		switch keys[v.User] = settings != nil; {
		case kind == record.Known:
		case seen:
			g.dropped, m.duplicates = g.dropped+1, m.duplicates+1
		default:
			shard := int(v.User) % len(m.lines)
			m.lines[shard] = append(m.lines[shard], fmt.Sprint(g.token, " ", v.User, " ", spell(v.City)))
			g.passed, m.survivors = g.passed+1, m.survivors+1
		}
	}
}

func spell(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// answering is the generation that questions about a partition are answered from.
func (m *model) answering(partition string) *modelGeneration {
	for _, g := range slices.Backward(m.partitions[partition]) {
		if g.sealed && !g.expired {
			return g
		} else if g.sealed {
			break
		}
	}
	return m.current(partition)
}

// checkAnswers compares the API with the model, for the whole table and for one partition.
func (m *model) checkAnswers(p *replica, limit int) {
	for query, names := range map[string][]string{"?partition=": {"dt=1", "dt=2"}, "?partition=2": {"dt=2"}} {
		var rows []visit
		loading, covered := []string{}, 0
		for _, name := range names {
			if g := m.answering(name); g != nil {
				if rows, covered = append(rows, g.rows...), covered+1; !g.sealed {
					loading = append(loading, name)
				}
			}
		}
		if covered == 0 {
			continue
		}
		counts, pairs, lists := map[string]int{}, map[string]int{}, map[string][]*string{}
		for _, v := range rows {
			area := spell(v.Area)
			counts[area]++
			pairs[area+spell(v.City)]++
			if v.City != nil {
				lists[area] = append(lists[area], v.City)
			}
		}
		areas := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
			return cmp.Compare(strings.TrimPrefix(a, "null"), strings.TrimPrefix(b, "null"))
		})
		values, repeated, sets, threes := []string{}, []string{}, []string{}, []string{}
		for _, area := range areas {
			if values = append(values, fmt.Sprintf(`{"value":%s,"count":%d}`, area, counts[area])); counts[area] > 1 {
				repeated = append(repeated, values[len(values)-1])
			}
			set := []string{}
			for _, city := range lists[area] {
				if !slices.Contains(set, *city) {
					set = append(set, *city)
				}
			}
			sets = append(sets, fmt.Sprintf(`{"group":{"area":%s},"values":%s}`, area, spell(set)))
		}
		require.Equal(m.t, values, p.pages("counts/area/values"+query, "values", limit))
		require.Equal(m.t, repeated, p.pages("counts/area/repeated"+query, "values", limit))
		require.Equal(m.t, sets, p.pages("collect/area/city/groups"+query, "groups", limit))

		slices.SortStableFunc(areas, func(a, b string) int { return counts[b] - counts[a] })
		for i, area := range areas {
			values[i] = fmt.Sprintf(`{"value":%s,"count":%d}`, area, counts[area])
		}
		require.Equal(m.t, values, p.pages("counts/area/top"+query, "values", limit))

		for _, city := range lists["3"] {
			threes = append(threes, spell(city))
		}
		require.Equal(m.t, threes, p.pages("collect/area/city/group"+query+"&value=3&as=list", "values", 3*limit))
		require.Equal(m.t, append(threes, "null")[0], string(p.get("collect/area/city/group" + query + "&value=3&as=first")["value"]))
		require.Equal(m.t, spell(pairs[`null"Oslo"`]), string(p.get("counts/area+city/value" + query + "&null=area&value=Oslo")["count"]))

		distinct := p.get("counts/area+city/distinct" + query)
		require.Equal(m.t, spell([]any{len(pairs), len(rows), covered, loading}),
			spell([]any{distinct["distinct"], distinct["rows"], distinct["partitions"], distinct["loading"]}))
	}
}

// checkLogs compares the rows, ledger and state topics with the model.
func (m *model) checkLogs() {
	out := m.output()
	require.Equal(m.t, m.lines, out.lines)
	if m.options.Pipeline.ID != nil {
		require.Len(m.t, out.ids, m.survivors)
		for i, id := range slices.Sorted(slices.Values(out.ids)) {
			require.EqualValues(m.t, i+1, id)
		}
	}
	want, got, live := map[string]ledger.Entry{}, map[string]ledger.Entry{}, map[string]bool{"*": true}
	for partition, generations := range m.partitions {
		for _, g := range generations {
			want[g.token] = ledger.Entry{Partition: partition, Extends: g.extends, Sealed: g.sealed, Expired: g.expired, Rows: g.passed, Duplicates: g.dropped}
			live[g.token] = g == m.answering(partition) || g == m.current(partition)
		}
	}
	o := &m.options
	for shard := range m.lines {
		book, err := ledger.Load(m.t.Context(), o.Log, o.Topics.Ledger, topics.Dedup, shard)
		require.NoError(m.t, err)
		for token, e := range book {
			got[token] = ledger.Entry{
				Partition: e.Partition, Extends: e.Extends, Sealed: e.Sealed, Expired: e.Expired,
				Rows: got[token].Rows + e.Rows, Duplicates: got[token].Duplicates + e.Duplicates,
			}
		}
		kept := map[string]bool{}
		_, err = log.Scan(m.t.Context(), o.Log, o.Topics.State, shard, log.Oldest, func(r log.Record) error {
			kept[string(r.Key)] = r.Value != nil
			return nil
		})
		require.NoError(m.t, err)
		for key, held := range kept {
			if parts := strings.Split(key, "/"); held && parts[0] == "delta" {
				require.True(m.t, live[parts[1]], "%s outlives its generation", key)
			}
		}
	}
	require.Equal(m.t, want, got)
}

func TestServiceAgreesWithMapsThroughEveryMishap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pipeline := visits(rapid.IntRange(1, 3).Draw(t, "shards"))
		switch rapid.IntRange(0, 6).Draw(t, "settings") {
		case 4:
			pipeline.Dedup.Scope = config.ScopeTable
		case 5:
			pipeline.Dedup = nil
		case 6:
			pipeline.ID = nil
		}
		m := newModel(newRig(t, embeddedLog(t), pipeline))
		memory := rapid.SampledFrom([]int64{1 << 30, 30_000, 10_000})
		replicas := []*replica{m.replica(memory.Draw(t, "memory")), m.replica(memory.Draw(t, "other memory"))}
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		for range rapid.IntRange(1, 5).Draw(t, "rounds") {
			for range rapid.IntRange(1, 6).Draw(t, "steps") {
				m.step(t, random)
			}
			owner := rapid.IntRange(0, 1).Draw(t, "owner")
			err := replicas[owner].work(rapid.SampledFrom([]mishap{noMishap, noMishap, lostCommit, lostResponse}).Draw(t, "mishap"), func() {
				m.checkAnswers(replicas[random.IntN(2)], 4+random.IntN(8))
			})
			if !errors.Is(err, errInjected) {
				require.NoError(t, err)
			}
			if after := rapid.SampledFrom([]string{"go on", "restart", "lose the disk"}).Draw(t, "after"); after != "go on" {
				if replicas[owner].stop(); after == "lose the disk" {
					require.NoError(t, os.RemoveAll(replicas[owner].dir))
				}
				replicas[owner].start()
			}
		}
		replicas[0].catchUp()
		m.checkLogs()
		m.checkAnswers(replicas[1], 100)
	})
}
