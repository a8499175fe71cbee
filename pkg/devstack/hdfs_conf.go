package devstack

import (
	"fmt"
	"maps"
	"path/filepath"
	"time"

	"github.com/hivetail/hivetail/pkg/kerberos"
)

// Nameservice names a cluster with high availability.
const Nameservice = "warehouse"

// Places in HDFS.ports. Each NameNode has two from firstNameNodePort on: RPC, then HTTP.
const (
	dataNodePort = iota
	dataNodeIPCPort
	firstNameNodePort
)

const log4jProperties = `log4j.rootLogger=WARN,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d %p %c{1}: %m%n
`

func nameNodeID(node int) string { return fmt.Sprint("nn", node) }

func (h *HDFS) nameDir(node int) string { return filepath.Join(h.dir, nameNodeID(node)) }

// configure reserves the ports and writes ConfDir.
func (h *HDFS) configure() (err error) {
	nodes := 1
	if h.options.HighAvailability {
		nodes = 2
	}
	if h.ports, err = reservePorts(firstNameNodePort + 2*nodes); err != nil {
		return err
	}
	for node := range nodes {
		h.NameNodes = append(h.NameNodes, h.ports[firstNameNodePort+2*node].Addr())
	}
	properties := h.baseProperties()
	if h.options.BlockSize != 0 {
		properties["dfs.blocksize"] = fmt.Sprint(h.options.BlockSize)
	}
	if h.options.HighAvailability {
		maps.Copy(properties, h.pairProperties())
	}
	if h.options.KDC != nil {
		if h.superuser, err = h.options.KDC.AddPrincipal("hdfs/localhost", 24*time.Hour); err != nil {
			return err
		}
		if h.session, err = kerberos.Login(h.superuser); err != nil {
			return err
		}
		maps.Copy(properties, h.kerberosProperties())
	}
	maps.Copy(properties, h.options.Properties)
	h.properties = properties
	return writeFiles(h.ConfDir, map[string]string{
		"core-site.xml":    siteXML(properties),
		"hdfs-site.xml":    siteXML(properties),
		"log4j.properties": log4jProperties,
		// The servers insist on these directories, and the jars lack them.
		"webapps/hdfs/empty":     "",
		"webapps/datanode/empty": "",
		"webapps/static/empty":   "",
	})
}

func (h *HDFS) baseProperties() map[string]string {
	return map[string]string{
		"fs.defaultFS":              h.URL(),
		"hadoop.tmp.dir":            h.dir,
		"dfs.namenode.name.dir":     "file://" + h.dir + "/${node}", // a system property of each NameNode
		"dfs.namenode.http-address": h.ports[firstNameNodePort+1].Addr(),
		"dfs.datanode.hostname":     "localhost",
		"dfs.datanode.address":      h.ports[dataNodePort].Addr(),
		"dfs.datanode.ipc.address":  h.ports[dataNodeIPCPort].Addr(),
		"dfs.datanode.http.address": loopback + ":0",
		"dfs.replication":           "1",
		"dfs.webhdfs.enabled":       "false",
		// Servers find each other quickly after a start.
		"dfs.heartbeat.interval":            "1",
		"dfs.namenode.safemode.extension":   "0",
		"ipc.client.connect.retry.interval": "200",
		"ipc.client.connect.max.retries":    "100",
		// With one DataNode there is no less busy one to prefer, and none to put in its place.
		"dfs.namenode.replication.considerLoad":                     "false",
		"dfs.client.block.write.replace-datanode-on-failure.policy": "NEVER",
	}
}

func (h *HDFS) pairProperties() map[string]string {
	properties := map[string]string{
		"dfs.nameservices":                                  Nameservice,
		"dfs.ha.namenodes." + Nameservice:                   nameNodeID(0) + "," + nameNodeID(1),
		"dfs.ha.namenode.id":                                "${node}",
		"dfs.namenode.shared.edits.dir":                     "file://" + h.dir + "/edits",
		"dfs.client.failover.proxy.provider." + Nameservice: "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider",
	}
	for node, address := range h.NameNodes {
		suffix := Nameservice + "." + nameNodeID(node)
		properties["dfs.namenode.rpc-address."+suffix] = address
		properties["dfs.namenode.http-address."+suffix] = h.ports[firstNameNodePort+2*node+1].Addr()
	}
	return properties
}

func (h *HDFS) kerberosProperties() map[string]string {
	return map[string]string{
		"hadoop.security.authentication":            "kerberos",
		"dfs.block.access.token.enable":             "true",
		"dfs.data.transfer.protection":              "authentication",
		"ignore.secure.ports.for.testing":           "true", // or else the DataNode needs HTTPS
		"dfs.namenode.kerberos.principal":           h.superuser.Principal,
		"dfs.namenode.keytab.file":                  h.superuser.Keytab,
		"dfs.datanode.kerberos.principal":           h.superuser.Principal,
		"dfs.datanode.keytab.file":                  h.superuser.Keytab,
		"dfs.web.authentication.kerberos.principal": h.superuser.Principal,
	}
}
