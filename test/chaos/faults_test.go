package chaos

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/test/rig"
)

// fault is something bad that happens to a cluster, drawn in proportion to its weight.
type fault struct {
	name   string
	weight int
	strike func(*cluster)
}

// kills are the SIGKILLs.
func kills() []fault {
	return []fault{
		{"kill a service", 30, func(c *cluster) { c.restart(c.anyService()) }},
		{"kill the sinks as an insert is answered", 5, func(c *cluster) {
			c.awaitWhileWriting(c.clickhouse.LoseReplyTo(mentions(rig.RowInsert)))
			c.restart(c.withRole("sink")...)
		}},
		{"kill ClickHouse", 3, (*cluster).restartClickHouse},
		{"kill ClickHouse during an insert", 3, func(c *cluster) {
			c.awaitWhileWriting(c.onRequest(rig.RowInsert, func() {}))
			time.Sleep(time.Duration(c.random.IntN(15)) * time.Millisecond)
			c.restartClickHouse()
		}},
	}
}

// mishaps are the other faults.
func (c *cluster) mishaps() []fault {
	faults := []fault{
		{"freeze a service past its session", 3, func(c *cluster) {
			s := c.anyService()
			s.process.Signal(syscall.SIGSTOP)
			s.thawAt = time.Now().Add(frozenFor)
		}},
		{"stop a service", 4, func(c *cluster) {
			if s := c.anyService(); s.thawAt.IsZero() {
				s.process.Signal(syscall.SIGTERM)
				s.process.Wait()
				c.start(s)
			}
		}},
		{"delete a dedup state directory", 3, func(c *cluster) {
			dedups := c.withRole("dedup")
			s := dedups[c.random.IntN(len(dedups))]
			s.process.Kill()
			require.NoError(c.t, os.RemoveAll(s.stateDir))
			c.start(s)
		}},
		{"restart NATS", 4, func(c *cluster) {
			c.nats.Kill(0)
			c.write()
			require.NoError(c.t, c.nats.Restart(c.t.Context(), 0))
		}},
		{"drop ClickHouse's connections", 6, func(c *cluster) { c.clickhouse.Drop() }},
		{"drop NATS's connections", 4, func(c *cluster) { c.natsProxy.Drop() }},
		{"lose a reply of ClickHouse", 8, func(c *cluster) { c.awaitWhileWriting(c.clickhouse.LoseReply()) }},
		{"lose a reply of NATS", 4, func(c *cluster) { c.awaitWhileWriting(c.natsProxy.LoseReplyTo(mentions("$KV."))) }},
	}
	if c.kafka.restart != nil {
		faults = append(faults, fault{"kill Kafka", 1, func(c *cluster) { c.kafka.restart() }})
	} else if c.kafka.fake {
		faults = append(faults, fault{"drop Kafka's connections", 6, func(c *cluster) { c.kafka.dropConnections() }})
	}
	if c.ownHDFS {
		faults = append(faults, fault{"kill the DataNode", 1, func(c *cluster) {
			c.hive.closeFile() // its writer would not survive the only DataNode
			c.hive.addFile()
			c.hive.dir.Server.KillDataNode()
			require.NoError(c.t, c.hive.dir.Server.RestartDataNode(c.t.Context()))
		}})
	}
	return faults
}

// rewrites overwrite partitions, and kill the sinks on either side of what replaces the old rows.
func (c *cluster) rewrites() []fault {
	replacing := "REPLACE PARTITION"
	if c.shared {
		replacing = "DELETE"
	}
	overwrite := func(c *cluster) { c.hive.overwrite(c.random.IntN(partitions)) }
	return []fault{
		{"overwrite a partition", 5, overwrite},
		{"kill before the old rows are replaced", 1, func(c *cluster) {
			seen := c.onRequest(replacing, c.db.Server.Kill)
			overwrite(c)
			if c.awaitWhileWriting(seen) {
				c.restart(c.withRole("sink")...)
			}
			c.clickhouse.LoseReplyTo(func([]byte) bool { return false })
			c.restartClickHouse()
		}},
		{"kill after the old rows are replaced", 1, func(c *cluster) {
			answered := c.clickhouse.LoseReplyTo(mentions(replacing))
			overwrite(c)
			c.awaitWhileWriting(answered)
			c.restart(c.withRole("sink")...)
		}},
		{"delete rows, and kill their replay", 2, func(c *cluster) {
			c.db.Query(c.t, "DELETE FROM t WHERE n > 0 AND n % 97 = 0")
			replay := c.Start("replay", "p", "-c", "hivetail.yaml", "--state-dir", c.services[0].stateDir)
			time.Sleep(time.Duration(c.random.IntN(600)) * time.Millisecond)
			replay.Kill()
			c.needsReplay = true
		}},
	}
}

