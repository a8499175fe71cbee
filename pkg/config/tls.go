package config

import (
	"crypto/tls"
	"crypto/x509"
	"os"

	"github.com/hivetail/hivetail/pkg/fault"
)

// Build reads the files that t names. A nil t gives nil, for a plain connection.
func (t *TLS) Build() (*tls.Config, error) {
	if t == nil {
		return nil, nil
	}
	built := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: t.ServerName}
	if t.CAFile != "" {
		pem, err := os.ReadFile(t.CAFile)
		if err != nil {
			return nil, fault.Usagef("tls.ca_file: %w", err)
		}
		built.RootCAs = x509.NewCertPool()
		if !built.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fault.Usagef("tls.ca_file: %s holds no PEM certificate", t.CAFile)
		}
	}
	if (t.CertFile == "") != (t.KeyFile == "") {
		return nil, fault.Usagef("tls.cert_file and tls.key_file go together: set both or neither")
	}
	if t.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, fault.Usagef("tls.cert_file and tls.key_file: %w", err)
		}
		built.Certificates = []tls.Certificate{pair}
	}
	return built, nil
}
