package storage

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/fault"
)

// thrown is an exception of a server that the test cluster lacks, by its class.
type thrown string

func (e thrown) Error() string     { return string(e) }
func (e thrown) Exception() string { return string(e) }
func (thrown) Method() string      { return "getFileInfo" }
func (thrown) Desc() string        { return "ERROR_APPLICATION" }
func (thrown) Message() string     { return "" }

func TestOnlyPassingFailuresAreOutages(t *testing.T) {
	for cause, passing := range map[error]bool{
		thrown("org.apache.hadoop.ipc.StandbyException"):                           true,
		thrown("org.apache.hadoop.hdfs.server.namenode.SafeModeException"):         true,
		thrown("java.net.ConnectException"):                                        true,
		thrown("org.apache.hadoop.hdfs.protocol.DSQuotaExceededException"):         false,
		errors.New("kms: unexpected response code from KMS: 503"):                  true,
		errors.New("kms: User:etl not allowed to do 'DECRYPT_EEK' on 'warehouse'"): false,
		errors.New("not supported CipherSuiteProto SM4_CTR_NOPADDING"):             false,
	} {
		err := explain(t.Context(), "open", "hdfs://nn/f", translate(&fs.PathError{Op: "open", Path: "/f", Err: cause}))
		require.Equal(t, passing, fault.IsUnavailable(err), err)
	}
}

func TestOnlyAClosedFileHasShrunkForGood(t *testing.T) {
	for _, growing := range []bool{true, false} {
		err := explain(t.Context(), "read", "hdfs://nn/f", errors.Join(whyShorter(extent{growing: growing})))
		require.Equal(t, growing, fault.IsUnavailable(err), err)
	}
}
