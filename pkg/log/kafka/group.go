package kafka

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/log/internal/owner"
)

// rebalanceTimeout is how long work may take to return a shard.
const rebalanceTimeout = 30 * time.Second

var errNameTaken = errors.New("another process has joined a Kafka group under this one's name")

// member runs the work of the shards that a group gives to this process.
type member struct {
	log             *Log
	group, instance string
	input           *topic
	work            func(context.Context, log.Shard) error
	end             context.CancelCauseFunc // makes Own return an error
	joining         atomic.Bool             // a join has been sent and not answered

	mu      sync.Mutex
	running map[int32]*worker
	// presumed says that the running shards were taken before the group gave any.
	presumed bool
}

type worker struct {
	cancel context.CancelFunc
	done   sync.WaitGroup
}

// Own implements log.Log. A group's first rebalance takes seconds, so a member that finds itself
// alone starts on every shard at once, and gives up those that it is then not assigned.
func (l *Log) Own(ctx context.Context, group, topic string, work func(context.Context, log.Shard) error) error {
	m := &member{log: l, group: group, instance: cmp.Or(l.options.Instance, rand.Text()), work: work, running: map[int32]*worker{}}
	if err := m.prepare(ctx, topic); err != nil || ctx.Err() != nil {
		return err
	}
	l.countMember(group, 1)
	defer l.countMember(group, -1)
	working, stopWork := context.WithCancelCause(ctx)
	defer stopWork(nil)
	m.end = stopWork
	if m.presumed {
		for shard := range int32(m.input.Shards) {
			m.start(working, shard)
		}
	}
	// The member stays in the group until its work has returned.
	connected, disconnect := context.WithCancel(context.Background())
	defer disconnect()
	client, err := l.newClient(append(m.groupOptions(working), kgo.WithContext(connected), kgo.WithHooks(m))...)
	if err != nil {
		stopWork(err)
	}
	<-working.Done()
	m.stop(func(int32) bool { return true })
	if client != nil {
		disconnect()
		client.Close()
	}
	// A goodbye under a name that is another process's now would put that one out.
	if !errors.Is(context.Cause(working), errNameTaken) {
		m.leave()
	}
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(working)
}

func (l *Log) countMember(group string, change int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.owning[group] += change
}

// prepare waits out any outage.
func (m *member) prepare(ctx context.Context, topic string) (err error) {
	ctx, prepared := context.WithCancel(ctx)
	defer prepared()
	var refusal error
	owner.Repeat(ctx, m.log.options.Logger.With("group", m.group), func() error {
		if m.input, err = m.log.topic(ctx, topic, 0); err == nil {
			err = m.checkAlone(ctx)
		}
		if !fault.IsUnavailable(err) && ctx.Err() == nil {
			refusal = err
			prepared()
		}
		return err
	})
	return refusal
}

func (m *member) checkAlone(ctx context.Context) error {
	names, err := m.log.members(ctx, m.group)
	m.presumed = !slices.ContainsFunc(names, func(name string) bool { return name != m.instance })
	return err
}

// Active implements log.Log.
func (l *Log) Active(ctx context.Context, group string) (bool, error) {
	members, err := l.members(ctx, group)
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(members)+l.owning[group] > 0, err
}

// members gives the names of a group's members.
func (l *Log) members(ctx context.Context, group string) (names []string, err error) {
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = []string{group}
	err = l.persist(ctx, func(ctx context.Context) error {
		response, err := request.RequestWith(ctx, l.client)
		if err != nil {
			return err
		}
		if len(response.Groups) == 0 {
			return errNoAnswer
		}
		if err := codeError(response.Groups[0].ErrorCode); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
			return err
		}
		for _, m := range response.Groups[0].Members {
			names = append(names, *cmp.Or(m.InstanceID, &m.MemberID))
		}
		return nil
	})
	return names, err
}

func (m *member) groupOptions(working context.Context) []kgo.Opt {
	type shards = map[string][]int32
	type offsets = map[string]map[int32]kgo.Offset
	return []kgo.Opt{
		kgo.ConsumerGroup(m.group), kgo.ConsumeTopics(m.input.Name), kgo.InstanceID(m.instance),
		kgo.Balancers(kgo.CooperativeStickyBalancer()), kgo.DisableAutoCommit(),
		kgo.SessionTimeout(m.log.options.session), kgo.HeartbeatInterval(m.log.options.session / 3), kgo.RebalanceTimeout(rebalanceTimeout),
		// This client only holds the membership, and must fetch nothing.
		kgo.AdjustFetchOffsetsFn(func(context.Context, offsets) (offsets, error) { return offsets{}, nil }),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, added shards) {
			if m.presumed {
				m.presumed = false
				m.stop(func(shard int32) bool { return !slices.Contains(added[m.input.Name], shard) })
			}
			for _, shard := range added[m.input.Name] {
				m.start(working, shard)
			}
		}),
		kgo.OnPartitionsRevoked(func(_ context.Context, _ *kgo.Client, revoked shards) {
			m.stop(func(shard int32) bool { return slices.Contains(revoked[m.input.Name], shard) })
		}),
		kgo.OnPartitionsLost(func(context.Context, *kgo.Client, shards) { m.stop(func(int32) bool { return true }) }),
	}
}

// OnGroupManageError is a hook of the client. It ends Own when the group refuses the member for good.
func (m *member) OnGroupManageError(err error) {
	switch {
	case errors.Is(err, kerr.FencedInstanceID):
		m.end(fault.Usagef("%w (%s, %s): give each process a state directory of its own", errNameTaken, m.group, m.instance))
	case errors.Is(err, kerr.InvalidSessionTimeout):
		m.end(fault.Usagef("Kafka refuses a session time-out of %s: lower the brokers' group.min.session.timeout.ms", m.log.options.session))
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		m.end(m.log.explain(context.Background(), err))
	case !isAny(err, context.Canceled, kgo.ErrClientClosed):
		m.log.joinWarnings.Do(func() { m.log.options.Logger.Warn("will join again", "group", m.group, "error", err) })
	}
}

func (m *member) start(ctx context.Context, shard int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// Partitions added to the topic are not the pipeline's; the next Ensure reports them.
	if m.running[shard] != nil || ctx.Err() != nil || int(shard) >= m.input.Shards {
		return
	}
	w := &worker{}
	ctx, w.cancel = context.WithCancel(ctx)
	m.running[shard] = w
	w.done.Go(func() {
		owner.Repeat(ctx, m.log.options.Logger.With("group", m.group, "shard", shard), func() error {
			o, err := m.log.take(ctx, m.group, m.input, int(shard))
			if fault.IsUsage(err) {
				m.end(err)
			}
			if err != nil {
				return err
			}
			defer o.end()
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			return m.work(ctx, o)
		})
	})
}

// stop returns once the work of the chosen shards has.
func (m *member) stop(chosen func(shard int32) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for shard, w := range m.running {
		if chosen(shard) {
			w.cancel()
		}
	}
	maps.DeleteFunc(m.running, func(shard int32, w *worker) bool {
		if chosen(shard) {
			w.done.Wait()
		}
		return chosen(shard)
	})
}
