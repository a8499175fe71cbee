package devstack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
)

// Prometheus is a Prometheus server.
type Prometheus struct {
	port    *Port
	process *process
}

// StartPrometheus starts Prometheus with the text of a configuration file, and its data in dir.
func StartPrometheus(ctx context.Context, dir, configuration string) (_ *Prometheus, err error) {
	program, err := condaProgram(ctx, "prometheus", "2.34.0", "prometheus")
	if err != nil {
		return nil, err
	}
	if err := writeFiles(dir, map[string]string{"prometheus.yaml": configuration}); err != nil {
		return nil, err
	}
	p := new(Prometheus)
	if p.port, err = ReservePort(); err != nil {
		return nil, err
	}
	cmd := exec.Command(program, "--config.file=prometheus.yaml", "--web.listen-address="+p.port.Addr())
	cmd.Dir = dir
	if p.process, err = startProcess("Prometheus", cmd, filepath.Join(dir, "log")); err == nil {
		err = p.process.await(ctx, answering(http.DefaultClient, p.URL()+"/-/ready"))
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// URL is that of its HTTP API.
func (p *Prometheus) URL() string { return "http://" + p.port.Addr() }

// Close stops the server.
func (p *Prometheus) Close() {
	p.process.kill()
	p.port.Release()
}

// answering is a readiness check that passes once url answers with 200.
func answering(client *http.Client, url string) func(context.Context) error {
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		if response.StatusCode != http.StatusOK {
			err = fmt.Errorf("%s: %s", url, response.Status)
		}
		return errors.Join(err, response.Body.Close())
	}
}
