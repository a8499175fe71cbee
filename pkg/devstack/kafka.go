package devstack

import (
	"fmt"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/kfake"
)

// KafkaVariable names the environment variable that holds the addresses, separated by commas, of
// brokers to use in place of kfake.
const KafkaVariable = "HIVETAIL_TEST_KAFKA"

// Kafka is a cluster that speaks Kafka's protocol.
type Kafka struct {
	Brokers []string
	// Fake is nil if the brokers come from KafkaVariable. Those are shared, so topics, groups and
	// transactional IDs need names of their own.
	Fake *kfake.Cluster
}

// StartKafka returns the brokers in KafkaVariable, or else starts kfake in this process.
func StartKafka(dir string) (*Kafka, error) {
	if brokers := os.Getenv(KafkaVariable); brokers != "" {
		return &Kafka{Brokers: strings.Split(brokers, ",")}, nil
	}
	return StartFakeKafka(dir)
}

// StartFakeKafka starts one kfake broker in this process, with its data in dir.
func StartFakeKafka(dir string, options ...kfake.Opt) (*Kafka, error) {
	cluster, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1), kfake.DataDir(dir)}, options...)...)
	if err != nil {
		return nil, fmt.Errorf("starting kfake: %w", err)
	}
	return &Kafka{Brokers: cluster.ListenAddrs(), Fake: cluster}, nil
}

// Close stops kfake.
func (k *Kafka) Close() {
	if k.Fake != nil {
		k.Fake.Close()
	}
}
