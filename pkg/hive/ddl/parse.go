// Package ddl reads and writes Hive's CREATE TABLE.
package ddl

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hivetail/hivetail/pkg/hive"
)

// MaxBytes bounds the text given to Parse.
const MaxBytes = 4 << 20

// Parse reads the one CREATE TABLE in text, as people type it or as Hive, beeline or Spark print
// it. Of the other statements, USE and ALTER TABLE are applied and the rest are skipped.
func Parse(text []byte) (*hive.Table, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("the text is longer than %d MiB, so it is no table definition", MaxBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return nil, err
	}
	tokens, err := lex(stripTranscript(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))))
	if err != nil {
		return nil, err
	}
	s := &script{parser: parser{tokens: tokens}}
	for s.peek(0).kind != end {
		s.statement()
	}
	if s.err != nil {
		return nil, s.err
	}
	if s.table == nil {
		return nil, errors.New("found no CREATE TABLE statement; save the output of SHOW CREATE TABLE")
	}
	return s.finish(), nil
}

// script gathers what the statements say about the table.
type script struct {
	parser
	database        string // set by USE
	table           *hive.Table
	tableProperties map[string]string
}

// statement reads a statement that matters, or passes one token of another.
func (s *script) statement() {
	switch {
	case s.accept("SHOW CREATE"):
	case s.accept("CREATE"):
		for s.accept("OR REPLACE", "TEMPORARY", "EXTERNAL", "MANAGED") {
		}
		if transactional := s.accept("TRANSACTIONAL"); s.accept("TABLE") {
			s.createTable()
			if transactional {
				s.tableProperties["transactional"] = "true"
			}
		}
	case s.sees("USE") && s.peek(2).text == ";":
		s.next()
		s.database = s.name("a database")
	case s.table != nil && s.accept("ALTER TABLE"):
		s.alterTable()
	default:
		s.next()
	}
}

func (s *script) tableName() (database, name string) {
	parts := []string{s.database}
	for more := true; more; more = s.accept(".") {
		if s.accept("$ {") { // a variable, which only the user's scheduler can fill in
			for !s.atStatementEnd() && !s.accept("}") {
				s.next()
			}
			parts = append(parts, "")
			continue
		}
		// Hive 2 prints both names in one pair of backticks.
		parts = append(parts, strings.Split(s.name("the table's name"), ".")...)
	}
	return parts[len(parts)-2], parts[len(parts)-1]
}

func (s *script) createTable() {
	s.accept("IF NOT EXISTS")
	database, name := s.tableName()
	if s.table != nil {
		s.failf("the file defines both %s and %s; keep one CREATE TABLE in it", s.table.Name, name)
		return
	}
	s.table = &hive.Table{Database: database, Name: name, Storage: hive.Storage{Properties: map[string]string{}}}
	s.tableProperties = map[string]string{}
	if s.sees("(") {
		s.columns()
	}
	for !s.atStatementEnd() {
		s.clause()
	}
	if len(s.table.Columns) == 0 {
		s.failf("the table lists no columns; save the output of SHOW CREATE TABLE")
	}
	s.checkNames()
}

func (s *script) checkNames() {
	seen := map[string]bool{}
	for _, c := range s.table.AllColumns() {
		if seen[c.Name] {
			s.failf("column %q is declared twice", c.Name)
		}
		seen[c.Name] = true
	}
}

func (s *script) columns() {
	s.list("(", ")", func() {
		constraint := s.sees("CONSTRAINT") || s.sees("PRIMARY KEY") || s.sees("FOREIGN KEY") || s.sees("UNIQUE (") || s.sees("CHECK (")
		for constraint && s.inListItem() {
			s.skip()
		}
		if !constraint {
			s.table.Columns = append(s.table.Columns, s.column())
		}
	})
}

func (s *script) inListItem() bool { return !s.sees(",") && !s.sees(")") && !s.atStatementEnd() }

// column is strict about what follows the type, so that a missing comma cannot hide a column.
func (s *script) column() hive.Column {
	c := hive.Column{Name: s.name("a column's name"), Type: s.dataType(0)}
	for {
		switch {
		case s.accept("COMMENT"):
			c.Comment = s.text()
		case s.accept("NOT NULL", "NULL", "PRIMARY KEY", "UNIQUE", "ENABLE", "DISABLE", "VALIDATE", "NOVALIDATE",
			"RELY", "NORELY", "ENFORCED", "NOT ENFORCED"):
		case s.accept("CONSTRAINT"):
			s.name("the constraint's name")
		case s.accept("REFERENCES"):
			s.tableName()
			s.skipParentheses()
		case s.accept("CHECK"):
			s.skipParentheses()
		case s.accept("DEFAULT"):
			s.accept("-", "+", "DATE", "TIMESTAMP")
			if s.skip(); s.accept(".") || s.sees("(") {
				s.skip()
			}
		default:
			return c
		}
	}
}

// alterTable applies the changes that scripts commonly make right after CREATE TABLE, and refuses
// any other that could change the rows.
func (s *script) alterTable() {
	if _, name := s.tableName(); name != s.table.Name {
		return
	}
	switch {
	case s.accept("SET SERDEPROPERTIES"):
		s.properties(s.table.Storage.Properties)
	case s.accept("SET TBLPROPERTIES"):
		s.properties(s.tableProperties)
	case s.accept("SET SERDE"):
		s.serDe()
	case s.accept("SET LOCATION"):
		s.table.Storage.Location = s.text()
	case s.accept("ADD COLUMNS"):
		s.columns()
		s.checkNames()
	case s.accept("ADD PARTITION", "ADD IF NOT EXISTS"):
		for !s.atStatementEnd() {
			if !s.accept("LOCATION") {
				s.next()
			} else if strings.Count(s.text(), "=") < len(s.table.PartitionKeys) {
				s.failf("a partition with a location of its own can be found only through the metastore; use that in place of a DDL file")
			}
		}
	case s.accept("DROP PARTITION", "DROP IF EXISTS", "RECOVER PARTITIONS", "ADD CONSTRAINT", "UPDATE STATISTICS", "SET OWNER"):
	default:
		s.failf("this ALTER TABLE may change how the table is read; save the output of SHOW CREATE TABLE instead")
	}
}
