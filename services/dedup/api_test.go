package dedup_test

import (
	"context"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/services/dedup"
)

func TestWrongQuestionsSayWhatThereIs(t *testing.T) {
	r := newRig(t, embeddedLog(t), visits(2))
	r.load("dt=1", "a", users(1, 2)...)
	r.load("dt=2", "b", users(1)...)
	r.mark(record.Expire, "dt=2", "b", false)
	p := r.replica(plenty)
	p.catchUp()
	for path, want := range map[string]struct {
		status int
		says   string
	}{
		"counts/user/top":                         {404, "area, area+city, city by area"},
		"counts/city%20by%20area/top":             {404, "not served at this path"},
		"counts/area/top?partition=9":             {404, "no partition 9; it has dt=1"},
		"counts/area/top?partition=2":             {404, "dt=2 expire"},
		"counts/area/top?partition=hr=1":          {400, "the keys are dt"},
		"counts/area/top?partiton=1":              {400, `unknown parameter \"partiton\"`},
		"counts/area/top?partition=1;x":           {400, "not URL-encoded"},
		"counts/area/top?limit=1&limit=2":         {400, "given twice"},
		"counts/area/top?limit=0":                 {400, "from 1 to 100000"},
		"counts/area/top?after=AA":                {400, "earlier answer"},
		"counts/area/value":                       {400, "null=area"},
		"counts/area/value?value=7.5":             {400, "not a value of column area (int)"},
		"counts/area/value?value=7&value=8":       {400, "and no more"},
		"collect/area/city/groups?as=bag":         {400, "set, list or first"},
		"entries?name=area&shard=2":               {400, "from 0 to 1"},
		"counts/AREA/value?value=007":             {200, `"count":2`},
		"counts/area/top?partitions=dt%3E%3D1":    {200, `[{"value":7,"count":2}]`},
		"collect/area/city/group?value=7":         {200, `"found":true`},
		"collect/area/city/group?value=8":         {200, `"found":false`},
		"collect/area/city/group?value=7&after=5": {200, `"values":[]`},
		"tallies": {200, `{"path":"collect/area/city","key":[{"name":"area","type":"int"}],"column":{"name":"city","type":"string"}}`},
	} {
		status, body := p.request(path)
		require.Contains(t, string(body), want.says, path)
		require.Equal(t, want.status, status, path)
	}
}

func TestCountsOfAnotherTypeAreNotMixedIn(t *testing.T) {
	r := newRig(t, embeddedLog(t), visits(1))
	r.load("dt=1", "a", users(1, 2)...)
	r.replica(plenty).catchUp()

	r.options.Columns[1].Type.Kind = hive.BigInt
	require.Equal(t, "2", r.replica(plenty).sevens())
	r.options.Columns[1].Type.Kind = hive.Double
	_, body := r.replica(plenty).request("counts/area/top")
	require.Contains(t, string(body), "reload that partition")
}

func TestShardsOfDifferentGenerationsGiveNoAnswer(t *testing.T) {
	t.Parallel()
	r := newRig(t, embeddedLog(t), visits(2))
	r.load("dt=1", "a", users(1, 2)...)
	r.mark(record.Begin, "dt=1", "b", false)
	r.send(data("dt=1", "b"), users(1, 2, 3))
	seal := record.Header{Kind: record.Seal, Partition: "dt=1", Generation: "b"}
	r.put(0, seal, []byte("b"))
	p := r.replica(plenty)
	p.catchUp()
	status, body := p.request("counts/area/top")
	require.Equal(t, http.StatusServiceUnavailable, status, "%s", body)

	r.put(1, seal, []byte("b"))
	p.catchUp()
	require.Equal(t, "3", p.sevens())
}

func TestShardsAreAskedOfTheirOwnerOrElseRestored(t *testing.T) {
	m := newModel(newRig(t, embeddedLog(t), visits(3)))
	g := m.begin("dt=2", false)
	m.chunk(record.Data, "dt=2", g, randomVisits(rand.New(rand.NewPCG(1, 1)), 500, 300))

	owner := m.replica(plenty)
	var asked atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		owner.service.Handler().ServeHTTP(w, r)
	}))
	defer server.Close()
	m.options.Client = server.Client()
	m.options.Peer = func(_ context.Context, shard int) (string, bool) { return server.URL, shard > 0 }
	other := m.replica(plenty)
	require.NoError(t, owner.work(noMishap, func() {
		other.sevens()
		require.EqualValues(t, 2, asked.Load())
		m.checkAnswers(other, 5)
	}))

	client := dedup.Client{HTTP: server.Client(), BaseURL: server.URL, Pipeline: "visits"}
	_, err := client.Entries(t.Context(), dedup.Selection{Name: "area", Partition: "9"})
	require.True(t, fault.IsUsage(err), err)

	owner.service.Close()
	m.checkAnswers(other, 100)
}

func TestAnswerThatAPeerCutsShortIsAnError(t *testing.T) {
	r := newRig(t, embeddedLog(t), visits(1))
	r.load("dt=1", "a", users(1, 2)...)
	owner := r.replica(plenty)
	owner.catchUp()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, body := owner.request("entries?" + r.URL.RawQuery)
		_, _ = w.Write(body[:len(body)-1])
	}))
	defer server.Close()
	r.options.Client = server.Client()
	r.options.Peer = func(context.Context, int) (string, bool) { return server.URL, true }
	status, body := r.replica(plenty).request("counts/area/distinct")
	require.Contains(t, string(body), "cut short")
	require.Equal(t, http.StatusServiceUnavailable, status)
}
