package config

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a container may have no zone files
)

// NewPipeline makes a pipeline that has the built-in defaults.
func NewPipeline(name string) *Pipeline {
	p := &Pipeline{Name: name, defaulted: true}
	applyDefaults(p)
	return p
}

func (p *Pipeline) path() string { return pipelinesKey + "." + p.Name }

// A name becomes part of topic names, between dots.
var namePattern = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,149}$`)

func (p *Pipeline) complete(hasMetastore bool) error {
	if !p.defaulted {
		applyDefaults(p)
		p.defaulted = true
	}
	if p.Dedup != nil {
		applyDefaults(p.Dedup)
	}
	p.Source.Discover = p.Source.Discovery()
	at := func(key string) string { return join(p.path(), key) }
	if !namePattern.MatchString(p.Name) {
		return invalidf(p.path(), "a pipeline's name becomes part of topic names; use up to 150 ASCII letters, digits, _ and -")
	}
	if err := p.Source.check(at("source")); err != nil {
		return err
	}
	switch {
	case !hasMetastore && (p.Source.Table != "" || p.Source.Discover == DiscoverMetastore):
		return invalidf(at("source"), "needs the metastore; set metastore.uri, or give ddl and discover from directories")
	case p.Sink.Table == "":
		return invalidf(at("sink.table"), "is missing; name the ClickHouse table as db.table")
	case p.Sink.BatchRows < 1:
		return invalidf(at("sink.batch_rows"), "must be at least 1")
	case p.Shards < 1 || p.Shards > MaxShards:
		return invalidf(at("shards"), "must be from 1 to %d", MaxShards)
	case p.ID != nil && p.ID.Column == "":
		return invalidf(at("id.column"), "is missing; name the column that gets the IDs")
	case slices.ContainsFunc(p.Collect, func(c Collect) bool { return len(c.By) == 0 || c.Column == "" }):
		return invalidf(at("collect"), "each entry needs by and column")
	default:
		return nil
	}
}

// Discovery is Discover or its default. A location replaces all that the metastore knows about
// places, so partitions are then found beneath it.
func (s *Source) Discovery() Discovery {
	switch {
	case s.Discover != "":
		return s.Discover
	case s.Table != "" && s.Location == "":
		return DiscoverMetastore
	default:
		return DiscoverDirectories
	}
}

// Zone loads Timezone.
func (s *Source) Zone() (*time.Location, error) { return s.zone("source") }

func (s *Source) zone(at string) (*time.Location, error) {
	zone, err := time.LoadLocation(s.Timezone)
	if strings.EqualFold(s.Timezone, "UTC") {
		return time.UTC, nil
	}
	// Local would make the rows depend on the machine that loads them.
	if err != nil || zone == time.Local {
		return nil, invalidf(at+".timezone", "unknown zone %q; give an IANA name such as Asia/Shanghai or UTC", s.Timezone)
	}
	return zone, nil
}

// Check checks a source that stands outside a pipeline.
func (s *Source) Check() error { return s.check("source") }

func (s *Source) check(at string) error {
	if (s.Table == "") == (s.DDL == "") {
		return invalidf(at, "give either table (from the metastore) or ddl (a file with its CREATE TABLE)")
	}
	for _, pattern := range slices.Concat(s.Include, s.Exclude) {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" || strings.Contains(pattern, "/") {
			return invalidf(at, "%q in include or exclude is no pattern of a file's name, such as *.bak", pattern)
		}
	}
	_, err := s.zone(at)
	return err
}
