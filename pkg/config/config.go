// Package config reads and checks hivetail's configuration. Each setting is declared once, here:
// its doc tag feeds the reference page and the flags' help.
package config

import "time"

// Config is a whole deployment.
type Config struct {
	StateDir   string     `yaml:"state_dir"`
	Listen     string     `yaml:"listen"`
	Memory     Bytes      `yaml:"memory"`
	API        API        `yaml:"api"`
	Kafka      *Kafka     `yaml:"kafka"` // nil: the embedded log
	NATS       *NATS      `yaml:"nats"`  // nil: embedded
	ClickHouse ClickHouse `yaml:"clickhouse"`
	HDFS       HDFS       `yaml:"hdfs"`
	Metastore  *Metastore `yaml:"metastore"`
	Embedded   Embedded   `yaml:"embedded_log"`
	// Pipelines are in order of name, with `defaults` and the built-in defaults applied.
	Pipelines []*Pipeline `yaml:"-"`
}

// Bytes is a size, written like 1GiB.
type Bytes int64

// Share is a fraction of 1, written like 1%.
type Share float64

// API guards hivetail's own HTTP server.
type API struct {
	Token     string `yaml:"token"`
	Advertise string `yaml:"advertise"` // the URL at which other replicas reach this process
}

// TLS secures a connection.
type TLS struct {
	CAFile     string `yaml:"ca_file"`
	CertFile   string `yaml:"cert_file"`
	KeyFile    string `yaml:"key_file"`
	ServerName string `yaml:"server_name"`
}

// Kerberos is a login from a keytab.
type Kerberos struct {
	Principal string `yaml:"principal"`
	Keytab    string `yaml:"keytab"`
	Krb5Conf  string `yaml:"krb5_conf"`
}

// Kafka is the broker cluster.
type Kafka struct {
	Brokers     []string      `yaml:"brokers"`
	TopicPrefix string        `yaml:"topic_prefix"`
	Replication int           `yaml:"replication"` // 0: three, or as many brokers as there are
	Retention   time.Duration `yaml:"retention"`
	TLS         *TLS          `yaml:"tls"`
	SASL        *SASL         `yaml:"sasl"`
}

// SASL is a Kafka login.
type SASL struct {
	Mechanism string    `yaml:"mechanism"` // plain, scram-sha-256, scram-sha-512 or gssapi
	Username  string    `yaml:"username"`
	Password  string    `yaml:"password"`
	Service   string    `yaml:"service"` // the brokers' Kerberos service name
	Kerberos  *Kerberos `yaml:"kerberos"`
}

// Embedded is the log used without Kafka.
type Embedded struct {
	Retention Bytes `yaml:"retention"` // consumed records kept for replay, over all topics
}

// NATS is the JetStream cluster that holds the ID counters.
type NATS struct {
	URL             string `yaml:"url"`
	CredentialsFile string `yaml:"credentials_file"`
	Bucket          string `yaml:"bucket"`
	Replicas        int    `yaml:"replicas"` // 0: three on a cluster, else one
	TLS             *TLS   `yaml:"tls"`
}

// ClickHouse is the target server or cluster.
type ClickHouse struct {
	URL      string   `yaml:"url"`
	Failover []string `yaml:"failover"` // further host:port endpoints
	Password string   `yaml:"password"` // overrides the one in URL, and needs no escaping
	Cluster  string   `yaml:"cluster"`
	TLS      *TLS     `yaml:"tls"`
}

// HDFS adds to Hadoop's own client configuration.
type HDFS struct {
	Kerberos *Kerberos `yaml:"kerberos"`
}

// Metastore is the Hive Metastore.
type Metastore struct {
	URI       string    `yaml:"uri"`
	Principal string    `yaml:"principal"` // the metastore's own, such as hive/_HOST@REALM
	Kerberos  *Kerberos `yaml:"kerberos"`  // nil with a Principal: that of HDFS
}
