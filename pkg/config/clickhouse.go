package config

import (
	"cmp"
	"net"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/hivetail/hivetail/pkg/fault"
)

// ClickHouseURLVariable stands in for clickhouse.url and --clickhouse.
const ClickHouseURLVariable = "HIVETAIL_CLICKHOUSE_URL"

var jdbcPattern = regexp.MustCompile(`(?i)^jdbc:(?:clickhouse|ch):(?:(https?):)?//`)

// Complete takes a missing URL from the environment, and turns a JDBC URL into an HTTP one. The URL
// may stay empty, since not every command needs it; see Require.
func (c *ClickHouse) Complete() error {
	if c.URL = strings.TrimSpace(cmp.Or(c.URL, os.Getenv(ClickHouseURLVariable))); c.URL == "" {
		return nil
	}
	jdbc := jdbcPattern.FindStringSubmatch(c.URL)
	text := c.URL
	if jdbc != nil {
		text = cmp.Or(jdbc[1], "http") + "://" + text[len(jdbc[0]):]
	}
	// url's own errors quote the password. A stray / or # in one would move it into the host's place.
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.Fragment != "" || strings.Contains(u.Path, "@") {
		return invalidf("clickhouse.url", "expected the HTTP interface, as http://user:password@host:8123 or jdbc:clickhouse://host:8123/db, with any symbols in the password %%-escaped")
	}
	if jdbc != nil {
		fromJDBC(u)
		c.URL = u.String()
	}
	return nil
}

// fromJDBC keeps the driver's options that say where and as whom to connect, and drops the rest,
// which the server would take for unknown settings.
func fromJDBC(u *url.URL) {
	options := u.Query()
	u.RawQuery = ""
	if strings.EqualFold(options.Get("ssl"), "true") {
		u.Scheme = "https"
	}
	if u.Port() == "" {
		u.Host = net.JoinHostPort(u.Hostname(), map[string]string{"http": "8123", "https": "8443"}[u.Scheme])
	}
	if options.Has("user") || options.Has("password") {
		password, _ := u.User.Password()
		u.User = url.UserPassword(cmp.Or(options.Get("user"), u.User.Username(), "default"), cmp.Or(options.Get("password"), password))
	}
	if database := options.Get("database"); database != "" {
		u.Path = "/" + database
	}
}

// Require is Complete for a command that cannot do without ClickHouse.
func (c *ClickHouse) Require() error {
	if err := c.Complete(); err != nil || c.URL != "" {
		return err
	}
	return fault.Usagef("no ClickHouse server is given; set clickhouse.url, --clickhouse or %s", ClickHouseURLVariable)
}
