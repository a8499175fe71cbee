package dedup_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/log/embedded"
	"github.com/hivetail/hivetail/pkg/log/logtest"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/services/dedup"
)

const plenty = 1 << 30

func users(ids ...int64) []visit {
	visits := make([]visit, len(ids))
	for i, id := range ids {
		visits[i] = visit{User: id, Area: new(int32(7))}
	}
	return visits
}

func data(partition, generation string) record.Header {
	return record.Header{Kind: record.Data, Partition: partition, Generation: generation}
}

func (p *replica) sevens() string { return string(p.get("counts/area/value?value=7")["count"]) }

func TestFewDuplicatesAreMarkedAndManyAreCutOut(t *testing.T) {
	r := newRig(t, embeddedLog(t), visits(1))
	r.load("dt=1", "a", users(1, 2, 1, 3)...)
	r.send(data("dt=1", "a"), users(1, 2, 4, 3))
	r.send(data("dt=1", "a"), users(4, 4))
	r.replica(plenty).catchUp()

	var bodies []map[string][]string
	for _, rec := range logtest.Records(t, r.options.Log, r.options.Topics.Rows, 0) {
		h, err := record.HeaderOf(rec)
		require.NoError(t, err)
		if h.Kind == record.Data {
			bodies = append(bodies, r.columns(rec, h))
			delete(bodies[len(bodies)-1], "CITY")
		}
	}
	require.Equal(t, []map[string][]string{
		{"User": {"1", "2", "1", "3"}, "id": {"1", "2", "0", "3"}, record.KeepColumn: {"true", "true", "false", "true"}},
		{"User": {"4"}, "id": {"4"}},
	}, bodies)
	require.EqualValues(t, 6, r.duplicates.n.Load())
}

func TestUncommittedRowsAreNeitherCountedNorRemembered(t *testing.T) {
	r := newRig(t, embeddedLog(t), visits(1))
	p := r.replica(1)
	r.load("dt=1", "a", users(1)...)
	p.catchUp()
	r.send(data("dt=1", "a"), users(2, 3))
	require.ErrorIs(t, p.work(lostCommit, nil), errInjected)
	require.Equal(t, "1", p.sevens())

	r.send(data("dt=1", "a"), users(3, 4))
	p.catchUp()
	require.Equal(t, "5", p.sevens())
	require.Equal(t, []uint64{1, 2, 3, 4}, r.output().ids)
}

func TestDeltaLargerThanARecordIsRestored(t *testing.T) {
	r := newRig(t, embeddedLog(t), visits(1))
	huge := visit{User: 1, Area: new(int32(7)), City: new(strings.Repeat("Oslo", log.MaxRecordBytes/2))}
	r.load("dt=1", "a", huge)
	r.replica(plenty).catchUp()
	first := r.replica(plenty).get("collect/area/city/group?value=7&as=first")["value"]
	require.True(t, spell(huge.City) == string(first))
}

func TestStateOfAnotherIncarnationIsDiscarded(t *testing.T) {
	r := newRig(t, embeddedLog(t), visits(1))
	p := r.replica(1)
	r.load("dt=1", "a", users(1, 2)...)
	p.catchUp()
	p.stop()

	p.rig = newRig(t, embeddedLog(t), visits(1))
	p.options.Incarnation = "second"
	t.Cleanup(p.stop)
	p.start()
	p.load("dt=1", "a", users(1)...)
	p.catchUp()
	require.Equal(t, "1", p.sevens())
	require.Equal(t, []uint64{1}, p.output().ids)
}

func TestDiskThatRefusesWritesLosesNothing(t *testing.T) {
	m := newModel(newRig(t, embeddedLog(t), visits(2)))
	p := m.replica(10_000)
	random := rand.New(rand.NewPCG(1, 1))
	g := m.begin("dt=1", false)
	m.chunk(record.Data, "dt=1", g, randomVisits(random, 2000, 3000))
	p.catchUp()

	incoming := filepath.Join(p.dir, "incoming")
	require.NoError(t, os.Remove(incoming))
	for range 3 {
		m.chunk(record.Data, "dt=1", g, randomVisits(random, 2000, 3000))
	}
	require.ErrorContains(t, p.work(noMishap, nil), "make room there")

	require.NoError(t, os.Mkdir(incoming, 0o700))
	p.catchUp()
	m.checkLogs()
	p.stop()
	p.memory = plenty
	p.start()
	m.checkAnswers(p, 100)
}

func TestCheckpointUnderWayHoldsNothingUncommitted(t *testing.T) {
	pipeline := visits(1)
	pipeline.Count, pipeline.Collect = nil, nil
	m := newModel(newRig(t, embeddedLog(t), pipeline))
	p := m.replica(56_000) // which 2,000 keys nearly fill, so that a checkpoint starts and nothing waits for it
	random := rand.New(rand.NewPCG(1, 1))
	g := m.begin("dt=1", false)
	for round := range 30 {
		m.chunk(record.Data, "dt=1", g, randomVisits(random, 1000, 20_000))
		switch round % 7 {
		case 2:
			require.ErrorIs(t, p.work(lostCommit, nil), errInjected)
		case 5:
			p.stop()
			p.start()
		}
		p.catchUp()
	}
	m.checkLogs()
}

