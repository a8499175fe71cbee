package idgen

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/idclient"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/log/embedded"
	"github.com/hivetail/hivetail/pkg/log/logtest"
	"github.com/hivetail/hivetail/pkg/sequence"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func connect(t *testing.T, url string) *sequence.NATS {
	t.Helper()
	n, err := sequence.Connect(config.NATS{URL: url})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, n.Close()) })
	return n
}

// replica runs a service until it is killed: its connection goes first, so it finishes nothing.
func replica(t *testing.T, url string) (handler http.Handler, kill func()) {
	n := connect(t, url)
	service := New(n, nil)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- service.Run(ctx) }()
	kill = sync.OnceFunc(func() {
		n.Conn.Close()
		cancel()
		<-ended
	})
	t.Cleanup(kill)
	return service.Handler(), kill
}

func serve(t *testing.T, url string) idclient.HTTP {
	handler, _ := replica(t, url)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return idclient.HTTP{URL: server.URL}
}

func take(t *testing.T, ids sequence.Named, name string, request sequence.TakeRequest) uint64 {
	t.Helper()
	granted, err := ids.Take(t.Context(), name, request)
	require.NoError(t, err)
	require.Equal(t, request.Count, granted.Count)
	return granted.First
}

func start(t *testing.T, ids sequence.Named, name string, at uint64) sequence.Status {
	t.Helper()
	status, err := ids.Start(t.Context(), name, sequence.StartRequest{Start: at})
	require.NoError(t, err)
	return status
}

func TestNamedSequences(t *testing.T) {
	t.Parallel()
	url := testenv.NATS(t).URL()
	overHTTP, overNATS := serve(t, url), connect(t, url).Remote()
	for i, name := range []string{"orders", "订单库.订单", "a/b c", "*", ">", "..", "%41=41", "\xff", strings.Repeat("名", 85)} {
		var one, other sequence.Named = overHTTP, overNATS
		if i%2 == 1 {
			one, other = other, one
		}
		_, err := one.Take(t.Context(), name, sequence.TakeRequest{Count: 1})
		require.ErrorIs(t, err, sequence.ErrMissing, name)
		require.Equal(t, sequence.Status{Next: 100}, start(t, one, name, 100))
		require.EqualValues(t, 100, take(t, one, name, sequence.TakeRequest{Count: 10, Key: "k"}))
		require.EqualValues(t, 110, take(t, other, name, sequence.TakeRequest{Count: 1}))
		require.EqualValues(t, 100, take(t, other, name, sequence.TakeRequest{Count: 10, Key: "k"}))
		_, err = other.Take(t.Context(), name, sequence.TakeRequest{Count: 11, Key: "k"})
		require.ErrorIs(t, err, sequence.ErrMismatch)
		require.Equal(t, sequence.Status{Next: 111}, start(t, other, name, 1), "a start never lowers")
		status, err := one.Status(t.Context(), name)
		require.NoError(t, err)
		require.Equal(t, sequence.Status{Next: 111}, status)
	}
}

func TestBadRequestsTakeNoIDs(t *testing.T) {
	t.Parallel()
	api := serve(t, testenv.NATS(t).URL())
	start(t, api, "orders", 1)
	post := func(body, key string) (int, string) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, api.URL+Path+"orders/ranges", strings.NewReader(body))
		require.NoError(t, err)
		request.Header.Set("Idempotency-Key", key)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		answer, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode, string(answer)
	}
	for _, body := range []string{
		``, `{}`, `null`, `[1]`, `{"count":0}`, `{"count":-1}`, `{"count":1.5}`, `{"count":"1"}`, fmt.Sprintf(`{"count":%d}`, sequence.MaxLease+1),
		`{"count":1,"key":"k"}`, `{"count":1} {"count":1}`, `{"count":1,"idempotency_key":"` + strings.Repeat("k", 129) + `"}`,
		`{"count":1}` + strings.Repeat(" ", maxRequestBytes),
	} {
		status, answer := post(body, "")
		require.Equal(t, http.StatusBadRequest, status, body)
		require.Contains(t, answer, `"code":"invalid"`)
	}
	status, _ := post(`{"count":1}`, "in a header")
	require.Equal(t, http.StatusBadRequest, status)
	_, answer := post(`{"count":2}`, "")
	require.JSONEq(t, `{"first":1,"count":2}`, answer)
}

// pipeline is one dedup shard on a real log.
type pipeline struct {
	t      *testing.T
	leaser sequence.Leaser
	member logtest.Member
	turn   logtest.Turn
	holder *sequence.Holder
}

func newPipeline(t *testing.T, leaser sequence.Leaser) *pipeline {
	l, err := embedded.Throwaway(embedded.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, l.Close()) })
	p := &pipeline{t: t, leaser: leaser, member: logtest.Join(t, l, "dedup", logtest.Topic(t, l, log.Topic{}))}
	p.join()
	return p
}

func (p *pipeline) join() {
	p.turn = <-p.member.Turns
	survey := func(context.Context) (sequence.Survey, error) {
		return sequence.Survey{Notes: []string{p.turn.Position().Note}}, nil
	}
	var err error
	p.holder, err = sequence.Join(p.t.Context(), p.leaser, sequence.Membership{Sequence: "db.orders", Holder: "p/0", Survey: survey}, p.turn)
	require.NoError(p.t, err)
}

// number starts afresh when it is fenced, as dedup does.
func (p *pipeline) number(n int) uint64 {
	offset := p.turn.Position().Offset
	granted, err := p.holder.Lease(p.t.Context(), sequence.Span{From: offset, To: offset + 1}, n)
	if err != nil {
		require.ErrorIs(p.t, err, sequence.ErrFenced)
		p.turn.Fail(err)
		p.join()
		return p.number(n)
	}
	require.NoError(p.t, p.turn.Commit(p.t.Context(), log.Position{Offset: offset + 1, Note: p.holder.Note()}))
	return granted.First
}

func TestOutsideCallersCannotTouchAPipelinesIDs(t *testing.T) {
	t.Parallel()
	url := testenv.NATS(t).URL()
	api, p := serve(t, url), newPipeline(t, connect(t, url).Remote())
	require.EqualValues(t, 1, p.number(10))
	_, err := api.Take(t.Context(), "db.orders", sequence.TakeRequest{Count: 1})
	require.ErrorIs(t, err, sequence.ErrMissing)
	start(t, api, "db.orders", 500)
	take(t, api, "db.orders", sequence.TakeRequest{Count: 7})
	require.EqualValues(t, 11, p.number(10))
}

func TestWipingNATSReusesNoID(t *testing.T) {
	t.Parallel()
	nats := testenv.NATS(t)
	api, p := serve(t, nats.URL()), newPipeline(t, connect(t, nats.URL()).Remote())
	require.EqualValues(t, 1, p.number(10))
	start(t, api, "orders", 1)
	client := idclient.New(api, "orders", 1)
	_, err := client.Next(t.Context())
	require.NoError(t, err)

	require.NoError(t, nats.Wipe(t.Context()))
	require.EqualValues(t, 10+sequence.MaxLease+1, p.number(10))
	_, err = client.Next(t.Context())
	require.ErrorIs(t, err, sequence.ErrMissing)
	start(t, api, "orders", 1)
	_, err = client.Next(t.Context())
	require.ErrorIs(t, err, sequence.ErrStopped, "it was started too low")
	require.Equal(t, sequence.Status{Next: 1, Stopped: true}, start(t, api, "orders", 1))
	start(t, api, "orders", 1000)
	id, err := client.Next(t.Context())
	require.NoError(t, err)
	require.EqualValues(t, 1000, id)
}
