// Package warehouse opens a Hive table, finds its partitions and files, and reads them.
package warehouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
	"github.com/hivetail/hivetail/pkg/metastore"
	"github.com/hivetail/hivetail/pkg/storage"
)

// Env is how tables are reached.
type Env struct {
	Resolver  *storage.Resolver
	Metastore *config.Metastore // nil if there is none
}

// Table is a table as it was defined when opened: open it again to see a change. Its
// Storage.Location is spelled as FS.URL does. It is safe for concurrent use.
type Table struct {
	*hive.Table
	Source config.Source // with Discover decided
	Zone   *time.Location
	FS     storage.FS
	Dir    string // the table's directory in FS

	resolver   *storage.Resolver
	registered *metastore.Table // nil unless the metastore defines the table or lists its partitions
	// registeredAt is the table's location in the metastore, if Source.Location overrides it.
	registeredAt string
}

// Open reads the definition of the table that source names, and refuses one that cannot be read.
func Open(ctx context.Context, source config.Source, env Env) (*Table, error) {
	t, err := describe(ctx, source, env)
	if err != nil {
		return nil, err
	}
	if err := t.locate(); err != nil {
		return nil, err
	}
	return t, nil
}

// Describe is Open for a caller that reads no files, so the table needs no location.
func Describe(ctx context.Context, source config.Source, settings *config.Metastore) (*hive.Table, error) {
	t, err := describe(ctx, source, Env{Metastore: settings})
	if err != nil {
		return nil, err
	}
	return t.Table, nil
}

func describe(ctx context.Context, source config.Source, env Env) (*Table, error) {
	if err := source.Check(); err != nil {
		return nil, err
	}
	source.Discover = source.Discovery()
	t := &Table{Source: source, resolver: env.Resolver}
	var err error
	if t.Zone, err = source.Zone(); err != nil {
		return nil, err
	}
	if err := t.define(ctx, env.Metastore); err != nil {
		return nil, err
	}
	if err := checkTable(t.Table); err != nil {
		return nil, fault.Usagef("table %s: %w", t.FullName(), err)
	}
	t.Columns = readColumns(t.Storage.SerDe, t.Columns)
	return t, nil
}

func (t *Table) define(ctx context.Context, settings *config.Metastore) (err error) {
	name := t.Source.Table
	if t.Source.DDL != "" {
		if t.Table, err = ReadDDL(t.Source.DDL); err != nil || t.Source.Discover != config.DiscoverMetastore {
			return err
		}
		name = t.FullName()
	}
	if settings == nil {
		return fault.Usagef("table %s needs the metastore; give --metastore or metastore.uri", name)
	}
	client, err := metastore.New(*settings)
	if err != nil {
		return err
	}
	if t.registered, err = client.Table(ctx, name); err != nil {
		return err
	}
	if t.Table == nil {
		t.Table = new(*t.registered.Table)
	}
	if len(t.PartitionKeys) != len(t.registered.PartitionKeys) {
		return fault.Usagef("%s and the metastore give table %s different partition keys; save its DDL again", t.Source.DDL, name)
	}
	return nil
}

// ReadDDL reads the CREATE TABLE in a file.
func ReadDDL(file string) (*hive.Table, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, fault.Usagef("cannot read the table's definition: %w", err)
	}
	text, err := io.ReadAll(io.LimitReader(f, ddl.MaxBytes+1))
	if err = errors.Join(err, f.Close()); err != nil {
		return nil, fault.Usagef("cannot read the table's definition: %w", err)
	}
	table, err := ddl.Parse(text)
	if err != nil {
		return nil, fault.Usagef("%s: %w", file, err)
	}
	return table, nil
}

func (t *Table) locate() (err error) {
	switch declared := t.Storage.Location; {
	case t.Source.Location != "":
		t.FS, t.Dir, err = t.resolver.Resolve(t.Source.Location)
		if t.registered != nil {
			t.registeredAt = t.registered.Storage.Location
		}
	case declared == "" || strings.Contains(declared, "${"):
		return fault.Usagef("table %s has no usable LOCATION; give its directory with --location or source.location", t.FullName())
	default:
		t.FS, t.Dir, err = t.resolver.ResolveHive(declared)
	}
	if err != nil {
		return fmt.Errorf("table %s: %w", t.FullName(), err)
	}
	t.Storage.Location = t.FS.URL(t.Dir)
	return nil
}

// checkTable refuses the tables whose files are not simply their rows.
func checkTable(t *hive.Table) error {
	property := func(key string) string {
		for k, value := range t.Storage.Properties {
			if strings.EqualFold(k, key) {
				return strings.ToLower(value)
			}
		}
		return ""
	}
	const remedy = "copy it into a plain table with CREATE EXTERNAL TABLE ... STORED AS ORC and INSERT ... SELECT"
	switch provider := cmp.Or(property("spark.sql.sources.provider"), property("table_type")); {
	case property("transactional") == "true":
		return errors.New("it is transactional (ACID), which is not supported; " + remedy)
	case property(hive.StorageHandlerProperty) != "":
		return fmt.Errorf("it is stored by %s, which is not supported; %s", t.Storage.Properties[hive.StorageHandlerProperty], remedy)
	case provider == "delta" || provider == "iceberg" || provider == "hudi" || provider == "paimon":
		return fmt.Errorf("it is a %s table, which is not supported; %s", provider, remedy)
	}
	if err := checkStorage(t.Storage); err != nil {
		return err
	}
	if len(t.Columns) == 0 {
		return errors.New("it has no columns")
	}
	return nil
}
