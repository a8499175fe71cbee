package devstack

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/hivetail/hivetail/pkg/config"
)

const (
	krb5Version = "1.22.2"
	// Realm is the realm of every KDC.
	Realm = "HIVETAIL.TEST"
)

// KDC is an MIT Kerberos server.
type KDC struct {
	Krb5Conf string // the path of its clients' configuration

	dir      string
	programs string
	port     *Port
	process  *process
}

// InstallKDC fetches MIT Kerberos, unless it is in the cache.
func InstallKDC(ctx context.Context) error {
	_, err := installKrb5(ctx)
	return err
}

func installKrb5(ctx context.Context) (string, error) {
	return fromCondaForge("krb5-"+krb5Version, "krb5="+krb5Version).install(ctx)
}

// StartKDC starts a server for Realm, with its database in dir.
func StartKDC(ctx context.Context, dir string) (_ *KDC, err error) {
	prefix, err := installKrb5(ctx)
	if err != nil {
		return nil, err
	}
	k := &KDC{Krb5Conf: filepath.Join(dir, "krb5.conf"), dir: dir, programs: filepath.Join(prefix, "sbin")}
	if k.port, err = ReservePort(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			k.Close()
		}
	}()
	if err := writeFiles(dir, map[string]string{"krb5.conf": k.clientConf(), "kdc.conf": k.serverConf()}); err != nil {
		return nil, err
	}
	if err := run(k.command("kdb5_util", "create", "-s", "-r", Realm, "-P", "throwaway")); err != nil {
		return nil, err
	}
	if err := k.Restart(ctx); err != nil {
		return nil, err
	}
	return k, nil
}

// AddPrincipal creates a principal such as loader or hive/localhost, whose tickets last for
// lifetime, and returns its login.
func (k *KDC) AddPrincipal(name string, lifetime time.Duration) (config.Kerberos, error) {
	life := fmt.Sprintf("%d seconds", int(lifetime.Seconds()))
	if err := run(k.command("kadmin.local", "addprinc", "-randkey", "+requires_preauth", "-maxlife", life, name)); err != nil {
		return config.Kerberos{}, err
	}
	login := config.Kerberos{
		Principal: name + "@" + Realm,
		Keytab:    filepath.Join(k.dir, strings.ReplaceAll(name, "/", "_")+".keytab"),
		Krb5Conf:  k.Krb5Conf,
	}
	return login, k.RotateKey(login.Principal, login.Keytab)
}

// RotateKey gives a principal a new key, and adds it to keytab. Other keytabs stop working.
func (k *KDC) RotateKey(principal, keytab string) error {
	return run(k.command("kadmin.local", "ktadd", "-k", keytab, principal))
}

// Kill ends the server with SIGKILL.
func (k *KDC) Kill() { k.process.kill() }

// Restart kills the server if it is running, and starts it on the same port and database.
func (k *KDC) Restart(ctx context.Context) (err error) {
	k.Kill()
	if k.process, err = startProcess("the KDC", k.command("krb5kdc", "-n"), filepath.Join(k.dir, "kdc.log")); err != nil {
		return err
	}
	return k.process.await(ctx, listening(k.port.Addr()))
}

// Close kills the server for good.
func (k *KDC) Close() {
	k.Kill()
	k.port.Release()
}

func (k *KDC) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(k.programs, program), args...)
	cmd.Env = append(os.Environ(), "KRB5_CONFIG="+k.Krb5Conf, "KRB5_KDC_PROFILE="+filepath.Join(k.dir, "kdc.conf"))
	return cmd
}

func (k *KDC) clientConf() string {
	return fmt.Sprintf(`[libdefaults]
  default_realm = %s
  dns_lookup_kdc = false
  dns_lookup_realm = false
  rdns = false
  udp_preference_limit = 1
[realms]
  %[1]s = {
    kdc = %s
  }
`, Realm, k.port.Addr())
}

func (k *KDC) serverConf() string {
	return fmt.Sprintf(`[kdcdefaults]
  kdc_listen = ""
  kdc_tcp_listen = %s
[realms]
  %s = {
    database_name = %[3]s/principals
    key_stash_file = %[3]s/stash
    max_renewable_life = 7d
    supported_enctypes = aes256-cts-hmac-sha1-96:normal aes128-cts-hmac-sha1-96:normal
  }
[logging]
  default = STDERR
`, k.port.Addr(), Realm, k.dir)
}
