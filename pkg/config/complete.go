package config

import (
	"fmt"
	"net"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hivetail/hivetail/pkg/fault"
)

// MinMemory is the least that the memory setting may be.
const MinMemory Bytes = 16 << 20

// settingError is a usage error about one setting.
type settingError struct{ path, problem string }

func (e *settingError) Error() string { return e.path + ": " + e.problem }

func invalidf(path, format string, args ...any) error {
	return fault.Usagef("%w", &settingError{path, fmt.Sprintf(format, args...)})
}

// Default is the configuration of a process that has no file.
func Default() *Config {
	c := &Config{}
	applyDefaults(c)
	return c
}

// TopicPrefix starts the name of every topic, in Kafka or in the embedded log.
func (c *Config) TopicPrefix() string {
	var k Kafka
	if c.Kafka != nil {
		k.TopicPrefix = c.Kafka.TopicPrefix
	}
	applyDefaults(&k)
	return k.TopicPrefix
}

// Pipeline finds a pipeline by name. Its error lists the real ones.
func (c *Config) Pipeline(name string) (*Pipeline, error) {
	var names []string
	for _, p := range c.Pipelines {
		if strings.EqualFold(p.Name, name) {
			return p, nil
		}
		names = append(names, p.Name)
	}
	if names == nil {
		return nil, fault.Usagef("there is no pipeline %q; the configuration has none", name)
	}
	return nil, fault.Usagef("there is no pipeline %q; the configuration has %s", name, strings.Join(names, ", "))
}

func (c *Config) leaves() []setting {
	leaves := leavesOf(reflect.ValueOf(c), "")
	for _, p := range c.Pipelines {
		leaves = append(leaves, leavesOf(reflect.ValueOf(p), p.path())...)
	}
	return leaves
}

// Complete applies the built-in defaults and checks every setting. Load calls it; call it on a
// Config that was built or changed in code. It may be called again.
func (c *Config) Complete() error {
	applyDefaults(c)
	if err := c.ClickHouse.Complete(); err != nil {
		return err
	}
	if m := c.Metastore; m != nil && m.Principal != "" && m.Kerberos == nil {
		m.Kerberos = c.HDFS.Kerberos
	}
	slices.SortFunc(c.Pipelines, func(a, b *Pipeline) int { return strings.Compare(a.Name, b.Name) })
	for _, p := range c.Pipelines {
		if err := p.complete(c.Metastore != nil); err != nil {
			return err
		}
	}
	for _, s := range c.leaves() {
		if err := s.checkChoice(); err != nil {
			return invalidf(s.path, "%v", err)
		}
	}
	switch {
	case !isAddress(c.Listen):
		return invalidf("listen", "expected host:port, such as 127.0.0.1:8080")
	case c.Memory < MinMemory:
		return invalidf("memory", "%s is too little; give at least %s, with its unit", c.Memory, MinMemory)
	case c.NATS != nil && c.NATS.URL == "":
		return invalidf("nats.url", "is missing; leave nats out to use the embedded server")
	case c.NATS != nil && c.NATS.Replicas > 5:
		return invalidf("nats.replicas", "JetStream keeps at most 5 copies")
	case c.Metastore != nil && c.Metastore.URI == "":
		return invalidf("metastore.uri", "is missing; give thrift://host:9083")
	case c.Metastore != nil && c.Metastore.Kerberos != nil && c.Metastore.Principal == "":
		return invalidf("metastore.principal", "is missing; copy hive.metastore.kerberos.principal from hive-site.xml")
	case c.Kafka != nil:
		return c.Kafka.check()
	default:
		return nil
	}
}

var prefixPattern = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)

func (k *Kafka) check() error {
	switch sasl := k.SASL; {
	case len(k.Brokers) == 0:
		return invalidf("kafka.brokers", "is missing; leave kafka out to use the embedded log")
	case slices.ContainsFunc(k.Brokers, func(broker string) bool { return !isAddress(broker) }):
		return invalidf("kafka.brokers", "expected host:port for each broker, such as kafka:9092")
	case !prefixPattern.MatchString(k.TopicPrefix):
		return invalidf("kafka.topic_prefix", "use up to 64 ASCII letters, digits, dots, _ and -")
	case sasl == nil:
		return nil
	case sasl.Mechanism == "":
		return invalidf("kafka.sasl.mechanism", "is missing; give plain, scram-sha-256, scram-sha-512 or gssapi")
	case sasl.Mechanism != "gssapi" && (sasl.Username == "" || sasl.Password == ""):
		return invalidf("kafka.sasl", "%s needs username and password", sasl.Mechanism)
	default:
		return nil
	}
}

func isAddress(text string) bool {
	_, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return err == nil
}
