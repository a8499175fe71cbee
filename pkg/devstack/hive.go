package devstack

import (
	"context"
	"maps"
	"os/exec"
	"path/filepath"
)

const (
	hiveJava  = "17.0.18"
	hiveSpark = "3.5.5" // holds Hive 2.3.9

	log4j2Properties = `rootLogger.level=warn
rootLogger.appenderRef.console.ref=console
appender.console.type=Console
appender.console.name=console
appender.console.target=SYSTEM_ERR
`
)

// InstallHive fetches Spark, the Hive Metastore and their Java, unless they are in the cache.
func InstallHive(ctx context.Context) error {
	_, err := installJVM(ctx, hiveJava, hiveSpark)
	return err
}

// hiveCommand runs a program that uses Hive's classes, with dir as its configuration directory.
func hiveCommand(j jvm, dir string, args ...string) *exec.Cmd {
	flags := []string{quickStart, "-Xmx2g", "-Duser.timezone=UTC", "-Dfile.encoding=UTF-8",
		"-Dlog4j.configurationFile=" + filepath.Join(dir, "log4j2.properties"),
		"--add-opens=java.security.jgss/sun.security.krb5=ALL-UNNAMED"}
	for _, opened := range []string{"java.lang", "java.lang.invoke", "java.lang.reflect", "java.io", "java.net", "java.nio",
		"java.util", "java.util.concurrent", "java.util.concurrent.atomic", "sun.nio.ch", "sun.nio.cs", "sun.security.action", "sun.util.calendar"} {
		flags = append(flags, "--add-opens=java.base/"+opened+"=ALL-UNNAMED")
	}
	return j.command(dir, append(flags, args...)...)
}

// hiveProperties keep a metastore's database and Hive's scratch files in dir, and tables on hdfs
// or, if that is nil, in dir too.
func hiveProperties(dir string, hdfs *HDFS) map[string]string {
	warehouse := "file://" + dir + "/warehouse"
	if hdfs != nil {
		warehouse = hdfs.URL() + "/warehouse"
	}
	return map[string]string{
		"hive.metastore.warehouse.dir":       warehouse,
		"javax.jdo.option.ConnectionURL":     "jdbc:derby:;databaseName=" + dir + "/derby;create=true",
		"datanucleus.schema.autoCreateAll":   "true",
		"hive.metastore.schema.verification": "false",
		"hive.exec.scratchdir":               dir + "/scratch",
		"hive.exec.dynamic.partition.mode":   "nonstrict",
	}
}

// clientProperties are those with which Hadoop's Java client finds a cluster, which may be nil.
func (h *HDFS) clientProperties() map[string]string {
	if h == nil {
		return map[string]string{}
	}
	return maps.Clone(h.properties)
}
