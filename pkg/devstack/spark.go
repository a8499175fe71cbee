package devstack

import (
	"context"
	_ "embed" // for the Java source
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
)

//go:embed java/Session.java
var sessionSource string

// SparkOptions are all optional. The servers must not require Kerberos.
type SparkOptions struct {
	HDFS      *HDFS      // the default file system; without it, the local one
	Metastore *Metastore // without it, Spark keeps a catalogue of its own
}

// Spark is one session of Spark SQL with Hive support, in the time zone UTC until SET says otherwise.
type Spark struct {
	process *process

	mu       sync.Mutex
	requests *json.Encoder
	replies  *json.Decoder
}

// StartSpark starts a session with its scratch files in dir.
func StartSpark(ctx context.Context, dir string, options SparkOptions) (*Spark, error) {
	j, err := installJVM(ctx, hiveJava, hiveSpark)
	if err != nil {
		return nil, err
	}
	hive := hiveProperties(dir, options.HDFS)
	if options.Metastore != nil {
		hive["hive.metastore.uris"] = options.Metastore.URI()
	}
	err = writeFiles(dir, map[string]string{
		"core-site.xml":     siteXML(options.HDFS.clientProperties()),
		"hive-site.xml":     siteXML(hive),
		"log4j2.properties": log4j2Properties,
		"Session.java":      sessionSource,
	})
	if err != nil {
		return nil, err
	}
	cmd := hiveCommand(j, dir, "-Dspark.master=local[2]", "-Dspark.ui.enabled=false", "-Dspark.sql.shuffle.partitions=2",
		"-Dspark.driver.host="+loopback, "-Dspark.driver.bindAddress="+loopback, "-Dderby.system.durability=test", "Session.java")
	cmd.Env = append(cmd.Env, "SPARK_LOCAL_IP="+loopback, "LC_ALL=C.UTF-8")
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	s := &Spark{requests: json.NewEncoder(input), replies: json.NewDecoder(output)}
	if s.process, err = startProcess("Spark", cmd, filepath.Join(dir, "spark.log")); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if _, err := s.Query(ctx, "SHOW DATABASES"); err != nil {
		return nil, s.process.abandon(err)
	}
	return s, nil
}

// Query runs one statement. It returns each row as a line of values cast to strings, with tabs
// between them, \N for NULL and nothing escaped. Cancelling ctx ends the session.
func (s *Spark) Query(ctx context.Context, sql string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer context.AfterFunc(ctx, s.Close)()
	if err := s.requests.Encode(sql); err != nil {
		return "", fmt.Errorf("asking Spark: %w", err)
	}
	var reply struct{ Output, Error string }
	if err := s.replies.Decode(&reply); err != nil {
		return "", fmt.Errorf("waiting for Spark: %w", errors.Join(ctx.Err(), err))
	}
	if reply.Error != "" {
		return "", errors.New(reply.Error)
	}
	return reply.Output, nil
}

// Close kills the session.
func (s *Spark) Close() { s.process.kill() }
