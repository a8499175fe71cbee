package clickhouse

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	driver "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/hivetail/hivetail/pkg/fault"
)

// Code is the number of a ClickHouse error.
type Code int32

// The codes that callers act on.
const (
	BadArguments        Code = 36
	UnknownTable        Code = 60
	UnknownDatabase     Code = 81
	IncompatibleColumns Code = 122
	ReadOnly            Code = 164
	Thrown              Code = 395 // by throwIf
	AccessDenied        Code = 497
)

// Error is a refusal by the server.
type Error struct {
	Code    Code
	Message string // one line
}

func (e *Error) Error() string { return e.Message }

// Is reports whether the server answered with one of the codes.
func Is(err error, codes ...Code) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(codes, refusal.Code)
}

// passing reports whether a refusal can end with no change on hivetail's side.
func passing(code Code) bool {
	switch code {
	case 3, 32, 33, // the request was cut short
		74, 75, 76, 94, 243, 499, 500, // the disk or the object store failed, or is full
		95, 96, 198, 209, 210, 279, 297, 364, 519, // the server's own network
		159, 160, 473, // time-outs and lock waits
		173, 201, 202, 203, 241, 439, 565, 700, 745, // memory, quotas, too many queries
		252, 574, 692, // too many parts, mutations or bytes that wait for a shard
		225, 242, 244, 254, 285, 286, 289, 319, 369, 415, 416, 517, 529, 999, // replication
		236, 341, 384, 394, 667, 722, 735, // cancelled, or the server is starting or stopping
		1000, 1001: // an exception from outside ClickHouse's own code, such as a socket's
		return true
	}
	return false
}

var (
	versionSuffix = regexp.MustCompile(` \(version \d.*$`)
	// An error in an insert goes on to print the whole expression that was being run.
	contextSuffix = regexp.MustCompile(`: [Ww]hile (executing|processing) .*?( \([A-Z_]+\))?$`)
)

const maxMessage = 600

// masked is oneLine for text from something other than ClickHouse, which may repeat the request.
func (c *Client) masked(text string) string {
	if a := c.address; a.password != "" {
		basic := base64.StdEncoding.EncodeToString([]byte(a.user + ":" + a.password))
		text = strings.NewReplacer(basic, "***", a.password, "***").Replace(text)
	}
	return oneLine(text)
}

func oneLine(text string) string {
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	text = contextSuffix.ReplaceAllString(versionSuffix.ReplaceAllString(text, ""), "$2")
	if len(text) > maxMessage {
		text = text[:maxMessage] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

// explain sorts an error of the driver by what should happen next.
func (c *Client) explain(ctx context.Context, host string, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return fmt.Errorf("ClickHouse at %s: %w", host, context.Cause(ctx))
	}
	if exception, ok := errors.AsType[*driver.Exception](err); ok {
		return c.explainRefusal(host, &Error{Code(exception.Code), oneLine(exception.Message)})
	}
	if reply, ok := errors.AsType[*driver.HTTPError](err); ok {
		return c.explainStatus(host, reply)
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	cause := c.masked(err.Error())
	operation, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fault.Usagef("ClickHouse at %s is not trusted (%s): check clickhouse.tls.ca_file and server_name", host, cause)
	case operation != nil && operation.Op == "remote error":
		return fault.Usagef("ClickHouse at %s refused the TLS connection (%s): check clickhouse.tls.cert_file and key_file", host, cause)
	case errors.Is(err, http.ErrSchemeMismatch):
		return fault.Usagef("ClickHouse at %s does not speak TLS: start the URL with http://, or name the HTTPS port", host)
	}
	return fault.Unavailablef("ClickHouse at %s cannot be reached (%s): check that it is running, and that the URL names its HTTP port", host, cause)
}

func (c *Client) explainRefusal(host string, refusal *Error) error {
	switch refusal.Code {
	case 192, 193, 194, 195, 516:
		return c.badLogin(host)
	case AccessDenied, ReadOnly, 291, 392:
		return fault.Usagef("ClickHouse at %s does not let user %q do this; grant it, or use another user: %w", host, c.address.user, refusal)
	case 452:
		return fault.Usagef("ClickHouse at %s does not let user %q change a setting that hivetail needs; lift the constraint: %w", host, c.address.user, refusal)
	}
	if passing(refusal.Code) {
		return fault.Unavailablef("ClickHouse at %s cannot do this now: %w", host, refusal)
	}
	return fmt.Errorf("ClickHouse at %s: %w", host, refusal)
}

// explainStatus handles a reply that holds no ClickHouse error, such as a proxy's.
func (c *Client) explainStatus(host string, reply *driver.HTTPError) error {
	switch status := reply.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return c.badLogin(host)
	case status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests:
		return fault.Unavailablef("ClickHouse at %s answered %d %s: check the server, and any proxy before it", host, status, http.StatusText(status))
	}
	return fault.Usagef("%s does not answer as ClickHouse's HTTP interface does (%s): check the URL's scheme and port, usually http:// and 8123", host, c.masked(reply.Error()))
}

func (c *Client) badLogin(host string) error {
	return fault.Usagef("ClickHouse at %s refused the login of user %q: check the user and password", host, c.address.user)
}
