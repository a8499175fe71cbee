package devstack

import (
	"context"
	"path/filepath"
)

// Helm installs Helm, and returns its program.
func Helm(ctx context.Context) (string, error) {
	return condaProgram(ctx, "kubernetes-helm", "4.2.0", "helm")
}

// Compose installs Docker Compose, and returns its program. It reads a file without an engine.
func Compose(ctx context.Context) (string, error) {
	return condaProgram(ctx, "docker-compose", "5.5.1", "docker-compose")
}

func condaProgram(ctx context.Context, pkg, version, name string) (string, error) {
	dir, err := fromCondaForge(pkg+"-"+version, pkg+"="+version).install(ctx)
	return filepath.Join(dir, "bin", name), err
}
