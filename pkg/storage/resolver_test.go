package storage_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/storage"
)

// configureHadoop points HADOOP_CONF_DIR at properties, given as names and values in turn.
func configureHadoop(t *testing.T, properties ...string) {
	t.Helper()
	xml := "\ufeff<?xml version=\"1.0\"?>\r\n<configuration>"
	for i := 0; i < len(properties); i += 2 {
		xml += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>\r\n", properties[i], properties[i+1])
	}
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "core-site.xml"), []byte(xml+"</configuration>"), 0o600))
	t.Setenv("HADOOP_CONF_DIR", dir)
}

func configurePair(t *testing.T, first, second string) {
	t.Helper()
	configureHadoop(t, "fs.defaultFS", "\n  hdfs://${dfs.nameservices}\n", "dfs.nameservices", "Prod", "dfs.ha.namenodes.Prod", "a, b",
		"dfs.namenode.rpc-address.Prod.a", first, "dfs.namenode.rpc-address.Prod.b", second)
}

func newResolver(t *testing.T, settings config.HDFS) *storage.Resolver {
	t.Helper()
	resolver := storage.NewResolver(settings)
	t.Cleanup(func() { require.NoError(t, resolver.Close()) })
	return resolver
}

func resolve(t *testing.T, settings config.HDFS, location string) place {
	t.Helper()
	fs, dir, err := newResolver(t, settings).Resolve(location)
	require.NoError(t, err)
	return place{fs, dir}
}

func TestEachLocationHasOneSpelling(t *testing.T) {
	configurePair(t, "a.invalid:8020", "b.invalid:8020")
	here, err := os.Getwd()
	require.NoError(t, err)
	for location, want := range map[string]string{
		"/a//b/":                    "/a/b",
		"a/t=10:30":                 here + "/a/t=10:30",
		"file:///a":                 "/a",
		"file:/a":                   "/a",
		"HDFS://NN/a/":              "hdfs://nn:8020/a",
		"hdfs://nn:9000":            "hdfs://nn:9000/",
		"hdfs://[::1]/a":            "hdfs://[::1]:8020/a",
		"hdfs://nn/t=10%3A30/a?b#c": "hdfs://nn:8020/t=10%3A30/a?b#c",
		"hdfs://Prod/a":             "hdfs://Prod/a",
		"hdfs://Prod:8020/a":        "hdfs://Prod/a",
		"hdfs:///a":                 "hdfs://Prod/a",
		"hdfs:/a":                   "hdfs://Prod/a",
	} {
		p := resolve(t, config.HDFS{}, location)
		require.Equal(t, want, p.URL(p.dir), location)
	}
}

func TestAHiveLocationLiesOnTheDefaultFileSystem(t *testing.T) {
	for defaultFS, want := range map[string]string{"hdfs://nn:9000/": "hdfs://nn:9000/w/t", "file:///": "/w/t", "": "/w/t"} {
		configureHadoop(t, "fs.defaultFS", defaultFS)
		fs, dir, err := newResolver(t, config.HDFS{}).ResolveHive("/w/t")
		require.NoError(t, err)
		require.Equal(t, want, fs.URL(dir))
	}
}

func TestUnusableLocationsAreExplained(t *testing.T) {
	configureHadoop(t)
	for location, want := range map[string]string{
		"":                       "empty",
		"s3a://bucket/a":         "s3a:// locations are not supported",
		"file://tmp/a":           "three slashes",
		"hdfs:///a":              "HADOOP_CONF_DIR",
		"hdfs://me:hunter2@nn/a": "HADOOP_USER_NAME",
		"hdfs://nn:port/a":       "hdfs://host:port/",
	} {
		_, _, err := newResolver(t, config.HDFS{}).Resolve(location)
		require.ErrorContains(t, err, want)
		require.True(t, fault.IsUsage(err), location)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestBrokenHadoopConfigurationSparesLocalPaths(t *testing.T) {
	configureHadoop(t, "<", "")
	resolver := newResolver(t, config.HDFS{})
	_, _, err := resolver.Resolve("/a")
	require.NoError(t, err)
	_, _, err = resolver.Resolve("hdfs://nn/a")
	require.ErrorContains(t, err, "HADOOP_CONF_DIR")
}
