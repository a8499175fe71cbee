package formats

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hivetail/hivetail/test/rig"
)

var write = flag.String("write", "", "write the sample of a new format `version`, such as v2; needs Linux")

func samplePath(version string) string { return filepath.Join("testdata", version, "kafka.json") }

func TestWriteANewSample(t *testing.T) {
	if *write == "" {
		t.Skip("only with -write")
	}
	path := samplePath(*write)
	require.NoFileExists(t, path, "a sample is never written again")
	w := newWorld(t)
	w.liveALife()

	s := sample{Topics: w.dump()}
	s.Table = w.db.Query(t, `SELECT replaceOne(create_table_query, database || '.t', 't UUID ''' || toString(uuid) || '''')
		FROM system.tables WHERE database = currentDatabase() AND name = 't' FORMAT TSVRaw`)
	text, err := json.Marshal(s)
	require.NoError(t, err)
	require.NotContains(t, string(text), w.Dir)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(text), `{"offset":`, "\n"+`{"offset":`)+"\n"), 0o644))
}

// liveALife makes the pipeline write every kind of record.
func (w *world) liveALife() {
	w.db.Query(w.t, "CREATE TABLE t (dt String, n UInt8, word Nullable(String), id UInt64) ENGINE MergeTree PARTITION BY dt ORDER BY id")
	w.Write("warehouse/dt=1/a", "1,a\n2,北京\n")
	w.configure("expire_after: 1s")
	service := w.Start("run", "-c", "hivetail.yaml")
	rig.Await(w.t, true, func() bool {
		return strings.Contains(w.Run("status", "-c", "hivetail.yaml", "--json").Stdout, `"dt=1"`)
	})
	rig.Await(w.t, true, func() bool { return strings.Contains(fmt.Sprint(w.dump()[prefix+"raw"]), "hivetail.kind expire") })
	service.Stop()

	w.configure("")
	w.Write("warehouse/dt=1/b", "1,a\n3,a\n300,too large\n")
	w.Write("warehouse/dt=2/a", "4,b\n4,b\n5,b\n6,\\N\n7,\n8,c\n9,c\n10,c\n11,c\n12,c\n13,c\n")
	w.run(3, "run", "--once")
	w.run(0, "reload", "p", "dt=2")
	w.run(0, "pause", "p")
	w.run(0, "resume", "p")
}

func (w *world) dump() map[string]topic {
	ctx := w.t.Context()
	details, err := w.admin.ListTopics(ctx)
	require.NoError(w.t, err)
	ends, err := w.admin.ListCommittedOffsets(ctx)
	require.NoError(w.t, err)
	topics := map[string]topic{}
	for name, detail := range details {
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		t := topic{ID: fmt.Sprintf("%x", [16]byte(detail.ID))}
		configs, err := w.admin.DescribeTopicConfigs(ctx, name)
		require.NoError(w.t, err)
		for _, c := range configs[0].Configs {
			if c.Key == "cleanup.policy" {
				t.Policy = c.MaybeValue()
			}
		}
		for index := range int32(len(detail.Partitions)) {
			t.Partitions = append(t.Partitions, w.read(name, index, ends[name][index].Offset))
		}
		topics[name] = t
	}
	return topics
}

func (w *world) read(name string, index int32, end int64) partition {
	client := w.client(kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{name: {index: kgo.NewOffset().AtStart()}}))
	defer client.Close()
	p := partition{End: end}
	for next := int64(0); next < end; {
		fetches := client.PollFetches(w.t.Context())
		require.NoError(w.t, fetches.Err())
		for _, r := range fetches.Records() {
			if next = r.Offset + 1; r.Attrs.IsControl() {
				continue
			}
			kept := record{Offset: r.Offset, Key: string(r.Key)}
			if json.Valid(r.Value) {
				kept.Text = string(r.Value)
			} else if r.Value != nil {
				kept.Binary = &r.Value
			}
			for _, h := range r.Headers {
				kept.Headers = append(kept.Headers, [2]string{h.Key, string(h.Value)})
			}
			p.Records = append(p.Records, kept)
		}
	}
	return p
}
