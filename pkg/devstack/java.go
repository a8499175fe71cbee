package devstack

import (
	"context"
	"fmt"
	"html"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// jvm is a Java runtime and the jars of a pyspark package, which hold Hadoop's and Hive's servers.
type jvm struct {
	java string
	jars string
}

func installJVM(ctx context.Context, javaVersion, sparkVersion string) (jvm, error) {
	java, err := fromCondaForge("openjdk-"+javaVersion, "--no-deps", "openjdk="+javaVersion).install(ctx)
	if err != nil {
		return jvm{}, err
	}
	spark, err := fromCondaForge("pyspark-"+sparkVersion, "--no-deps", "pyspark="+sparkVersion).install(ctx)
	if err != nil {
		return jvm{}, err
	}
	return jvm{java: filepath.Join(java, "bin", "java"), jars: filepath.Join(spark, "pyspark", "jars", "*")}, nil
}

// command runs Java in confDir, which leads the class path. It ignores the user's own Hadoop.
func (j jvm) command(confDir string, args ...string) *exec.Cmd {
	cmd := exec.Command(j.java, append([]string{"-XX:+UseSerialGC", "-XX:-UsePerfData", "-Djava.net.preferIPv4Stack=true",
		"-Djava.io.tmpdir=" + confDir, "-cp", confDir + ":" + j.jars}, args...)...)
	cmd.Dir = confDir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "HADOOP_") || strings.HasPrefix(variable, "HIVE_") || strings.HasPrefix(variable, "SPARK_")
	})
	return cmd
}

// quickStart leaves out the optimising compiler, for programs that do little work.
const quickStart = "-XX:TieredStopAtLevel=1"

// siteXML spells properties as Hadoop's configuration files do.
func siteXML(properties map[string]string) string {
	var xml strings.Builder
	xml.WriteString("<configuration>\n")
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		fmt.Fprintf(&xml, "  <property><name>%s</name><value>%s</value></property>\n", name, html.EscapeString(properties[name]))
	}
	xml.WriteString("</configuration>\n")
	return xml.String()
}
