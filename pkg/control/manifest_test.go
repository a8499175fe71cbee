package control_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
)

func TestManifestNamesTheSettingThatChanged(t *testing.T) {
	pipeline := func() *config.Pipeline {
		return &config.Pipeline{Shards: 2, Dedup: &config.Dedup{Key: []string{"a"}}, Sink: config.Sink{Table: "db.t"}}
	}
	manifest := control.NewManifest(pipeline(), &hive.Table{Name: "t"})
	for want, change := range map[string]func(*config.Pipeline){
		`shards is "3", but the pipeline's state was built when it was "2"`: func(p *config.Pipeline) { p.Shards = 3 },
		`dedup.key is "the whole row"`:                                      func(p *config.Pipeline) { p.Dedup.Key = nil },
		`dedup.key is not set`:                                              func(p *config.Pipeline) { p.Dedup = nil },
		`sink.table is "db.u"`:                                              func(p *config.Pipeline) { p.Sink.Table = "db.u" },
		`count is "b"`:                                                      func(p *config.Pipeline) { p.Count = []string{"b"} },
	} {
		p := pipeline()
		change(p)
		err := manifest.Check(p)
		require.ErrorContains(t, err, want)
		require.True(t, fault.IsUsage(err))
	}
	harmless := pipeline()
	harmless.Sink.BatchRows = 7
	require.NoError(t, manifest.Check(harmless))
}
