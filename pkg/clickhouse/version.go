package clickhouse

import (
	"context"
	"fmt"

	"github.com/hivetail/hivetail/pkg/fault"
)

// The oldest version that is supported. The long-term release before it ends a failed reply as if it
// were whole, waits for stopped replicas ON CLUSTER, and has neither CHECK GRANT nor wildcard grants.
const oldestYear, oldestMonth = 25, 3

// Ping checks the connection, the login and the server's version.
func (c *Client) Ping(ctx context.Context) error {
	const unknownSetting = 115
	version, err := Value[string](ctx, c, "SELECT version()")
	if Is(err, unknownSetting) {
		return tooOld(err.Error())
	} else if err != nil {
		return err
	}
	var year, month int
	if _, err := fmt.Sscanf(version, "%d.%d", &year, &month); err != nil || year < oldestYear || year == oldestYear && month < oldestMonth {
		return tooOld("this ClickHouse is version " + oneLine(version))
	}
	return nil
}

func tooOld(sign string) error {
	return fault.Usagef("%s: hivetail needs ClickHouse %d.%d or later", sign, oldestYear, oldestMonth)
}