func TestIdlePipelineGivesUpItsMemoryToABusyOne(t *testing.T) {
	l := embeddedLog(t)
	idle := newRig(t, l, visits(1)).replica(400_000)
	random := rand.New(rand.NewPCG(1, 1))
	rows := randomVisits(random, 5000, 1<<40)
	idle.load("dt=1", "a", rows...)
	require.NoError(t, idle.work(noMishap, func() {
		require.NoDirExists(t, idle.dir)
		other := visits(1)
		other.Name = "other"
		busy := &replica{rig: newRig(t, l, other)}
		busy.options.Store = idle.store
		var err error
		busy.service, err = dedup.New(busy.options)
		require.NoError(t, err)
		defer busy.service.Close()
		busy.load("dt=1", "b", randomVisits(random, 4000, 1<<40)...)
		busy.catchUp()
		require.False(t, idle.store.Over())
		manifest, err := idle.store.Space("dedup/visits/0").Manifest()
		require.NoError(t, err)
		require.NotEmpty(t, manifest)
	}))
	idle.send(data("dt=1", "a"), rows)
	idle.catchUp()
	require.EqualValues(t, len(rows), idle.duplicates.n.Load())
}

func TestLostStateTopicStallsTheShard(t *testing.T) {
	r := newRig(t, embeddedLog(t), visits(1))
	r.load("dt=1", "a", users(1)...)
	r.replica(plenty).catchUp()

	r.options.Topics.State = logtest.Topic(t, r.options.Log, log.Topic{Compacted: true})
	r.send(data("dt=1", "a"), users(1))
	require.ErrorContains(t, r.replica(plenty).work(noMishap, nil), "duplicates could get through")
}

func TestRowsOfAnExpiredGenerationStallTheShard(t *testing.T) {
	r := newRig(t, embeddedLog(t), visits(1))
	r.load("dt=1", "a", users(1)...)
	r.mark(record.Expire, "dt=1", "a", false)
	r.send(data("dt=1", "a"), users(1))
	require.ErrorContains(t, r.replica(plenty).work(noMishap, nil), "has not begun or has ended")
}

func TestThrowawayWritesNoChangelogAndRefusesToGoOnWithoutItsKeys(t *testing.T) {
	r := newRig(t, embeddedLog(t), visits(1))
	r.options.Throwaway = true
	p := r.replica(plenty)
	r.load("dt=1", "a", users(1, 1, 2)...)
	p.catchUp()
	require.Equal(t, []uint64{1, 2}, r.output().ids)
	require.Empty(t, logtest.Records(t, r.options.Log, r.options.Topics.State, 0))

	r.send(data("dt=1", "a"), users(2))
	require.ErrorIs(t, p.work(lostCommit, nil), errInjected)
	require.ErrorContains(t, p.work(noMishap, nil), "run the command again")
}

func TestCountsOfFewValuesDoNotFillTheStateTopic(t *testing.T) {
	l, err := embedded.Throwaway(embedded.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, l.Close()) })
	r := newRig(t, l, &config.Pipeline{Name: "visits", Shards: 1, Count: []string{"area"}})
	const recordPerTransaction = 40_000 // bytes of memory
	owner, follower := r.replica(recordPerTransaction), r.replica(recordPerTransaction)
	r.load("dt=1", "a")
	for round := 1; round <= 4; round++ {
		for range 150 {
			r.send(data("dt=1", "a"), users(1))
		}
		owner.catchUp()
		require.Equal(t, spell(150*round), owner.sevens())
		require.Equal(t, spell(150*round), follower.sevens())
		owner, follower = follower, owner
		owner.stop()
		owner.start()
	}
	require.Equal(t, "600", r.replica(plenty).sevens())

	live := map[string]bool{}
	for _, rec := range logtest.Records(t, l, r.options.Topics.State, 0) {
		if live[string(rec.Key)] = true; rec.Value == nil {
			delete(live, string(rec.Key))
		}
	}
	require.Contains(t, live, "delta/a/599")
	require.Less(t, len(live), 260)
}

// One of these small steps nearly fills the memory, which starts a checkpoint as the input ends.
func TestAnIdleShardFinishesItsCheckpoint(t *testing.T) {
	r := newRig(t, embeddedLog(t), visits(1))
	p := r.replica(4 << 20)
	r.mark(record.Begin, "dt=1", "a", false)
	ids := make([]int64, 4000)
	for step := range 50 {
		for i := range ids {
			ids[i] = int64(step*len(ids) + i)
		}
		r.send(data("dt=1", "a"), users(ids...))
		require.NoError(t, p.work(noMishap, func() {
			require.Eventually(t, func() bool {
				drafting, err := p.service.Drafting(t.Context(), 0)
				return err == nil && !drafting
			}, 10*time.Second, time.Millisecond)
		}))
	}
}
