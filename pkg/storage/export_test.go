package storage

import "time"

// SetPatience shortens how long an HDFS server may stay silent.
func SetPatience(cluster FS, patience time.Duration) {
	if cluster, ok := cluster.(*hdfsFS); ok {
		cluster.pool.patience = patience
	}
}

// CheckReadable is what Open makes of the NameNode's description of a file.
var CheckReadable = checkReadable
