package warehouse_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/warehouse"
)

// sourceOf writes a table. A name that ends in a slash is an empty directory.
func sourceOf(t testing.TB, definition string, files map[string]string) config.Source {
	t.Helper()
	source := config.Source{DDL: filepath.Join(t.TempDir(), "t.sql"), Location: t.TempDir()}
	require.NoError(t, os.WriteFile(source.DDL, []byte("create table t "+definition), 0o600))
	for name, content := range files {
		dir, base := filepath.Split(name)
		require.NoError(t, os.MkdirAll(filepath.Join(source.Location, dir), 0o700))
		if base != "" {
			require.NoError(t, os.WriteFile(filepath.Join(source.Location, name), []byte(content), 0o600))
		}
	}
	return source
}

func open(t testing.TB, source config.Source, metastore *config.Metastore) (*warehouse.Table, error) {
	t.Helper()
	resolver := storage.NewResolver(config.HDFS{})
	t.Cleanup(func() { require.NoError(t, resolver.Close()) })
	return warehouse.Open(t.Context(), source, warehouse.Env{Resolver: resolver, Metastore: metastore})
}

func mustOpen(t testing.TB, source config.Source) *warehouse.Table {
	t.Helper()
	table, err := open(t, source, nil)
	require.NoError(t, err)
	return table
}

func empty(names string) map[string]string {
	files := map[string]string{}
	for name := range strings.FieldsSeq(names) {
		files[name] = ""
	}
	return files
}

func TestPartitionsAreFoundInDirectories(t *testing.T) {
	source := sourceOf(t, "(n int) partitioned by (dt string, hr int)",
		empty("dt=a/hr=07/ dt=a/hr=10/ dt=a-b/hr=1/ DT=c%2F/hr=1/ dt=d/ dt=file tmp/hr=1/ .hive-staging/dt=a/hr=1/"))
	names := func(partition string) (string, error) {
		table := mustOpen(t, source)
		selector, err := table.Select(partition)
		require.NoError(t, err)
		partitions, err := table.Partitions(t.Context(), selector)
		var names []string
		for _, p := range partitions {
			names = append(names, p.Name)
		}
		return strings.Join(names, " "), err
	}
	for partition, want := range map[string]string{
		"": "DT=c%2F/hr=1 dt=a-b/hr=1 dt=a/hr=07 dt=a/hr=10", "a": "dt=a/hr=07 dt=a/hr=10", "a/7": "dt=a/hr=07", "dt=c%2F": "DT=c%2F/hr=1",
	} {
		got, err := names(partition)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	_, err := names("a/8")
	require.EqualError(t, err, "table t has no partition a/8; it has dt=a/hr=07, dt=a/hr=10, DT=c%2F, dt=a-b, dt=d")
	require.True(t, fault.IsUsage(err))

	source.Location = filepath.Join(source.Location, "dt=a")
	_, err = names("")
	require.ErrorContains(t, err, "holds no such key=value directories, only hr=07, hr=10")
	source.Location += "x"
	_, err = names("")
	require.ErrorContains(t, err, "check the location")
}

func TestAListingSortsWhatItSees(t *testing.T) {
	source := sourceOf(t, "(n int)", empty(`b.log a.bak c._COPYING_ _SUCCESS .b.log.crc .open.tmp _logs/x _temporary/0/x
		.hive-staging_hive_1/ HIVE_UNION_SUBDIR_1/000000_0 HIVE_UNION_SUBDIR_1/_tmp.x/`))
	list := func(include, exclude []string) warehouse.Listing {
		source.Include, source.Exclude = include, exclude
		table := mustOpen(t, source)
		l, err := table.Files(t.Context(), table.PartitionAt(warehouse.Level{}))
		require.NoError(t, err)
		return l
	}
	names := func(entries []storage.Entry) (names []string) {
		for _, e := range entries {
			names = append(names, strings.TrimPrefix(e.Path, source.Location+"/"))
		}
		return names
	}
	l := list(nil, nil)
	require.Equal(t, []string{"HIVE_UNION_SUBDIR_1/000000_0", "a.bak", "b.log"}, names(l.Files))
	require.Equal(t, []string{"c._COPYING_"}, names(l.Uploads))
	require.Equal(t, []string{"HIVE_UNION_SUBDIR_1"}, names(l.Subdirs))
	require.Equal(t, []string{".hive-staging_hive_1", "HIVE_UNION_SUBDIR_1/_tmp.x", "_temporary"}, names(l.Staging))
	require.NotNil(t, l.Success)

	require.Equal(t, []string{"b.log"}, names(list([]string{"*.log", "*.tmp"}, nil).Files))
	require.Equal(t, []string{".open.tmp", "b.log"}, names(list([]string{".*"}, []string{"*.bak", "HIVE_*"}).Files))

	source.Location += "x"
	require.True(t, list(nil, nil).Missing)
}

func TestWhatCannotBeReadIsRefusedByName(t *testing.T) {
	for definition, want := range map[string]string{
		"stored as orc tblproperties ('TRANSACTIONAL'='True')":     "transactional",
		"stored as sequencefile":                                   "SequenceFileInputFormat",
		"stored as avro":                                           "AvroContainerInputFormat",
		"row format serde 'org.example.RegexSerDe'":                "org.example.RegexSerDe",
		"stored by 'org.example.HBaseStorageHandler'":              "org.example.HBaseStorageHandler",
		"stored as parquet tblproperties ('table_type'='ICEBERG')": "iceberg",
	} {
		_, err := open(t, sourceOf(t, "(n int) "+definition, nil), nil)
		require.ErrorContains(t, err, want)
		require.True(t, fault.IsUsage(err))
	}
}

func TestATransactionalLayoutIsRefusedWhateverTheDefinitionSays(t *testing.T) {
	for _, dir := range []string{"base_0000005", "base_0000005_v0000123", "delta_0000001_0000001_0000", "delete_delta_0000002_0000002"} {
		_, err := rows(t, mustOpen(t, sourceOf(t, "(n int) stored as orc", empty(dir+"/bucket_00000"))))
		require.ErrorContains(t, err, dir+" belongs to a transactional")
	}
}
