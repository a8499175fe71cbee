package devstack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/kerberos"
)

const (
	hadoopJava  = "8.0.472"
	hadoopSpark = "2.4.6" // the last pyspark that holds HDFS's servers, of Hadoop 2.7.3

	nameNodeClass = "org.apache.hadoop.hdfs.server.namenode.NameNode"
	dataNodeClass = "org.apache.hadoop.hdfs.server.datanode.DataNode"
	haAdminClass  = "org.apache.hadoop.hdfs.tools.DFSHAAdmin"
)

// HDFSOptions are all optional.
type HDFSOptions struct {
	BlockSize        int64 // at least 1 MiB; the default is Hadoop's, 128 MiB
	HighAvailability bool  // two NameNodes under Nameservice, of which node 0 starts as the active one
	KDC              *KDC  // requires Kerberos
	Properties       map[string]string
}

// HDFS is a cluster with one DataNode, whose root anyone may write to. The methods that start and
// kill its servers must not run at the same time as each other.
type HDFS struct {
	ConfDir   string   // the value for HADOOP_CONF_DIR
	NameNodes []string // host:port of each

	options    HDFSOptions
	properties map[string]string
	dir        string
	jvm        jvm
	ports      ports
	superuser  config.Kerberos
	session    *kerberos.Session
	nameNodes  []*process
	dataNode   *process
}

// InstallHDFS fetches Hadoop and its Java, unless they are in the cache.
func InstallHDFS(ctx context.Context) error {
	_, err := installJVM(ctx, hadoopJava, hadoopSpark)
	return err
}

// StartHDFS formats a cluster in dir, and returns once files can be written.
func StartHDFS(ctx context.Context, dir string, options HDFSOptions) (_ *HDFS, err error) {
	h := &HDFS{ConfDir: filepath.Join(dir, "conf"), options: options, dir: dir}
	if h.jvm, err = installJVM(ctx, hadoopJava, hadoopSpark); err != nil {
		return nil, err
	}
	if err := h.start(ctx); err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

func (h *HDFS) start(ctx context.Context) error {
	if err := h.configure(); err != nil {
		return err
	}
	if err := run(h.nameNodeCommand(0, "-format", "-force")); err != nil {
		return err
	}
	h.nameNodes = make([]*process, len(h.NameNodes))
	if h.options.HighAvailability {
		if err := os.CopyFS(h.nameDir(1), os.DirFS(h.nameDir(0))); err != nil {
			return err
		}
	}
	for node := range h.nameNodes {
		if err := h.startNameNode(ctx, node); err != nil {
			return err
		}
	}
	if h.options.HighAvailability {
		if err := h.haAdmin("-transitionToActive", 0); err != nil {
			return err
		}
	}
	return h.RestartDataNode(ctx)
}

// URL is the cluster's fs.defaultFS.
func (h *HDFS) URL() string {
	if h.options.HighAvailability {
		return "hdfs://" + Nameservice
	}
	return "hdfs://" + h.NameNodes[0]
}

// Client connects as the superuser, for what storage.FS does not offer: Append, Sync (which is
// hflush), Truncate and permissions. The caller closes it.
func (h *HDFS) Client() (*hdfs.Client, error) {
	conf, err := hadoopconf.Load(h.ConfDir)
	if err != nil {
		return nil, err
	}
	options := hdfs.ClientOptionsFromConf(conf)
	if h.session != nil {
		if options.KerberosClient, err = h.session.Client(); err != nil {
			return nil, err
		}
	}
	current, err := user.Current()
	if err != nil {
		return nil, err
	}
	options.User = current.Username
	return hdfs.NewClient(options)
}

// KillDataNode ends the DataNode with SIGKILL.
func (h *HDFS) KillDataNode() { h.dataNode.kill() }

// RestartDataNode kills the DataNode if it is running, and starts it on the same ports and data.
// A file that was being written cannot be read until its lease is recovered.
func (h *HDFS) RestartDataNode(ctx context.Context) (err error) {
	h.KillDataNode()
	if h.dataNode, err = startProcess("the DataNode", h.command(dataNodeClass), filepath.Join(h.dir, "datanode.log")); err != nil {
		return err
	}
	if err := h.dataNode.await(ctx, listening(h.ports[dataNodeIPCPort].Addr())); err != nil {
		return err
	}
	return h.dataNode.await(ctx, h.writable)
}

// KillNameNode ends a NameNode with SIGKILL.
func (h *HDFS) KillNameNode(node int) { h.nameNodes[node].kill() }

// RestartNameNode kills a NameNode if it is running, and starts it on the same ports and data.
// One of a pair comes back as a standby.
func (h *HDFS) RestartNameNode(ctx context.Context, node int) error {
	h.KillNameNode(node)
	if err := h.startNameNode(ctx, node); err != nil || h.options.HighAvailability {
		return err
	}
	return h.nameNodes[node].await(ctx, h.writable)
}

// Failover makes a NameNode the active one, and the other a standby if it is running.
func (h *HDFS) Failover(ctx context.Context, to int) error {
	if other := 1 - to; listening(h.NameNodes[other])(ctx) == nil {
		if err := h.haAdmin("-transitionToStandby", other); err != nil {
			return err
		}
	}
	if err := h.haAdmin("-transitionToActive", to, "--forceactive"); err != nil {
		return err
	}
	return h.nameNodes[to].await(ctx, h.writable)
}

// Close kills the cluster for good. Its directory stays.
func (h *HDFS) Close() {
	h.KillDataNode()
	for node := range h.nameNodes {
		h.KillNameNode(node)
	}
	if h.session != nil {
		h.session.Close()
	}
	h.ports.release()
}

func (h *HDFS) startNameNode(ctx context.Context, node int) (err error) {
	log := filepath.Join(h.dir, nameNodeID(node)+".log")
	if h.nameNodes[node], err = startProcess("the NameNode", h.nameNodeCommand(node), log); err != nil {
		return err
	}
	return h.nameNodes[node].await(ctx, listening(h.NameNodes[node]))
}

// writable is the only sure sign that the servers have found each other.
func (h *HDFS) writable(context.Context) (err error) {
	const probe = "/.probe"
	client, err := h.Client()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, client.Remove(probe), client.Close()) }()
	file, err := client.Create(probe)
	if err != nil {
		return err
	}
	_, err = file.Write([]byte{0})
	if closing := file.Close(); !hdfs.IsErrReplicating(closing) {
		err = errors.Join(err, closing)
	}
	return errors.Join(err, client.Chmod("/", 0o777))
}

func (h *HDFS) haAdmin(action string, node int, flags ...string) error {
	return run(h.command(append([]string{quickStart, haAdminClass, action, nameNodeID(node)}, flags...)...))
}

func (h *HDFS) nameNodeCommand(node int, args ...string) *exec.Cmd {
	return h.command(append([]string{quickStart, fmt.Sprint("-Dnode=", nameNodeID(node)), nameNodeClass}, args...)...)
}

func (h *HDFS) command(args ...string) *exec.Cmd {
	flags := []string{"-Xmx1g", "-Xverify:none"}
	if h.options.KDC != nil {
		flags = append(flags, "-Djava.security.krb5.conf="+h.options.KDC.Krb5Conf)
	}
	return h.jvm.command(h.ConfDir, append(flags, args...)...)
}
