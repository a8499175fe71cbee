package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/fingerprint"
	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/intake"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/sequence"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/warehouse"
	"github.com/hivetail/hivetail/services/ingest"
)

// Finding is the outcome of one check.
type Finding struct {
	Pipeline string // empty for a server
	Subject  string
	Detail   string
	Err      error
}

// Check tries every connection, privilege and column mapping once, and changes nothing. The node is
// a Visitor that has not connected.
func (n *Node) Check(ctx context.Context, found func(Finding)) {
	c := n.Config
	try := func(subject, detail string, err error) bool {
		found(Finding{Subject: subject, Detail: detail, Err: err})
		return err == nil
	}
	logDetail := "embedded, in " + c.StateDir
	if c.Kafka != nil {
		logDetail = "Kafka at " + strings.Join(c.Kafka.Brokers, ", ")
	}
	if try("log", logDetail, n.openLog(ctx)) {
		n.closeLater(n.log.Close)
	}
	if c.NATS != nil {
		try("NATS", "JetStream answers", checkNATS(ctx, n))
	}
	err := c.ClickHouse.Require()
	if err == nil {
		err = n.clickhouse.Ping(ctx)
	}
	reachable := try("ClickHouse", "logged in", err)
	for _, p := range n.Pipelines {
		p.check(ctx, reachable, func(f Finding) bool {
			f.Pipeline = p.Config.Name
			found(f)
			return f.Err == nil
		})
	}
}

func checkNATS(ctx context.Context, n *Node) error {
	nats, err := sequence.Connect(*n.Config.NATS)
	if err != nil {
		return err
	}
	return errors.Join(nats.Check(ctx), nats.Close())
}

func (p *Pipeline) check(ctx context.Context, hasClickHouse bool, passes func(Finding) bool) {
	table, err := warehouse.Open(ctx, p.Config.Source, p.node.env)
	if err == nil {
		_, _, err = intake.Resolve(table.Table, p.Config)
	}
	if err != nil {
		passes(Finding{Subject: "table", Err: err})
		return
	}
	passes(Finding{Subject: "table", Detail: fmt.Sprintf("%s at %s", table.FullName(), table.Storage.Location)})
	detail, err := checkFiles(ctx, table)
	passes(Finding{Subject: "files", Detail: detail, Err: err})
	if p.node.log != nil {
		detail, err = p.checkState(ctx, table)
		passes(Finding{Subject: "state", Detail: detail, Err: err})
	}
	if !hasClickHouse {
		return
	}
	report, err := target.Check(ctx, p.node.targetOptions(p.Config, table.Table))
	if err != nil {
		passes(Finding{Subject: "target", Err: err})
		return
	}
	detail = p.Config.Sink.Table + " is ready"
	if len(report.Statements) > 0 {
		detail = "the first run will: " + strings.Join(report.Statements, "; ")
	}
	passes(Finding{Subject: "target", Detail: detail})
	plan, err := intake.NewPlan(table.Table, table.Zone, report.Columns, p.Config, fingerprint.Key{})
	if err != nil {
		passes(Finding{Subject: "columns", Err: err})
		return
	}
	for i, number := range plan.Fit.Sources {
		from, to := table.AllColumns()[number], plan.Fit.Targets[i]
		passes(Finding{Subject: "column " + from.Name, Detail: fmt.Sprintf("%s into %s %s", from.Type, to.Name, to.Type)})
	}
}

// checkFiles reads the start of a file in the last partition that has one.
func checkFiles(ctx context.Context, table *warehouse.Table) (string, error) {
	selector, err := table.Select("")
	if err != nil {
		return "", err
	}
	partitions, err := ingest.Partitions(ctx, table, selector)
	if err != nil {
		return "", err
	}
	const mostTried = 20
	for i := len(partitions) - 1; i >= max(len(partitions)-mostTried, 0); i-- {
		listing, err := table.Files(ctx, partitions[i])
		if err != nil {
			return "", err
		}
		for _, entry := range listing.Files {
			if entry.Size == 0 {
				continue
			}
			file, err := listing.FS.Open(ctx, entry)
			if err != nil {
				return "", err
			}
			input := format.Input{ReaderAt: file, Path: listing.FS.URL(entry.Path), Size: file.Size()}
			err = errors.Join(checkStart(table, partitions[i], input), file.Close())
			return fmt.Sprintf("%d partitions; read the start of %s", len(partitions), input.Path), err
		}
	}
	return fmt.Sprintf("%d partitions; found no file to try", len(partitions)), nil
}

func checkStart(table *warehouse.Table, partition hive.Partition, input format.Input) (err error) {
	options := table.Options(partition)
	options.ChunkBytes = func() int { return 256 << 10 }
	for i := range table.Columns {
		options.Select = append(options.Select, i)
	}
	reader, err := warehouse.NewReader(partition.Storage, input, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, reader.Close()) }()
	chunk, err := reader.Next()
	if err == io.EOF { //nolint:errorlint // a wrapped one is a file cut short
		return nil
	}
	if err != nil {
		return err
	}
	batch, err := chunk.Decode()
	if err != nil {
		return err
	}
	return intake.CheckDelimiter(batch, input.Path)
}

func (p *Pipeline) checkState(ctx context.Context, table *warehouse.Table) (string, error) {
	view, err := control.Open(ctx, p.node.log, p.Topics.Control)
	if errors.Is(err, log.ErrNoTopic) || err == nil && view.State().Manifest == nil {
		return "none yet", nil
	}
	if err != nil {
		return "", err
	}
	stored, now := view.State().Manifest, control.NewManifest(p.Config, table.Table)
	return "fits the settings", cmp.Or(stored.Check(p.Config), stored.CheckSource(&now, p.Config.Stateful()), p.checkTopics(ctx))
}
