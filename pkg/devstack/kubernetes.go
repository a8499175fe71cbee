package devstack

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// Kubernetes is a control plane: etcd, the API server and the controllers. It has no node, so
// pods are admitted and stay pending. conda-forge builds it for Linux only.
type Kubernetes struct {
	URL        string
	Kubeconfig string       // the path of an administrator's
	Client     *http.Client // logs in as that administrator

	dir       string
	ports     ports
	processes []*process
}

// StartKubernetes starts a control plane with its data in dir.
func StartKubernetes(ctx context.Context, dir string) (_ *Kubernetes, err error) {
	etcd, err := condaProgram(ctx, "etcd", "3.4.16", "etcd")
	if err != nil {
		return nil, err
	}
	apiServer, err := condaProgram(ctx, "kubernetes-server", "1.34.3", "kube-apiserver")
	if err != nil {
		return nil, err
	}
	k := &Kubernetes{dir: dir, Kubeconfig: filepath.Join(dir, "kubeconfig")}
	if k.ports, err = reservePorts(3); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			k.Close()
		}
	}()
	api, store, peer := k.ports[0], "http://"+k.ports[1].Addr(), "http://"+k.ports[2].Addr()
	k.URL = "https://" + api.Addr()
	if err := k.makeCredentials(); err != nil {
		return nil, err
	}
	if err := k.start(ctx, answering(http.DefaultClient, store+"/health"), etcd, "--data-dir=etcd",
		"--listen-client-urls="+store, "--advertise-client-urls="+store,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer); err != nil {
		return nil, err
	}
	if err := k.start(ctx, answering(k.Client, k.URL+"/readyz"), apiServer, "--etcd-servers="+store,
		"--bind-address="+loopback, "--advertise-address="+loopback, fmt.Sprint("--secure-port=", api.Number),
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24", "--authorization-mode=RBAC",
		"--tls-cert-file=cert.pem", "--tls-private-key-file=key.pem", "--client-ca-file=cert.pem",
		"--service-account-issuer="+k.URL, "--service-account-key-file=key.pem", "--service-account-signing-key-file=key.pem"); err != nil {
		return nil, err
	}
	return k, k.start(ctx, answering(k.Client, k.URL+"/api/v1/namespaces/default/serviceaccounts/default"),
		filepath.Join(filepath.Dir(apiServer), "kube-controller-manager"), "--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false",
		"--controllers=deployment,replicaset,statefulset,disruption,serviceaccount")
}

func (k *Kubernetes) start(ctx context.Context, ready func(context.Context) error, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Dir = k.dir
	name := filepath.Base(program)
	p, err := startProcess(name, cmd, filepath.Join(k.dir, name+".log"))
	if err != nil {
		return err
	}
	k.processes = append(k.processes, p)
	return p.await(ctx, ready)
}

// makeCredentials makes one self-signed certificate, which is the server's and the administrator's.
func (k *Kubernetes) makeCredentials() error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	template := &x509.Certificate{IPAddresses: []net.IP{net.ParseIP(loopback)}, NotAfter: time.Now().Add(24 * time.Hour)}
	template.Subject.CommonName, template.Subject.Organization = "admin", []string{"system:masters"}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(certificate)
	k.Client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{
		RootCAs: trusted, Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
	}}}
	return writeFiles(k.dir, map[string]string{
		"cert.pem": string(certificate),
		"key.pem":  string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
		"kubeconfig": fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: cert.pem}}]
users: [{name: admin, user: {client-certificate: cert.pem, client-key: key.pem}}]
`, k.URL),
	})
}

// Close stops the servers.
func (k *Kubernetes) Close() {
	for _, p := range slices.Backward(k.processes) {
		p.kill()
	}
	k.ports.release()
}
