package dedup_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/log/kafka"
	"github.com/hivetail/hivetail/pkg/log/logtest"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/pkg/topics"
)

func TestShardsMoveBetweenReplicasOnKafka(t *testing.T) {
	t.Parallel()
	l, err := kafka.Open(t.Context(), config.Kafka{Brokers: testenv.Kafka(t).Brokers}, kafka.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, l.Close()) })
	m := newModel(newRig(t, l, visits(1)))
	first, second := m.replica(20_000), m.replica(plenty)
	random := rand.New(rand.NewPCG(1, 1))
	g := m.begin("dt=2", false)
	m.chunk(record.Data, "dt=2", g, randomVisits(random, 500, 900))
	first.catchUp()
	m.chunk(record.Data, "dt=2", g, randomVisits(random, 500, 900))
	require.ErrorIs(t, first.work(lostCommit, nil), errInjected)
	m.chunk(record.Data, "dt=2", g, randomVisits(random, 500, 900))

	// A transaction's marker takes the last offset of raw, and catching up means committing past it.
	o := &m.options
	ingest := <-logtest.Join(t, l, o.Topics.Group(topics.Ingest), o.Topics.Progress).Turns
	seal := record.Header{Kind: record.Seal, Partition: "dt=2", Generation: g.token}
	logtest.Commit(t, ingest, 0, seal.Record(o.Topics.Raw, 0, []byte(g.token)))
	g.sealed, m.lines[0] = true, append(m.lines[0], "seal "+g.token)

	second.catchUp()
	m.checkLogs()
	m.checkAnswers(first, 100)
}
