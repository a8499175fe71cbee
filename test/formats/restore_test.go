package formats

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func (w *world) load(version string) (s sample) {
	text, err := os.ReadFile(samplePath(version))
	require.NoError(w.t, err)
	require.NoError(w.t, json.Unmarshal(text, &s))
	return s
}

// restore puts a sample's records at their offsets, beside an empty target. It changes only the
// topics' IDs, which a broker chooses. The groups have no offsets, as after a week's rest.
func (w *world) restore(s sample) {
	w.db.Query(w.t, s.Table)

	var ids []string
	for name, t := range s.Topics {
		created, err := w.admin.CreateTopic(w.t.Context(), int32(len(t.Partitions)), 1, map[string]*string{"cleanup.policy": &t.Policy}, name)
		require.NoError(w.t, err)
		ids = append(ids, t.ID, fmt.Sprintf("%x", [16]byte(created.ID)))
	}
	r := restorer{w, strings.NewReplacer(ids...), w.client(kgo.ProducerLinger(0)), w.client(kgo.ProducerLinger(0), kgo.TransactionalID("restore"))}
	for name, t := range s.Topics {
		for index, p := range t.Partitions {
			r.fill(name, int32(index), p)
		}
	}
}

type restorer struct {
	*world
	ids                  *strings.Replacer
	plain, transactional *kgo.Client
}

// fill makes a gap of one offset with a commit marker, and a longer one with an aborted transaction.
func (r restorer) fill(name string, index int32, p partition) {
	var run []*kgo.Record
	next := int64(0)
	skipTo := func(offset int64) {
		if offset-next == 1 {
			r.transact(run, kgo.TryCommit)
		} else {
			require.NoError(r.t, r.plain.ProduceSync(r.t.Context(), run...).FirstErr())
			var fillers []*kgo.Record
			for range offset - next - 1 {
				fillers = append(fillers, &kgo.Record{Topic: name, Partition: index, Key: []byte("aborted")})
			}
			r.transact(fillers, kgo.TryAbort)
		}
		run = nil
	}
	for _, kept := range p.Records {
		if kept.Offset > next {
			skipTo(kept.Offset)
		}
		sent := &kgo.Record{Topic: name, Partition: index}
		if kept.Key != "" {
			sent.Key = []byte(kept.Key)
		}
		if kept.Binary != nil {
			sent.Value = *kept.Binary
		} else if kept.Text != "" {
			sent.Value = []byte(r.ids.Replace(kept.Text))
		}
		for _, h := range kept.Headers {
			sent.Headers = append(sent.Headers, kgo.RecordHeader{Key: h[0], Value: []byte(h[1])})
		}
		run, next = append(run, sent), kept.Offset+1
	}
	skipTo(p.End)
	ends, err := r.admin.ListEndOffsets(r.t.Context(), name)
	require.NoError(r.t, err)
	require.Equal(r.t, p.End, ends[name][index].Offset, "the end of %s/%d", name, index)
}

func (r restorer) transact(records []*kgo.Record, end kgo.TransactionEndTry) {
	if len(records) == 0 {
		return
	}
	require.NoError(r.t, r.transactional.BeginTransaction())
	require.NoError(r.t, r.transactional.ProduceSync(r.t.Context(), records...).FirstErr())
	require.NoError(r.t, r.transactional.EndTransaction(r.t.Context(), end))
}
