// Package config reads and checks hivetail's configuration. Each setting is declared once, here:
// its doc tag feeds the reference page and the flags' help. The other tags are default, enum, flag
// (a flag's name, if it is not the key) and holds, which marks a path, a url, a secret, columns
// (names in lower case) or items (a list that may be written with commas).
package config

import "time"

// Config is a whole deployment.
type Config struct {
	StateDir   string     `yaml:"state_dir" default:"./hivetail-state" holds:"path" doc:"The directory for Pebble and whatever is embedded."`
	Listen     string     `yaml:"listen" default:"127.0.0.1:8080" doc:"The address of the status page, the API, /metrics, /healthz and /readyz."`
	Memory     Bytes      `yaml:"memory" default:"1GiB" doc:"The most memory that one process uses."`
	API        API        `yaml:"api" doc:"Guards hivetail's own HTTP server."`
	Kafka      *Kafka     `yaml:"kafka" doc:"The broker cluster. Left out, one process keeps the log in state_dir."`
	NATS       *NATS      `yaml:"nats" doc:"The JetStream cluster that holds the ID counters. Left out, it is embedded."`
	ClickHouse ClickHouse `yaml:"clickhouse" doc:"The target server or cluster."`
	HDFS       HDFS       `yaml:"hdfs" doc:"Adds to Hadoop's client configuration (HADOOP_CONF_DIR, HADOOP_USER_NAME)."`
	Metastore  *Metastore `yaml:"metastore" doc:"The Hive Metastore, for source.table and for discover: metastore."`
	Embedded   Embedded   `yaml:"embedded_log" doc:"The log that is used without kafka."`
	// Pipelines are in order of name, with `defaults` and the built-in defaults applied.
	Pipelines []*Pipeline `yaml:"-"`
}

// API guards hivetail's own HTTP server.
type API struct {
	Token     string `yaml:"token" holds:"secret" doc:"The bearer token that callers must send."`
	Advertise string `yaml:"advertise" doc:"The URL at which other replicas reach this process."`
}

// TLS secures a connection.
type TLS struct {
	CAFile     string `yaml:"ca_file" holds:"path" doc:"PEM certificates to trust in place of the system's."`
	CertFile   string `yaml:"cert_file" holds:"path" doc:"The client's PEM certificate, for mutual TLS."`
	KeyFile    string `yaml:"key_file" holds:"path" doc:"The private key of cert_file."`
	ServerName string `yaml:"server_name" doc:"The name to expect in the server's certificate, if it is not the host's."`
}

// Kerberos is a login from a keytab.
type Kerberos struct {
	Principal string `yaml:"principal" doc:"Who logs in, such as hivetail@EXAMPLE.COM."`
	Keytab    string `yaml:"keytab" holds:"path" doc:"The file with the principal's keys."`
	Krb5Conf  string `yaml:"krb5_conf" holds:"path" doc:"The Kerberos configuration, if it is not KRB5_CONFIG or /etc/krb5.conf."`
}

// Kafka is the broker cluster.
type Kafka struct {
	Brokers     []string      `yaml:"brokers" holds:"items" doc:"The host:port of one or more brokers."`
	TopicPrefix string        `yaml:"topic_prefix" default:"hivetail" doc:"Topics are named PREFIX.PIPELINE.rows and so on."`
	Replication int           `yaml:"replication" doc:"The copies of each topic that hivetail creates. Left out: three, or as many as there are brokers."`
	Retention   time.Duration `yaml:"retention" default:"7d" doc:"How long a topic that hivetail creates keeps rows for replay."`
	TLS         *TLS          `yaml:"tls" doc:"Secures the connection; {} trusts the system's certificates."`
	SASL        *SASL         `yaml:"sasl" doc:"The login."`
}

// SASL is a Kafka login.
type SASL struct {
	Mechanism string    `yaml:"mechanism" enum:"plain,scram-sha-256,scram-sha-512,gssapi" doc:"How to log in."`
	Username  string    `yaml:"username" doc:"The user, for all but gssapi."`
	Password  string    `yaml:"password" holds:"secret" doc:"The user's password."`
	Service   string    `yaml:"service" default:"kafka" doc:"The brokers' Kerberos service name."`
	Kerberos  *Kerberos `yaml:"kerberos" doc:"The login for gssapi."`
}

// Embedded is the log used without Kafka.
type Embedded struct {
	Retention Bytes `yaml:"retention" default:"1GiB" doc:"Consumed records that are kept for replay, over all topics."`
}

// NATS is the JetStream cluster that holds the ID counters.
type NATS struct {
	URL             string `yaml:"url" holds:"url" doc:"One or more nats://host:port, separated by commas."`
	CredentialsFile string `yaml:"credentials_file" holds:"path" doc:"A NATS .creds file."`
	Bucket          string `yaml:"bucket" doc:"The key-value bucket of the counters, if not the built-in one."`
	Replicas        int    `yaml:"replicas" doc:"The copies of a bucket that hivetail creates. Left out: three on a cluster, else one."`
	TLS             *TLS   `yaml:"tls" doc:"Secures the connection; {} trusts the system's certificates."`
}

// ClickHouse is the target server or cluster.
type ClickHouse struct {
	URL      string   `yaml:"url" holds:"url" doc:"The HTTP interface: http://user:password@host:8123, https://... or jdbc:clickhouse://host:8123/db. Left out: HIVETAIL_CLICKHOUSE_URL."`
	Failover []string `yaml:"failover" holds:"items" doc:"Further host:port endpoints to try."`
	Password string   `yaml:"password" holds:"secret" doc:"Overrides the password in url, and needs no escaping."`
	Cluster  string   `yaml:"cluster" doc:"The cluster on which tables are created."`
	TLS      *TLS     `yaml:"tls" doc:"Certificates for an https url."`
}

// HDFS adds to Hadoop's own client configuration.
type HDFS struct {
	Kerberos *Kerberos `yaml:"kerberos" doc:"The login to a secured cluster."`
}

// Metastore is the Hive Metastore.
type Metastore struct {
	URI       string    `yaml:"uri" doc:"One or more thrift://host:9083, separated by commas and tried in turn."`
	Principal string    `yaml:"principal" doc:"A secured metastore's own principal, such as hive/_HOST@EXAMPLE.COM."`
	Kerberos  *Kerberos `yaml:"kerberos" doc:"The login to a secured metastore. Left out: that of hdfs."`
}
