package testenv

import (
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/hivetail/hivetail/pkg/devstack"
)

// Kafka returns the brokers in HIVETAIL_TEST_KAFKA, or else a new kfake. Given options, it is
// always kfake.
func Kafka(t testing.TB, options ...kfake.Opt) *devstack.Kafka {
	t.Helper()
	if len(options) == 0 {
		return own(t, devstack.StartKafka)
	}
	return own(t, func(dir string) (*devstack.Kafka, error) { return devstack.StartFakeKafka(dir, options...) })
}

// NATS returns a new JetStream server.
func NATS(t testing.TB, adjust ...func(*server.Options)) *devstack.NATS {
	t.Helper()
	return own(t, func(dir string) (*devstack.NATS, error) { return devstack.StartNATS(t.Context(), dir, 1, adjust...) })
}

// NATSCluster returns a new JetStream cluster of three nodes.
func NATSCluster(t testing.TB) *devstack.NATS {
	t.Helper()
	return own(t, func(dir string) (*devstack.NATS, error) { return devstack.StartNATS(t.Context(), dir, 3) })
}
