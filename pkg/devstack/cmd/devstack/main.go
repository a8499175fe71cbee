// Command devstack runs ClickHouse, HDFS, Kafka and NATS until it is interrupted, and prints their
// addresses. With the argument install it only fetches every server that the tests use.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/hivetail/hivetail/pkg/devstack"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "devstack:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if err := devstack.RunChild(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	switch {
	case len(args) == 0:
		return serve(ctx)
	case slices.Equal(args, []string{"install"}):
		return errors.Join(devstack.InstallClickHouse(ctx), devstack.InstallHDFS(ctx), devstack.InstallHive(ctx), devstack.InstallKDC(ctx))
	default:
		return errors.New("usage: devstack [install]")
	}
}

func serve(ctx context.Context) (err error) {
	dir, err := os.MkdirTemp("", "hivetail-dev-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	clickHouse, err := devstack.StartClickHouse(ctx, filepath.Join(dir, "clickhouse"), devstack.ClickHouseOptions{})
	if err != nil {
		return err
	}
	defer clickHouse.Close()
	fmt.Println("ClickHouse ", clickHouse.URL())

	kafka, err := devstack.StartKafka(filepath.Join(dir, "kafka"))
	if err != nil {
		return err
	}
	defer kafka.Close()
	fmt.Println("Kafka      ", strings.Join(kafka.Brokers, ","))

	nats, err := devstack.StartNATS(ctx, filepath.Join(dir, "nats"), 1)
	if err != nil {
		return err
	}
	defer nats.Close()
	fmt.Println("NATS       ", nats.URL())

	switch hdfs, err := devstack.StartHDFS(ctx, filepath.Join(dir, "hdfs"), devstack.HDFSOptions{}); {
	case errors.As(err, new(*devstack.MissingToolError)):
		fmt.Fprintln(os.Stderr, "No HDFS:", err)
	case err != nil:
		return err
	default:
		defer hdfs.Close()
		fmt.Println("HDFS       ", hdfs.URL(), " HADOOP_CONF_DIR="+hdfs.ConfDir)
	}

	fmt.Fprintln(os.Stderr, "Press Ctrl-C to stop the servers and delete their data.")
	<-ctx.Done()
	return nil
}
