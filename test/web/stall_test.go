//go:build long

package web

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/status"
	"github.com/hivetail/hivetail/pkg/topics"
	"github.com/hivetail/hivetail/test/rig"
)

// A stage that is killed reports no error, so this takes the half minute after which silence counts.
func TestAStageThatIsGoneCountsAsStalled(t *testing.T) {
	t.Parallel()
	for _, stage := range []topics.Stage{topics.Ingest, topics.Sink} {
		t.Run(string(stage), func(t *testing.T) {
			t.Parallel()
			w, services := fourServices(t)
			idgen, b := services["idgen"], newBrowser(t)
			verdict := func() status.Verdict { return idgen.status("p").Verdict }
			b.open(idgen.url)
			services[string(stage)].Kill()
			w.put("p", "dt=2/a", "4|d|1")
			if stage == topics.Sink {
				b.await("#title .pill", "Falling behind")
				b.photograph("behind")
			}
			rig.Await(t, status.Stalled, verdict)
			require.Contains(t, w.OK("status", "-c", "hivetail.yaml"), "p: stalled at "+string(stage)+", behind by ")
			b.await("#alerts", string(stage)+" makes no progress")

			w.start(string(stage))
			rig.Await(t, status.CaughtUp, verdict)
			rig.Await(t, 4, func() int64 { return idgen.status("p").Rows.Loaded })
		})
	}
}
