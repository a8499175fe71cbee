package kafka

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/log/logtest"
	"github.com/hivetail/hivetail/pkg/testenv"
)

// take is an owner that no group knows of, as one that has been paused is.
func take(t *testing.T, l *Log, group, topic string) *ownership {
	t.Helper()
	o, err := l.take(t.Context(), group, l.known(topic), 0)
	require.NoError(t, err)
	t.Cleanup(o.end)
	return o
}

func text(topic, value string) log.Record { return log.Record{Topic: topic, Value: []byte(value)} }

func TestFormerOwnerCommitsNothing(t *testing.T) {
	t.Parallel()
	l := open(t, testenv.Kafka(t).Brokers, Options{})
	for name, pausedAfter := range map[string]func(*ownership, string){
		"a commit": func(*ownership, string) {},
		"an append": func(o *ownership, topic string) {
			require.NoError(t, o.Append(t.Context(), text(topic, "lost")))
			require.NoError(t, o.client.Flush(t.Context()))
		},
		"sending its offset": func(o *ownership, topic string) {
			require.NoError(t, o.Append(t.Context(), text(topic, "lost")))
			require.NoError(t, o.commitOffset(t.Context(), 7, ""))
		},
	} {
		topic := logtest.Topic(t, l, log.Topic{})
		former := take(t, l, topic, topic)
		logtest.Commit(t, former, 1, text(topic, "first"))
		pausedAfter(former, topic)
		next := take(t, l, topic, topic)
		require.Equal(t, log.Position{Offset: 1}, next.Position(), name)
		require.NoError(t, next.Append(t.Context(), text(topic, "second")))

		require.ErrorIs(t, former.Commit(t.Context(), log.Position{Offset: 9}), log.ErrFenced, name)
		former.end()
		logtest.Commit(t, next, 2)
		require.Equal(t, []string{"first", "second"}, logtest.Values(t, l, topic, 0), name)
	}
}

// shortSessions is a cluster that lets tests wait less for heartbeats, and for their absence.
func shortSessions(t *testing.T) (*kfake.Cluster, []string) {
	cluster := testenv.Kafka(t, kfake.GroupMinSessionTimeout(time.Millisecond))
	return cluster.Fake, cluster.Brokers
}

func TestNewMemberTakesOnlyItsShare(t *testing.T) {
	t.Parallel()
	cluster, brokers := shortSessions(t)
	a, b := open(t, brokers, Options{session: 3 * time.Second}), open(t, brokers, Options{session: 3 * time.Second})
	topic := logtest.Topic(t, a, log.Topic{Shards: 2})
	first := logtest.Join(t, a, "group", topic)
	turns := map[int]logtest.Turn{}
	for range 2 {
		turn := <-first.Turns
		turns[turn.Index()] = turn
	}
	_, err := cluster.WaitGroupStable(t.Context(), "group", 1)
	require.NoError(t, err)

	second := logtest.Join(t, b, "group", topic)
	moved := <-second.Turns
	require.Empty(t, second.Turns)
	select {
	case <-turns[moved.Index()].Lost:
	default:
		require.Fail(t, "a shard was handed on before its work was stopped")
	}
	logtest.Commit(t, moved, 0)
	logtest.Commit(t, turns[1-moved.Index()], 0)

	second.Leave()
	require.Len(t, cluster.GroupInfo("group").Members, 1)
	require.Equal(t, moved.Index(), (<-first.Turns).Index())
}

// killedMember joins a group and vanishes.
func killedMember(t *testing.T, l *Log, cluster *kfake.Cluster, topic string, session time.Duration) {
	t.Helper()
	client, err := l.newClient(kgo.ConsumerGroup("group"), kgo.ConsumeTopics(topic), kgo.InstanceID("killed"),
		kgo.SessionTimeout(session), kgo.HeartbeatInterval(session/5))
	require.NoError(t, err)
	defer client.Close()
	_, err = cluster.WaitGroupStable(t.Context(), "group", 1)
	require.NoError(t, err)
}

func TestKilledMembersShardMoves(t *testing.T) {
	t.Parallel()
	cluster, brokers := shortSessions(t)
	l := open(t, brokers, Options{session: 3 * time.Second})
	topic := logtest.Topic(t, l, log.Topic{})
	killedMember(t, l, cluster, topic, time.Second)
	logtest.Commit(t, <-logtest.Join(t, l, "group", topic).Turns, 0)
}

// Kafka holds a new group's first join for three seconds.
func TestLoneOrRestartedMemberWaitsForNoJoin(t *testing.T) {
	t.Parallel()
	for _, restarted := range []bool{false, true} {
		cluster, brokers := shortSessions(t)
		l := open(t, brokers, Options{Instance: "killed"})
		topic := logtest.Topic(t, l, log.Topic{})
		if restarted {
			killedMember(t, l, cluster, topic, 5*time.Minute)
		}
		joining := make(chan struct{}, 1)
		cluster.ControlKey(kmsg.JoinGroup.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
			joining <- struct{}{}
			return nil, nil, true // never answered
		})
		member := logtest.Join(t, l, "group", topic)
		<-joining
		logtest.Commit(t, <-member.Turns, 0)
		member.Leave()
	}
}

// Kafka may serve one connection's goodbye before another's join.
func TestGoodbyeThatOvertakesTheJoinIsRepeated(t *testing.T) {
	t.Parallel()
	cluster, brokers := shortSessions(t)
	l := open(t, brokers, Options{})
	joining, goodbyes := make(chan struct{}, 1), make(chan struct{}, 2)
	cluster.ControlKey(kmsg.JoinGroup.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		joining <- struct{}{}
		return nil, nil, true
	})
	cluster.ControlKey(kmsg.LeaveGroup.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.LeaveGroupResponse)
		if goodbyes <- struct{}{}; len(goodbyes) == 1 {
			cluster.KeepControl()
			response.Members = []kmsg.LeaveGroupResponseMember{{ErrorCode: kerr.UnknownMemberID.Code}}
		} else {
			cluster.DropControl()
		}
		return response, nil, true
	})
	member := logtest.Join(t, l, "group", logtest.Topic(t, l, log.Topic{}))
	<-joining
	logtest.Commit(t, <-member.Turns, 0)
	member.Leave()
	require.Len(t, goodbyes, 2)
}

// Kafka calls a group with no members non-empty until its rebalance has ended.
func TestDeleteWaitsForAnAbandonedRebalance(t *testing.T) {
	t.Parallel()
	cluster, brokers := shortSessions(t)
	cluster.ControlKey(kmsg.DeleteGroups.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.DeleteGroupsResponse)
		response.Groups = []kmsg.DeleteGroupsResponseGroup{{Group: "group", ErrorCode: kerr.NonEmptyGroup.Code}}
		return response, nil, true
	})
	require.NoError(t, open(t, brokers, Options{}).Delete(t.Context(), nil, []string{"group"}))
}

func TestTwoProcessesUnderOneNameAreReported(t *testing.T) {
	t.Parallel()
	cluster, brokers := shortSessions(t)
	options := Options{Instance: "same", session: 3 * time.Second}
	a, b := open(t, brokers, options), open(t, brokers, options)
	topic := logtest.Topic(t, a, log.Topic{})
	ended := make(chan error, 1)
	go func() {
		ended <- a.Own(t.Context(), "group", topic, func(ctx context.Context, _ log.Shard) error {
			<-ctx.Done()
			return nil
		})
	}()
	_, err := cluster.WaitGroupStable(t.Context(), "group", 1)
	require.NoError(t, err)
	logtest.Join(t, b, "group", topic)
	require.ErrorContains(t, <-ended, "under this one's name")
}
