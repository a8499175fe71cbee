// Package chaos runs real processes under a seeded schedule of faults, and holds the result against
// a model. The seed fixes the data and the order of the faults, not the moments at which they land.
package chaos

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestKillsLoseNoRowAndLeaveNoGap(t *testing.T) {
	t.Parallel()
	c := newCluster(t, setup{seed: 1, replicas: 1, shards: 2})
	c.suffer(32, kills())
	require.Len(t, c.killed, 5, "each service and ClickHouse")
	require.NoError(t, c.check(true))
}

func TestKillsOfAProcessWithTheEmbeddedLog(t *testing.T) {
	t.Parallel()
	c := newCluster(t, setup{seed: 2, replicas: 1, shards: 2, embedded: true})
	c.suffer(12, kills())
	require.NoError(t, c.check(true))
}

func TestTheCheckerCatchesASinkWithoutRepair(t *testing.T) {
	t.Parallel()
	c := newCluster(t, setup{seed: 1, replicas: 1, shards: 2, tags: []string{"norepair"}})
	c.suffer(4, kills())
	err := c.check(true)
	t.Log(err)
	require.Error(t, err)
	require.Regexp(t, `rows: 0 lost, .*; [1-9][0-9]* doubled`, err.Error())
}

func TestKillsAroundRewritesAndReplays(t *testing.T) {
	t.Parallel()
	c := newCluster(t, setup{seed: 3, replicas: 1, shards: 4})
	c.suffer(20, slices.Concat(kills(), c.rewrites()))
	require.NoError(t, c.check(false))
}

func TestEveryFaultWithTwoReplicas(t *testing.T) {
	t.Parallel()
	c := newCluster(t, setup{seed: 4, replicas: 2, shards: 4, ownHDFS: true, shared: true})
	c.suffer(18, slices.Concat(kills(), c.mishaps(), c.rewrites()))
	require.NoError(t, c.check(false))
}

func TestWipingNATSOrKafkaReusesNoIDAndDoublesNoRow(t *testing.T) {
	t.Parallel()
	c := newCluster(t, setup{seed: 5, replicas: 1, shards: 2})
	wipeNATS := func() { require.NoError(t, c.nats.Wipe(t.Context())) }
	deleteTopics := func() {
		client, err := kgo.NewClient(kgo.SeedBrokers(c.kafka.address))
		require.NoError(t, err)
		defer client.Close()
		admin := kadm.NewClient(client)
		topics, err := admin.ListTopics(t.Context())
		require.NoError(t, err)
		deleted, err := admin.DeleteTopics(t.Context(), slices.DeleteFunc(topics.Names(), func(name string) bool { return !strings.HasPrefix(name, c.prefix) })...)
		require.NoError(t, err)
		require.NoError(t, deleted.Error())
	}
	for _, loss := range []func(){wipeNATS, deleteTopics, func() { wipeNATS(); deleteTopics() }} {
		c.hive.extend()
		c.awaitProgress()
		c.noteIDs()
		c.hive.addFile()
		loss()
	}
	c.awaitProgress()
	c.lostLog = true
	require.NoError(t, c.check(false))
}
