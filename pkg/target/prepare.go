package target

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
)

// The versions of a source's entry.
const (
	sourceKnown uint64 = iota + 1
	// sourceCameFirst: the table had no rows from elsewhere, so those that come later are no history.
	sourceCameFirst
)

// Report is what Prepare would do.
type Report struct {
	Exists     bool
	Columns    []chtype.Column // as they would be afterwards
	Statements []string
}

// survey is a Report, and what was learnt on the way.
type survey struct {
	Report
	shape      *shape
	hasControl bool
	known, due uint64 // the source's entry, now and afterwards
}

// Prepare creates or adopts the table, with its database, hidden columns and control table. It
// changes nothing if the table would be refused. Any number of processes may call it at once, and
// it may be called again when the Hive table has gained a column.
func Prepare(ctx context.Context, o Options) (*Target, error) {
	s, err := newSite(o)
	if err != nil {
		return nil, err
	}
	// Another process may have won the race with a different table, so look again after acting.
	const rounds = 3
	for range rounds {
		found, err := s.survey(ctx)
		if err != nil {
			return nil, err
		}
		if len(found.Statements) == 0 {
			if found.due > found.known {
				err = s.put(ctx, unguarded, []entry{{Kind: kindSource, Key: s.source(), Version: found.due}})
			}
			return &Target{site: s, shape: found.shape}, err
		}
		if err := s.apply(ctx, found.Statements); err != nil {
			return nil, err
		}
	}
	return nil, fault.Unavailablef("%s keeps changing while hivetail prepares it: try again", s.table)
}

func (s *site) apply(ctx context.Context, statements []string) error {
	const noKeeper, clusterDDLOff = 139, 392
	for i, sql := range statements {
		err := s.client.Exec(ctx, sql, clickhouse.Settings{"flatten_nested": 0, "allow_suspicious_low_cardinality_types": 1})
		remedy := strings.Join(statements[i:], "; ")
		switch {
		case clickhouse.Is(err, clickhouse.AccessDenied, clickhouse.ReadOnly):
			return fault.Usagef("the ClickHouse user may not prepare %s; have an administrator run: %s", s.table, remedy)
		case clickhouse.Is(err, noKeeper, clusterDDLOff):
			return fault.Usagef("ClickHouse cannot run statements ON CLUSTER to prepare %s; run this on every server, without that clause: %s", s.table, remedy)
		case err != nil:
			return fmt.Errorf("preparing %s: %w", s.table, err)
		}
	}
	return nil
}

// Check is Prepare that changes nothing. It also checks the user's privileges.
func Check(ctx context.Context, o Options) (*Report, error) {
	s, err := newSite(o)
	if err != nil {
		return nil, err
	}
	found, err := s.survey(ctx)
	if err != nil {
		return nil, err
	}
	return &found.Report, s.checkGrants(ctx, found)
}

func (s *site) survey(ctx context.Context) (*survey, error) {
	if strings.HasPrefix(s.table.Name, hiddenPrefix) {
		return nil, fault.Usagef("hivetail keeps table names that start with %s for itself: choose another than %s", hiddenPrefix, s.table)
	}
	if err := s.client.Ping(ctx); err != nil {
		return nil, err
	}
	sh, err := s.describe(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.checkPlacement(ctx, sh); err != nil {
		return nil, err
	}
	found := &survey{Report: Report{Exists: sh != nil}, shape: sh}
	if found.hasControl, err = s.hasControl(ctx); err != nil {
		return nil, err
	}
	if sh == nil {
		err = s.planCreation(ctx, found)
	} else {
		s.identity = sh.identity
		if err = s.planAdoption(found); err == nil {
			err = s.checkExistingRows(ctx, found)
		}
		if err == nil && found.hasControl {
			err = s.checkStillNumbered(ctx, sh)
		}
	}
	if !found.hasControl {
		found.Statements = append(found.Statements, s.createControl())
	}
	return found, err
}

func (s *site) hasControl(ctx context.Context) (bool, error) {
	rows, err := clickhouse.Select[struct{ Comment, Engine string }](ctx, s.client, "SELECT comment, engine FROM system.tables WHERE "+named(s.control, "name"))
	switch {
	case err != nil || len(rows) == 0:
		return false, err
	case rows[0].Comment != controlComment:
		return false, fault.Usagef("%s is marked %q, and this hivetail reads %q: run the release that made it, or a later one", s.control, rows[0].Comment, controlComment)
	case strings.HasPrefix(rows[0].Engine, "Replicated") != (s.client.Cluster() != ""):
		return false, fault.Usagef("%s has the engine %s, so it was made with another clickhouse.cluster: give every loader of this database the same setting", s.control, rows[0].Engine)
	}
	return true, nil
}

// checkStillNumbered refuses to add rows without IDs to a column that hivetail has numbered. Each
// would get the ID 0.
func (s *site) checkStillNumbered(ctx context.Context, sh *shape) error {
	numbered, err := readControl[entry](ctx, s, "SELECT DISTINCT key FROM "+s.entries(kindID)+" AND version > 0")
	for _, e := range numbered {
		c := sh.find(e.Key)
		fed := hive.IndexOf(s.hive.AllColumns(), e.Key) >= 0 && !slices.Contains(s.pipeline.Sink.SkipColumns, e.Key)
		if c != nil && c.DefaultKind == "" && !fed && (s.pipeline.ID == nil || !strings.EqualFold(s.pipeline.ID.Column, c.Name)) {
			return fault.Usagef("hivetail has numbered column %q of %s, and these rows would all get the ID 0: set id.column (--id) to it, or give the column a DEFAULT", c.Name, s.table)
		}
	}
	return err
}

// checkExistingRows refuses rows that may be this source's own history: those that hivetail did not
// load, and those that it loaded under the same table name or from the same location.
func (s *site) checkExistingRows(ctx context.Context, found *survey) (err error) {
	if found.hasControl {
		if found.known, err = s.versionOf(ctx, kindSource, s.source()); err != nil {
			return err
		}
	}
	found.due = sourceKnown
	if found.known == sourceCameFirst || s.pipeline.Sink.ExistingRows == config.ExistingRowsKeep {
		return nil
	}
	foreign := "1"
	if found.shape.find(sourceColumn) != nil && found.shape.localIsReady {
		foreign = fmt.Sprintf("%s = '' OR (startsWith(%[1]s, %s) != (position(%[1]s, %[3]s) > 0))",
			sourceColumn, clickhouse.String(escape(s.hive.FullName())+"\t"), clickhouse.String("\t"+escape(s.location)+"\t"))
	}
	rows, err := clickhouse.Value[int](ctx, s.client, fmt.Sprintf("SELECT count() FROM (SELECT 1 FROM %s WHERE %s LIMIT 1)", s.table.SQL(), foreign), everyShard())
	if err != nil {
		return err
	}
	if rows == 0 {
		found.due = sourceCameFirst
		return nil
	}
	if foreign == "1" {
		// Another loader may have adopted the table, and loaded these rows, since it was described.
		again, err := s.describe(ctx)
		if err != nil {
			return err
		}
		if again != nil && again.find(sourceColumn) != nil && again.localIsReady {
			found.shape = again
			return s.checkExistingRows(ctx, found)
		}
	}
	return fault.Usagef("%s already has rows from elsewhere, which this load could repeat: empty it, or set sink.existing_rows: keep (--existing-rows keep)", s.table)
}
