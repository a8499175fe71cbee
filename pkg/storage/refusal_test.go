package storage_test

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/colinmarc/hdfs/v2"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestAnOrdinaryUserReadsWhatIsPermitted(t *testing.T) {
	dir := testenv.HDFS(t)
	t.Setenv("HADOOP_USER_NAME", "analyst")
	p := resolve(t, config.HDFS{}, dir.URL())
	require.NoError(t, dir.Client.Chmod(dir.Dir, 0o777))
	readThroughARename(t, p)

	require.NoError(t, dir.Client.Chmod(p.path("f"), 0))
	_, err := p.Open(t.Context(), p.stat(t, "f"))
	require.ErrorIs(t, err, fs.ErrPermission)
	require.ErrorContains(t, err, "HADOOP_USER_NAME")
}

// Erasure coding came with Hadoop 3, which the test cluster predates.
func TestAnErasureCodedFileIsRefusedByName(t *testing.T) {
	var status hdfs.FileStatus
	described := `fileType: IS_FILE fileId: 7 ecPolicy {name: "RS-6-3-1024k" id: 1}`
	require.NoError(t, prototext.UnmarshalOptions{AllowPartial: true}.Unmarshal([]byte(described), &status))
	err := storage.CheckReadable(&status, 7)
	require.ErrorIs(t, err, errors.ErrUnsupported)
	require.ErrorContains(t, err, "erasure-coded (RS-6-3-1024k)")
}
