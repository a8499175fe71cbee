package chaos

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// setup describes a deployment.
type setup struct {
	seed     uint64
	replicas int // of each service
	shards   int
	embedded bool // one process and no brokers
	ownHDFS  bool // so that its DataNode may be killed
	shared   bool // load an existing table that is not partitioned, so that a rewrite deletes rather than swaps
	tags     []string
}

// cluster is a running deployment of one pipeline, with every server that it uses.
type cluster struct {
	*rig.Site
	setup
	t      *testing.T
	random *rand.Rand

	hive       *warehouse
	db         *testenv.Database
	clickhouse *testenv.TCPProxy
	nats       *devstack.NATS
	natsProxy  *testenv.TCPProxy
	kafka      *broker
	prefix     string
	services   []*service

	ids         map[string]string // the row that each ID has been seen on
	killed      map[string]int
	missed      bool // the last fault found nothing to strike
	needsReplay bool
	lostLog     bool // so the status and the rejects cover only what was read since
}

// service is one replica.
type service struct {
	role, stateDir string
	process        *rig.Process
	thawAt         time.Time // while it is stopped by SIGSTOP
}

func newCluster(t *testing.T, s setup) *cluster {
	if seed := os.Getenv("HIVETAIL_CHAOS_SEED"); seed != "" {
		var err error
		s.seed, err = strconv.ParseUint(seed, 10, 64)
		require.NoError(t, err)
	}
	t.Logf("seed %d", s.seed)
	c := &cluster{Site: rig.New(t), setup: s, t: t, random: rand.New(rand.NewPCG(s.seed, 1)), ids: map[string]string{}, killed: map[string]int{}}
	c.Binary = rig.Binary(t, s.tags...)
	var dir *testenv.Directory
	if s.ownHDFS {
		dir = testenv.OwnHDFS(t, devstack.HDFSOptions{})
	} else {
		dir = testenv.HDFS(t)
	}
	c.hive = newWarehouse(t, rand.New(rand.NewPCG(s.seed, 2)), dir)
	c.db = testenv.OwnClickHouse(t)
	c.clickhouse = testenv.Proxy(t, c.db.Server.HTTPAddr)

	servers, roles, types := "", []string{"run"}, "types: {small: UInt8}"
	if !s.embedded {
		c.nats, c.kafka, c.prefix = testenv.NATS(t), newBroker(t), fmt.Sprint("chaos", time.Now().UnixNano())
		c.natsProxy = testenv.Proxy(t, c.nats.Addr(0))
		servers = fmt.Sprintf("kafka: {brokers: [%q], topic_prefix: %s}\nnats: {url: 'nats://%s'}", c.kafka.address, c.prefix, c.natsProxy.Addr())
		roles = []string{"idgen", "sink", "dedup", "ingest"}
	}
	if s.shared {
		types = "existing_rows: keep"
		c.db.Query(t, "CREATE TABLE t (dt String, n Int64, word String, small UInt8, id UInt64) ENGINE MergeTree ORDER BY n")
		c.db.Query(t, "INSERT INTO t (dt, n) VALUES ('0', -1)")
	}
	c.Write("events.sql", sourceDDL)
	c.Write("hivetail.yaml", fmt.Sprintf(`listen: 127.0.0.1:0
memory: 256MiB
clickhouse: {url: 'http://%s/test'}
%s
pipelines:
  p:
    source: {ddl: events.sql, location: %q, settle: 300ms}
    dedup: {}
    count: [word]
    id: {column: id}
    sink: {table: t, %s, max_rejects: 20%%}
    shards: %d
`, c.clickhouse.Addr(), servers, dir.URL(), types, s.shards))
	for replica := range s.replicas {
		for _, role := range roles {
			one := &service{role: role, stateDir: c.Path(fmt.Sprint("state-", role, replica))}
			c.services = append(c.services, one)
			c.start(one)
		}
	}
	c.hive.addFile()
	c.awaitProgress()
	return c
}

func (c *cluster) start(s *service) {
	s.process, s.thawAt = c.Start(s.role, "-c", "hivetail.yaml", "--state-dir", s.stateDir), time.Time{}
}

func (c *cluster) command(args ...string) rig.Result {
	return c.Run(append(args, "-c", "hivetail.yaml", "--state-dir", c.services[0].stateDir)...)
}

// brokerCommand names the environment variable with a command that runs a real broker in the
// foreground, given a data directory and a port. With it, the broker is killed too.
const brokerCommand = "HIVETAIL_TEST_KAFKA_COMMAND"

// broker is Kafka, with the faults that it can be given.
type broker struct {
	address string
	restart func() // nil unless it survives that
	fake    bool

	mu          sync.Mutex
	connections []net.Conn // of kfake
}

func newBroker(t *testing.T) *broker {
	b := new(broker)
	command := os.Getenv(brokerCommand)
	if command == "" {
		var options []kfake.Opt
		if b.fake = os.Getenv(devstack.KafkaVariable) == ""; b.fake {
			options = append(options, kfake.ListenFn(func(network, address string) (net.Listener, error) {
				listener, err := net.Listen(network, address)
				return notingListener{listener, b}, err
			}))
		}
		b.address = testenv.Kafka(t, options...).Brokers[0]
		return b
	}
	port, err := devstack.ReservePort()
	require.NoError(t, err)
	t.Cleanup(port.Release)
	b.address = port.Addr()
	dir := t.TempDir()
	var running *exec.Cmd
	kill := func() {
		if running != nil {
			require.NoError(t, running.Process.Kill())
			require.Error(t, running.Wait())
		}
	}
	b.restart = func() {
		kill()
		running = exec.Command(command, dir, b.address[strings.LastIndex(b.address, ":")+1:])
		require.NoError(t, running.Start())
		rig.Await(t, true, func() bool {
			connection, err := net.Dial("tcp", b.address)
			return err == nil && connection.Close() == nil
		})
	}
	t.Cleanup(kill)
	b.restart()
	return b
}

func (b *broker) dropConnections() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, connection := range b.connections {
		_ = connection.Close() // most are closed already
	}
	b.connections = nil
}

type notingListener struct {
	net.Listener
	*broker
}

func (l notingListener) Accept() (net.Conn, error) {
	connection, err := l.Listener.Accept()
	if err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.connections = append(l.connections, connection)
	}
	return connection, err
}
