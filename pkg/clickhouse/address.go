package clickhouse

import (
	"cmp"
	"net"
	"net/url"
	"strings"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
)

const exampleURL = "http://USER:PASSWORD@HOST:8123"

// address is what the configuration says about where ClickHouse is.
type address struct {
	hosts          []string
	secure         bool
	user, password string
	database       string
}

// parseAddress never repeats the URL in an error: a malformed one may have its password anywhere.
func parseAddress(c config.ClickHouse) (address, error) {
	text := strings.TrimSpace(c.URL)
	if text == "" {
		return address{}, fault.Usagef("no ClickHouse server is named: set clickhouse.url, --clickhouse or HIVETAIL_CLICKHOUSE_URL to %s", exampleURL)
	}
	u, err := url.Parse(withoutJDBC(text))
	if err != nil || u.Hostname() == "" || u.Fragment != "" || strings.Contains(u.Path, "@") || u.User == nil && u.Path == "" && strings.Contains(u.RawQuery, "@") {
		return address{}, fault.Usagef("the ClickHouse URL is malformed: write it as %s, and percent-encode the password or give it as clickhouse.password", exampleURL)
	}
	if u.Scheme != "http" && u.Scheme != "https" {
		return address{}, fault.Usagef("the ClickHouse URL must name the HTTP interface: write it as %s, or with https://", exampleURL)
	}
	options := u.Query()
	inURL, _ := u.User.Password()
	a := address{
		secure:   u.Scheme == "https" || strings.EqualFold(options.Get("ssl"), "true"),
		user:     cmp.Or(u.User.Username(), options.Get("user"), "default"),
		password: cmp.Or(c.Password, inURL, options.Get("password")),
		database: cmp.Or(strings.Trim(u.Path, "/"), options.Get("database")),
	}
	if c.TLS != nil && !a.secure {
		return address{}, fault.Usagef("clickhouse.tls is set, but the URL is not secure: start it with https://")
	}
	port := "8123"
	if a.secure {
		port = "8443"
	}
	port = cmp.Or(u.Port(), port)
	a.hosts = []string{net.JoinHostPort(u.Hostname(), port)}
	for i, endpoint := range c.Failover {
		other, err := url.Parse("//" + endpoint)
		if err != nil || other.Host != endpoint || other.Hostname() == "" {
			return address{}, fault.Usagef("entry %d of clickhouse.failover is malformed: write it as HOST:PORT", i+1)
		}
		a.hosts = append(a.hosts, net.JoinHostPort(other.Hostname(), cmp.Or(other.Port(), port)))
	}
	return a, nil
}

// withoutJDBC turns jdbc:clickhouse://host and jdbc:ch:https://host into plain URLs.
func withoutJDBC(text string) string {
	for _, prefix := range []string{"jdbc:clickhouse:", "jdbc:ch:"} {
		if len(text) > len(prefix) && strings.EqualFold(text[:len(prefix)], prefix) {
			text = text[len(prefix):]
			if strings.HasPrefix(text, "//") {
				return "http:" + text
			}
		}
	}
	return text
}
