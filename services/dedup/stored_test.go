package dedup_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/log/logtest"
)

var update = flag.Bool("update", false, "write the stored sample again; only for a new format version")

const (
	sampleTopic  = "testdata/v1/state-topic.json"
	samplePebble = "testdata/v1/pebble"
)

func writeSample(t *testing.T) {
	r := newRig(t, embeddedLog(t), visits(1))
	p := r.replica(1)
	r.load("dt=1", "a", users(9)...)
	r.load("dt=1", "b", visit{1, new(int32(7)), new("北京")}, visit{2, nil, new("")}, visit{1, new(int32(7)), nil})
	p.catchUp()
	p.stop()
	records, err := json.MarshalIndent(logtest.Records(t, r.options.Log, r.options.Topics.State, 0), "", " ")
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(filepath.Dir(samplePebble)))
	require.NoError(t, os.CopyFS(samplePebble, os.DirFS(p.dir)))
	require.NoError(t, os.WriteFile(sampleTopic, records, 0o600))
}

func TestStateOfVersionOneOpensWhole(t *testing.T) {
	if *update {
		writeSample(t)
	}
	for name, install := range map[string]func(*testing.T, *replica){
		"pebble": func(t *testing.T, p *replica) { require.NoError(t, os.CopyFS(p.dir, os.DirFS(samplePebble))) },
		"topic": func(t *testing.T, p *replica) {
			text, err := os.ReadFile(sampleTopic)
			require.NoError(t, err)
			var records []log.Record
			require.NoError(t, json.Unmarshal(text, &records))
			for _, r := range records {
				require.NoError(t, p.options.Log.Put(t.Context(), r))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newRig(t, embeddedLog(t), visits(1)).replica(plenty)
			install(t, p)
			require.Equal(t, []string{
				`{"value":{"area":null,"city":""},"count":1}`, `{"value":{"area":7,"city":null},"count":1}`, `{"value":{"area":7,"city":"北京"},"count":1}`,
			}, p.pages("counts/area+city/values?partition=1", "values", 10))
			require.Equal(t, []string{`{"group":{"area":null},"values":[""]}`, `{"group":{"area":7},"values":["北京"]}`},
				p.pages("collect/area/city/groups?as=list", "groups", 10))

			p.send(data("dt=1", "b"), users(1, 2, 9))
			p.catchUp()
			require.Equal(t, [][]string{{"b 9 null"}}, p.output().lines)
		})
	}
}
