package control

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/fingerprint"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
)

// Manifest is what a pipeline's stored state was built for. The owner of ingest's shard 0 writes it.
type Manifest struct {
	// Incarnation names this life of the topics. Offsets and local state of another mean nothing here.
	Incarnation string          `json:"incarnation"`
	Key         fingerprint.Key `json:"fingerprint_key"`
	// Settings holds those that cannot change under the state, by name.
	Settings map[string]string `json:"settings"`

	Database string          `json:"database,omitempty"` // of the source
	Name     string          `json:"name"`
	Location string          `json:"location"`
	Columns  []Column        `json:"columns"`
	Keys     []Column        `json:"partition_keys"`
	TargetID string          `json:"target_id"`
	Target   []chtype.Column `json:"target"`
}

// Column is a source column.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// NewManifest starts an incarnation.
func NewManifest(p *config.Pipeline, source *hive.Table) Manifest {
	return Manifest{
		Incarnation: NewToken(), Key: fingerprint.NewKey(), Settings: fixedSettings(p),
		Database: source.Database, Name: source.Name, Location: source.Storage.Location,
		Columns: describe(source.Columns), Keys: describe(source.PartitionKeys),
	}
}

// Source names the source table and its location.
func (m *Manifest) Source() string {
	return (&hive.Table{Database: m.Database, Name: m.Name}).FullName() + " at " + m.Location
}

// CheckTarget refuses a target table other than the one that the state was built for, and one that
// may no longer hold the rows in the log.
func (m *Manifest) CheckTarget(id string, columns []chtype.Column) error {
	if id == m.TargetID {
		return chtype.CheckWidened(m.Settings["sink.table"], m.Target, columns)
	}
	return fault.Usagef("table %s has been dropped and created again, so the pipeline's state no longer says what it holds: stop the pipeline and run `hivetail reset` on it to load the table afresh", m.Settings["sink.table"])
}

func describe(columns []hive.Column) []Column {
	described := make([]Column, len(columns))
	for i, c := range columns {
		described[i] = Column{c.Name, c.Type.String()}
	}
	return described
}

// Table is the source table, without its format.
func (m *Manifest) Table() (*hive.Table, error) {
	var all []hive.Column
	for _, c := range slices.Concat(m.Columns, m.Keys) {
		t, err := ddl.ParseType(c.Type)
		if err != nil {
			return nil, fmt.Errorf("column %s in the manifest: %w", c.Name, err)
		}
		all = append(all, hive.Column{Name: c.Name, Type: t})
	}
	return &hive.Table{
		Database: m.Database, Name: m.Name, Storage: hive.Storage{Location: m.Location},
		Columns: slices.Clip(all[:len(m.Columns)]), PartitionKeys: all[len(m.Columns):],
	}, nil
}

func fixedSettings(p *config.Pipeline) map[string]string {
	settings := map[string]string{"shards": fmt.Sprint(p.Shards), "sink.table": p.Sink.Table}
	if p.Dedup != nil {
		settings["dedup.key"] = "the whole row"
		if len(p.Dedup.Key) > 0 {
			settings["dedup.key"] = strings.Join(p.Dedup.Key, ", ")
		}
		settings["dedup.scope"] = string(p.Dedup.Scope)
	}
	if len(p.Count) > 0 {
		settings["count"] = strings.Join(p.Count, ", ")
	}
	for _, c := range p.Collect {
		settings["collect"] += fmt.Sprintf("[%s by %s]", c.Column, strings.Join(c.By, ", "))
	}
	if p.ID != nil {
		settings["id.column"], settings["id.sequence"] = p.ID.Column, p.ID.Sequence
	}
	return settings
}

// changed explains that something differs from what the state was built for.
func changed(what, was, is string) error {
	spell := func(value string) string {
		if value == "" {
			return "not set"
		}
		return fmt.Sprintf("%q", value)
	}
	return fault.Usagef("%s is %s, but the pipeline's state was built when it was %s: change it back, or stop the pipeline and run `hivetail reset` on it",
		what, spell(is), spell(was))
}

// Check refuses settings that the state was not built for.
func (m *Manifest) Check(p *config.Pipeline) error {
	now := fixedSettings(p)
	for _, name := range slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Keys(now)), slices.Collect(maps.Keys(m.Settings))))) {
		if now[name] != m.Settings[name] {
			return changed(name, m.Settings[name], now[name])
		}
	}
	return nil
}

// CheckSource refuses a source that the state was not built for. now describes it. With keys or
// counts in the state, columns can only be added.
func (m *Manifest) CheckSource(now *Manifest, stateful bool) error {
	switch {
	case now.Source() != m.Source():
		return changed("the source", m.Source(), now.Source())
	case !slices.Equal(now.Keys, m.Keys):
		return changed("the table's partitioning", fmt.Sprint(m.Keys), fmt.Sprint(now.Keys))
	}
	for i, was := range m.Columns {
		is := ""
		if i < len(now.Columns) {
			is = now.Columns[i].String()
		}
		if stateful && is != was.String() {
			return changed(fmt.Sprintf("column %d of the table", i+1), was.String(), is)
		}
	}
	return nil
}

func (c Column) String() string { return c.Name + " " + c.Type }
