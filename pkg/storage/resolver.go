package storage

import (
	"cmp"
	"net"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
)

const defaultNameNodePort = "8020"

// A location is not parsed as a URL: to Hadoop, %, ? and # are ordinary characters of a path.
var (
	locationPattern  = regexp.MustCompile(`(?s)^([a-zA-Z][a-zA-Z0-9+.-]*):(?://([^/]*)(/.*)?|(/.*))$`)
	authorityPattern = regexp.MustCompile(`^([\w.-]+|\[[[:xdigit:]:.]+\])(?::(\d{1,5}))?$`)
)

// Resolver finds the file system of a location, and shares connections among all who ask for
// the same one. It is safe for concurrent use.
type Resolver struct {
	settings config.HDFS
	conf     func() (hadoopConf, error)

	mu       sync.Mutex
	clusters map[string]*hdfsFS
}

// NewResolver reads Hadoop's configuration only when a location needs it, and connects only when
// a file system is used.
func NewResolver(settings config.HDFS) *Resolver {
	return &Resolver{settings: settings, conf: sync.OnceValues(loadHadoopConf), clusters: map[string]*hdfsFS{}}
}

// Resolve returns a location's file system and its clean, absolute path there. The location is a
// local path, file:///path, hdfs://host:port/path, hdfs://nameservice/path or hdfs:///path.
func (r *Resolver) Resolve(location string) (FS, string, error) {
	if location == "" {
		return nil, "", fault.Usagef("the location is empty: give a path or an hdfs:// URL")
	}
	scheme, authority, name := splitLocation(location)
	switch scheme {
	case "", "file":
		if authority != "" && authority != "localhost" {
			return nil, "", fault.Usagef("a file: location cannot name a host: write file:///path, with three slashes")
		}
		name, err := filepath.Abs(name)
		return Local(), name, err
	case "hdfs":
		cluster, err := r.cluster(authority)
		if err != nil {
			return nil, "", err
		}
		return cluster, path.Clean(name), nil
	default:
		return nil, "", fault.Usagef("%s:// locations are not supported: give an hdfs:// URL or a local path", scheme)
	}
}

// ResolveHive is Resolve for the LOCATION of a Hive table, where a path with no scheme lies on
// fs.defaultFS. Without that setting it is local, as in Hadoop.
func (r *Resolver) ResolveHive(location string) (FS, string, error) {
	if scheme, _, _ := splitLocation(location); scheme != "" || location == "" {
		return r.Resolve(location)
	}
	conf, err := r.conf()
	if err != nil {
		return nil, "", err
	}
	scheme, authority, _ := splitLocation(conf.defaultFS())
	if scheme == "" || scheme == "file" {
		return r.Resolve(location)
	}
	if !path.IsAbs(location) {
		return nil, "", fault.Usagef("LOCATION %q is relative to the home of whoever created the table: give the whole path", location)
	}
	return r.Resolve(scheme + "://" + authority + location)
}

// Close ends every connection, those of open files included.
func (r *Resolver) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, cluster := range r.clusters {
		cluster.pool.close()
	}
	return nil
}

func splitLocation(location string) (scheme, authority, name string) {
	parts := locationPattern.FindStringSubmatch(location)
	if parts == nil {
		return "", "", location
	}
	return strings.ToLower(parts[1]), parts[2], cmp.Or(parts[3], parts[4], "/")
}

func (r *Resolver) cluster(authority string) (*hdfsFS, error) {
	conf, err := r.conf()
	if err != nil {
		return nil, err
	}
	authority, nameNodes, err := findNameNodes(conf, authority)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.clusters[authority] == nil {
		login, err := newLogin(conf, r.settings)
		if err != nil {
			return nil, err
		}
		r.clusters[authority] = &hdfsFS{authority: authority, pool: newPool(nameNodes, login)}
	}
	return r.clusters[authority], nil
}

// findNameNodes returns the one spelling of an authority, and the addresses behind it.
func findNameNodes(conf hadoopConf, authority string) (string, []string, error) {
	if authority == "" {
		var scheme string
		if scheme, authority, _ = splitLocation(conf.defaultFS()); scheme != "hdfs" || authority == "" {
			return "", nil, fault.Usagef("hdfs:/// needs an fs.defaultFS on HDFS: set HADOOP_CONF_DIR, or write hdfs://host:port/path")
		}
	}
	parts := authorityPattern.FindStringSubmatch(authority)
	if parts == nil { // not quoted, since it may hold a password
		return "", nil, fault.Usagef("an HDFS location starts with hdfs://host:port/ or hdfs://nameservice/; the user comes from HADOOP_USER_NAME")
	}
	host, port := parts[1], cmp.Or(parts[2], defaultNameNodePort)
	if nameNodes := conf.NamenodesForNameservice(host); nameNodes != nil && port == defaultNameNodePort {
		return host, nameNodes, nil
	}
	authority = net.JoinHostPort(strings.ToLower(strings.Trim(host, "[]")), port)
	return authority, []string{authority}, nil
}
