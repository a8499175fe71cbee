package storage

import (
	"cmp"
	"os"
	"os/user"
	"regexp"
	"strings"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/kerberos"
)

// mostExpansions is Hadoop's own limit on ${name} within ${name}.
const mostExpansions = 20

var variablePattern = regexp.MustCompile(`\$\{[^${}\s]+\}`)

// hadoopConf is core-site.xml and hdfs-site.xml, with values as Hadoop reads them.
type hadoopConf struct{ hadoopconf.HadoopConf }

func loadHadoopConf() (hadoopConf, error) {
	raw, err := hadoopconf.LoadFromEnvironment()
	if err != nil {
		return hadoopConf{}, fault.Usagef("cannot read Hadoop's configuration; check HADOOP_CONF_DIR: %w", err)
	}
	conf := hadoopconf.HadoopConf{}
	for name, value := range raw {
		conf[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	for name, value := range conf {
		conf[name] = expand(conf, value)
	}
	return hadoopConf{conf}, nil
}

func expand(conf hadoopconf.HadoopConf, value string) string {
	for range mostExpansions {
		variable := variablePattern.FindString(value)
		if variable == "" {
			break
		}
		name := variable[2 : len(variable)-1]
		replacement, ok := conf[name]
		if name, fromEnvironment := strings.CutPrefix(name, "env."); fromEnvironment {
			replacement, ok = os.LookupEnv(name)
		}
		if !ok || strings.Contains(replacement, variable) {
			break
		}
		value = strings.Replace(value, variable, replacement, 1)
	}
	return value
}

func (c hadoopConf) defaultFS() string {
	return cmp.Or(c.HadoopConf["fs.defaultFS"], c.HadoopConf["fs.default.name"])
}

// login is who we are to a cluster.
type login struct {
	base    hdfs.ClientOptions
	session *kerberos.Session // nil without Kerberos
}

func newLogin(conf hadoopConf, settings config.HDFS) (login, error) {
	options := hdfs.ClientOptionsFromConf(conf.HadoopConf)
	switch {
	case settings.Kerberos != nil && options.KerberosServicePrincipleName == "":
		return login{}, fault.Usagef("hdfs.kerberos needs dfs.namenode.kerberos.principal: set HADOOP_CONF_DIR to the cluster's configuration")
	case settings.Kerberos != nil:
		session, err := kerberos.Login(*settings.Kerberos)
		return login{base: options, session: session}, err
	case options.KerberosClient != nil:
		return login{}, errNeedsKerberos
	}
	if options.User = os.Getenv("HADOOP_USER_NAME"); options.User == "" {
		current, err := user.Current()
		if err != nil {
			return login{}, fault.Usagef("this process has no user name to give to HDFS; set HADOOP_USER_NAME: %w", err)
		}
		options.User = current.Username
	}
	return login{base: options}, nil
}

// options returns what a new connection needs, with a ticket that is valid now.
func (l login) options() (options hdfs.ClientOptions, err error) {
	options = l.base
	if l.session != nil {
		options.KerberosClient, err = l.session.Client()
	}
	return options, err
}
