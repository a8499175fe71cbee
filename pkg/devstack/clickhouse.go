package devstack

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// oldestClickHouse is the oldest major version of a binary on PATH that is used.
const oldestClickHouse = 25

// ClickHouseOptions are all optional.
type ClickHouseOptions struct {
	Password string // of the user "loader"; libchdb cannot start if "default" has one
	Config   string // XML to go inside <clickhouse> in the server's configuration
	Users    string // XML to go inside <users>; the profile and quota "default" exist
}

// ClickHouse is a server. Kill, Restart and Close must not run at the same time as each other.
type ClickHouse struct {
	HTTPAddr string
	TCPAddr  string
	// Options may be changed before Restart, for instance to name servers that were started later.
	Options ClickHouseOptions

	dir     string
	ports   ports
	process *process
}

// InstallClickHouse fetches ClickHouse, unless it is in the cache or on PATH.
func InstallClickHouse(ctx context.Context) error {
	if hasRecentClickHouse(ctx) {
		return nil
	}
	_, err := installChdb(ctx)
	return err
}

// StartClickHouse starts a server that keeps its data in dir. The program must call RunChild.
func StartClickHouse(ctx context.Context, dir string, options ClickHouseOptions) (*ClickHouse, error) {
	ports, err := reservePorts(2)
	if err != nil {
		return nil, err
	}
	c := &ClickHouse{HTTPAddr: ports[0].Addr(), TCPAddr: ports[1].Addr(), Options: options, dir: dir, ports: ports}
	if err := c.Restart(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// URL is the server's HTTP address, with the user and password if there is a password.
func (c *ClickHouse) URL() string {
	u := url.URL{Scheme: "http", Host: c.HTTPAddr}
	if c.Options.Password != "" {
		u.User = url.UserPassword("loader", c.Options.Password)
	}
	return u.String()
}

// Kill ends the server with SIGKILL.
func (c *ClickHouse) Kill() { c.process.kill() }

// Restart kills the server if it is running, and starts it on the same ports and data.
func (c *ClickHouse) Restart(ctx context.Context) error {
	c.Kill()
	if err := writeFiles(c.dir, map[string]string{"config.xml": c.serverConfig(), "users.xml": c.usersConfig()}); err != nil {
		return err
	}
	cmd, err := c.command(ctx)
	if err != nil {
		return err
	}
	cmd.Dir = c.dir
	cmd.Env = append(cmd.Environ(), "TZ=UTC", "AWS_EC2_METADATA_DISABLED=true", "CLICKHOUSE_WATCHDOG_ENABLE=0")
	if c.process, err = startProcess("ClickHouse", cmd, filepath.Join(c.dir, "clickhouse.log")); err != nil {
		return err
	}
	return c.process.await(ctx, func(ctx context.Context) error {
		if err := listening(c.TCPAddr)(ctx); err != nil {
			return err
		}
		_, err := c.Query(ctx, "SELECT 1")
		return err
	})
}

// Close kills the server for good. Its directory stays.
func (c *ClickHouse) Close() {
	c.Kill()
	c.ports.release()
}

// Query runs one statement and returns its output without the last newline. The output is
// tab-separated unless the statement names a format.
func (c *ClickHouse) Query(ctx context.Context, sql string) (string, error) {
	return c.QueryIn(ctx, "default", sql)
}

// QueryIn is Query with database as the current one.
func (c *ClickHouse) QueryIn(ctx context.Context, database, sql string) (string, error) {
	settings := url.Values{"database": {database}, "wait_end_of_query": {"1"}, "async_insert": {"0"}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL()+"/?"+settings.Encode(), strings.NewReader(sql))
	if err != nil {
		return "", err
	}
	request.Close = true // an idle connection would not survive Kill
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	body, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return "", err
	}
	output := strings.TrimSuffix(string(body), "\n")
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("ClickHouse: %s", output)
	}
	return output, nil
}

func (c *ClickHouse) command(ctx context.Context) (*exec.Cmd, error) {
	config := "--config-file=" + filepath.Join(c.dir, "config.xml")
	if hasRecentClickHouse(ctx) {
		return exec.Command("clickhouse", "server", config), nil
	}
	return chdbCommand(ctx, config, "--path="+filepath.Join(c.dir, "data"), "--listen_host="+loopback,
		"--http_port="+strconv.Itoa(c.ports[0].Number), "--tcp_port="+strconv.Itoa(c.ports[1].Number))
}

func hasRecentClickHouse(ctx context.Context) bool {
	output, err := exec.CommandContext(ctx, "clickhouse", "server", "--version").Output()
	if err != nil {
		return false
	}
	major, err := strconv.Atoi(string(regexp.MustCompile(`\d+`).Find(output)))
	return err == nil && major >= oldestClickHouse
}

func (c *ClickHouse) serverConfig() string {
	return fmt.Sprintf(`<clickhouse>
  <path>%[1]s/data/</path>
  <users_config>%[1]s/users.xml</users_config>
  <listen_host>%s</listen_host>
  <http_port>%d</http_port>
  <tcp_port>%d</tcp_port>
  <send_crash_reports><enabled>false</enabled></send_crash_reports>
  %s
</clickhouse>
`, html.EscapeString(c.dir), loopback, c.ports[0].Number, c.ports[1].Number, c.Options.Config)
}

func (c *ClickHouse) usersConfig() string {
	return fmt.Sprintf(`<clickhouse>
  <profiles><default/></profiles>
  <quotas><default/></quotas>
  <users>
    <default><password/><profile>default</profile><quota>default</quota></default>
    <loader><password>%s</password><profile>default</profile><quota>default</quota></loader>
    %s
  </users>
</clickhouse>
`, html.EscapeString(c.Options.Password), c.Options.Users)
}

// Shards returns the Config that makes servers the shards of a cluster for Distributed tables.
func Shards(cluster string, servers ...*ClickHouse) string {
	var shards strings.Builder
	for _, server := range servers {
		fmt.Fprintf(&shards, "<shard><replica><host>%s</host><port>%d</port></replica></shard>", loopback, server.ports[1].Number)
	}
	return fmt.Sprintf("<remote_servers><%s>%s</%[1]s></remote_servers>", cluster, shards.String())
}
