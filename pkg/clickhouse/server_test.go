package clickhouse_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/testenv"
)

// behind opens a client whose requests are changed on their way to the server.
func behind(t *testing.T, change func(*http.Request)) *clickhouse.Client {
	t.Helper()
	forward := testenv.Forward(testenv.ClickHouse(t).Server.HTTPAddr)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(r.Context())
		change(r)
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	return open(t, config.ClickHouse{URL: front.URL})
}

func TestAnOldServerIsRefused(t *testing.T) {
	for version, supported := range map[string]bool{"24.8.14.39": false, "25.2.1.1": false, "25.3.1.1": true, "25.10.1.1": true, "26.1.1.1": true} {
		err := behind(t, func(r *http.Request) {
			if r.ContentLength >= 0 { // the driver's greeting
				return
			}
			sql, _ := io.ReadAll(r.Body) // a part of it would fail on the server
			r.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(sql, []byte("version()"), []byte(clickhouse.String(version)))))
		}).Ping(t.Context())
		if supported {
			require.NoError(t, err)
			continue
		}
		require.True(t, fault.IsUsage(err), err)
		require.EqualError(t, err, "this ClickHouse is version "+version+": hivetail needs ClickHouse 25.3 or later")
	}
}

func TestAProfileCannotCutAStatementShort(t *testing.T) {
	client := behind(t, func(r *http.Request) {
		if query := r.URL.Query(); r.ContentLength < 0 {
			query.Set("max_rows_to_read", "10")
			if !query.Has("read_overflow_mode") {
				query.Set("read_overflow_mode", "break")
			}
			r.URL.RawQuery = query.Encode()
		}
	})
	const tooManyRows, into = 158, "INSERT INTO FUNCTION null('n UInt64') SELECT * FROM "
	require.True(t, clickhouse.Is(client.Exec(t.Context(), into+"numbers(1000000)"), tooManyRows))
	err := client.Insert(t.Context(), into+"input('n UInt64') WHERE n < (SELECT sum(number) FROM numbers(1000000)) FORMAT TSV", strings.NewReader(strings.Repeat("1\n", 1000)))
	require.True(t, clickhouse.Is(err, tooManyRows), err)
}

func TestPassingFailuresAreOutages(t *testing.T) {
	client := open(t, config.ClickHouse{URL: testenv.ClickHouse(t).URL()})
	for _, name := range strings.Fields(`S3_ERROR AZURE_BLOB_STORAGE_ERROR NOT_ENOUGH_SPACE SHARD_HAS_NO_CONNECTIONS RECEIVED_ERROR_TOO_MANY_REQUESTS
		USER_SESSION_LIMIT_EXCEEDED SERVER_OVERLOADED TOO_MANY_PARTS TOO_MANY_PARTITIONS TOO_MANY_MUTATIONS DISTRIBUTED_TOO_MANY_PENDING_BYTES
		TABLE_IS_READ_ONLY NO_ZOOKEEPER KEEPER_EXCEPTION UNKNOWN_STATUS_OF_INSERT TOO_FEW_LIVE_REPLICAS REPLICA_STATUS_CHANGED NOT_A_LEADER
		UNFINISHED NOT_INITIALIZED ASYNC_LOAD_WAIT_FAILED QUERY_WAS_CANCELLED_BY_CLIENT`) {
		err := client.Exec(t.Context(), "SELECT throwIf(1, 'thrown', assumeNotNull((SELECT toInt32(number) FROM numbers(2000) WHERE errorCodeToName(number) = '"+name+"')))",
			clickhouse.Settings{"allow_custom_error_code_in_throwif": 1})
		require.True(t, fault.IsUnavailable(err), "%s: %v", name, err)
	}
}
