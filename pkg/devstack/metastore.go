package devstack

import (
	"cmp"
	"context"
	_ "embed" // for the Java source
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

//go:embed java/HiveAuthUtils.java
var loopbackSource string

// MetastoreOptions are all optional.
type MetastoreOptions struct {
	HDFS *HDFS // holds the warehouse; without it, that is a local directory
	KDC  *KDC  // requires Kerberos
	// Protection is hadoop.rpc.protection under Kerberos: authentication (the default), integrity or privacy.
	Protection string
}

// Metastore is a Hive Metastore.
type Metastore struct {
	Addr      string
	Principal string // its own, if it requires Kerberos

	port    *Port
	process *process
}

// StartMetastore starts an empty metastore with its database in dir.
func StartMetastore(ctx context.Context, dir string, options MetastoreOptions) (*Metastore, error) {
	j, err := installJVM(ctx, hiveJava, hiveSpark)
	if err != nil {
		return nil, err
	}
	port, err := ReservePort()
	if err != nil {
		return nil, err
	}
	m := &Metastore{Addr: port.Addr(), port: port}
	if err := m.start(ctx, j, dir, options); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func (m *Metastore) start(ctx context.Context, j jvm, dir string, options MetastoreOptions) (err error) {
	core, hive := options.HDFS.clientProperties(), hiveProperties(dir, options.HDFS)
	hive["hive.metastore.server.min.threads"] = "4"
	args := []string{"-Dderby.system.durability=test"}
	if options.KDC != nil {
		login, err := options.KDC.AddPrincipal("hive/localhost", 24*time.Hour)
		if err != nil {
			return err
		}
		m.Principal = login.Principal
		core["hadoop.security.authentication"] = "kerberos"
		core["hadoop.rpc.protection"] = cmp.Or(options.Protection, "authentication")
		hive["hive.metastore.sasl.enabled"] = "true"
		hive["hive.metastore.kerberos.principal"] = login.Principal
		hive["hive.metastore.kerberos.keytab.file"] = login.Keytab
		args = append(args, "-Djava.security.krb5.conf="+login.Krb5Conf)
	}
	err = writeFiles(dir, map[string]string{
		"core-site.xml":      siteXML(core),
		"hive-site.xml":      siteXML(hive),
		"log4j2.properties":  log4j2Properties,
		"HiveAuthUtils.java": loopbackSource,
	})
	if err != nil {
		return err
	}
	if err := run(exec.CommandContext(ctx, j.java+"c", "-J"+quickStart, "-proc:none", "-cp", j.jars, "-d", dir, filepath.Join(dir, "HiveAuthUtils.java"))); err != nil {
		return err
	}
	args = append(args, "org.apache.hadoop.hive.metastore.HiveMetaStore", "-p", strconv.Itoa(m.port.Number))
	if m.process, err = startProcess("the metastore", hiveCommand(j, dir, args...), filepath.Join(dir, "metastore.log")); err != nil {
		return err
	}
	return m.process.await(ctx, listening(m.Addr))
}

// URI is the value for metastore.uri.
func (m *Metastore) URI() string { return "thrift://" + m.Addr }

// Close kills the metastore.
func (m *Metastore) Close() {
	m.process.kill()
	m.port.Release()
}