const (
	frozenFor = 14 * time.Second
	// trapPatience bounds the wait for a request that a fault is aimed at.
	trapPatience = 20 * time.Second
)

func mentions(text string) func([]byte) bool {
	return func(request []byte) bool { return bytes.Contains(request, []byte(text)) }
}

// onRequest does something just before ClickHouse gets the next request that mentions text.
func (c *cluster) onRequest(text string, do func()) <-chan struct{} {
	seen, done := make(chan struct{}), false
	c.clickhouse.LoseReplyTo(func(request []byte) bool {
		if !done && mentions(text)(request) {
			do()
			done = true
			close(seen)
		}
		return false
	})
	return seen
}

// awaitWhileWriting reports whether the event came.
func (c *cluster) awaitWhileWriting(event <-chan struct{}) bool {
	for deadline := time.Now().Add(trapPatience); time.Now().Before(deadline); {
		c.thaw(time.Now())
		c.hive.extend()
		select {
		case <-event:
			return true
		case <-time.After(200 * time.Millisecond):
		}
	}
	c.missed = true
	return false
}

func (c *cluster) anyService() *service { return c.services[c.random.IntN(len(c.services))] }

func (c *cluster) withRole(role string) []*service {
	return slices.DeleteFunc(slices.Clone(c.services), func(s *service) bool { return s.role != role && !c.embedded })
}

func (c *cluster) restart(services ...*service) {
	for _, s := range services {
		c.checkRunning(s)
		s.process.Kill()
		c.killed[s.role]++
	}
	for _, s := range services {
		c.start(s)
	}
}

func (c *cluster) checkRunning(s *service) {
	select {
	case <-s.process.Done():
		c.t.Fatalf("%s ended by itself: %s", s.role, s.process.Wait())
	default:
	}
}

func (c *cluster) restartClickHouse() {
	c.db.Server.Kill()
	c.killed["ClickHouse"]++
	require.NoError(c.t, c.db.Server.Restart(c.t.Context()))
}

func (c *cluster) thaw(now time.Time) {
	for _, s := range c.services {
		if !s.thawAt.IsZero() && s.thawAt.Before(now) {
			s.process.Signal(syscall.SIGCONT)
			s.thawAt = time.Time{}
		}
	}
}

func (c *cluster) write() {
	switch c.hive.random.IntN(8) {
	case 0, 1:
		c.hive.addFile()
	case 2:
		c.hive.closeFile()
	default:
		c.hive.extend()
	}
}

// awaitProgress waits for a row written now, so that faults strike a system that is at work.
func (c *cluster) awaitProgress() {
	before := c.hive.next
	c.hive.addFile()
	rig.Await(c.t, true, func() bool {
		c.thaw(time.Now())
		for _, s := range c.services {
			c.checkRunning(s)
		}
		highest, err := c.db.Server.QueryIn(c.t.Context(), c.db.Name, fmt.Sprintf("SELECT max(n) > %d FROM t", before))
		return err == nil && strings.TrimSpace(highest) == "1"
	})
}

// suffer strikes so many faults, each of them at least once, while the table is written.
func (c *cluster) suffer(count int, faults []fault) {
	var deck []fault
	for _, f := range faults {
		deck = append(deck, slices.Repeat([]fault{f}, f.weight)...)
	}
	schedule := slices.Clone(faults)
	for len(schedule) < count {
		schedule = append(schedule, deck[c.random.IntN(len(deck))])
	}
	c.random.Shuffle(len(schedule), func(i, j int) { schedule[i], schedule[j] = schedule[j], schedule[i] })

	struck, began := map[string]int{}, time.Now()
	for i := 0; i < len(schedule); i++ {
		c.write()
		time.Sleep(time.Duration(c.random.IntN(300)) * time.Millisecond)
		c.thaw(time.Now())
		c.missed = false
		if schedule[i].strike(c); c.missed {
			require.Less(c.t, len(schedule), count+count/10+5, "too many faults found nothing to strike, the last being: %s", schedule[i].name)
			schedule = append(schedule, schedule[i])
		} else {
			struck[schedule[i].name]++
		}
		if i%faultsInARow == faultsInARow-1 {
			c.awaitProgress()
			c.noteIDs()
		}
		if i%100 == 99 {
			c.t.Logf("%d faults after %s", i+1, time.Since(began).Round(time.Second))
		}
	}
	c.t.Logf("faults: %v; SIGKILLs: %v", struck, c.killed)
}

const faultsInARow = 8
