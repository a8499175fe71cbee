package dedup

import (
	"fmt"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/spill"
)

func spaceName(pipeline string, shard int) string { return fmt.Sprintf("dedup/%s/%d", pipeline, shard) }

// ForgetOthers deletes the local state of all but these pipelines, which are the whole
// configuration's, whichever of them this process runs. Local state is only a copy, so a pipeline
// that comes back is restored from its state topic.
func ForgetOthers(store *spill.Store, pipelines []*config.Pipeline) error {
	wanted := map[string]bool{}
	for _, p := range pipelines {
		for shard := range p.Shards {
			wanted[spaceName(p.Name, shard)] = true
		}
	}
	return store.Retain(func(name string) bool { return wanted[name] })
}
