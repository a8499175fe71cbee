package devstack

import (
	"context"
	"path/filepath"
)

// DuckDB installs that peer of the benchmarks, and returns its program.
func DuckDB(ctx context.Context) (string, error) {
	dir, err := fromCondaForge("duckdb-1.5.1", "duckdb-cli=1.5.1").install(ctx)
	return filepath.Join(dir, "bin", "duckdb"), err
}

// Kcat installs that peer of the benchmarks, and returns its program.
func Kcat(ctx context.Context) (string, error) {
	dir, err := fromCondaForge("kcat-1.7.1", "kafkacat=1.7.1").install(ctx)
	return filepath.Join(dir, "bin", "kcat"), err
}
